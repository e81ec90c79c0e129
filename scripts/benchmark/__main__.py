"""Measures flitsim's speed. Run it on an otherwise idle machine: python3 scripts/benchmark -h"""

import argparse
from pathlib import Path

import peers
import scaling
from process import Flitsim


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    built = Path(__file__).resolve().parents[2] / "build" / "flitsim"
    parser.add_argument("--flitsim", type=Path, default=built, help="a release build")
    parser.add_argument("--booksim", type=Path, help="compare with this BookSim 2 program")
    parser.add_argument("--cnsim", type=Path, help="compare with this CNSim program")
    parser.add_argument("--suite", nargs="+", choices=[*scaling.SUITES, "all"], default=[])
    parser.add_argument("--repeats", type=int, default=5, help="runs to take the median of")
    arguments = parser.parse_args()
    if not (arguments.booksim or arguments.cnsim or arguments.suite):
        parser.error("give --booksim, --cnsim or --suite")
    for program in (arguments.flitsim, arguments.booksim, arguments.cnsim):
        if program is not None and not program.is_file():
            parser.error(f"there is no program at {program}")

    flitsim = Flitsim(arguments.flitsim, max(1, arguments.repeats))
    if arguments.booksim:
        peers.against_booksim(flitsim, arguments.booksim)
    if arguments.cnsim:
        peers.against_cnsim(flitsim, arguments.cnsim)
    for name, suite in scaling.SUITES.items():
        if name in arguments.suite or "all" in arguments.suite:
            suite(flitsim)


main()
