"""`flitsim plot`, `report`, `draw` and `animate`, which the program hands to this script."""

import argparse
import gc
import json
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..fitting import Comparison
from ..runs import Result, load_run
from ..scaling import Scaling, load_scaling
from ..sweeps import Sweep, load_sweep
from ..tables import read_json
from .animation import DETAILS, animation
from .comparison import comparison_chart
from .drawing import drawing
from .files import write_charts, write_files
from .report import run_page, scale_page, sweep_page
from .run_charts import run_charts
from .scale_charts import scale_charts
from .style import NO_LIMITS, WIDTH, Chart, Limits
from .sweep_charts import sweep_charts

_FORMATS = ("png", "svg", "pdf")
# Those of the ACM's two-column format, which are a little narrower than the IEEE's.
_WIDTHS = {"column": 3.33, "page": 7.0}
_INCHES = {"in": 1, "mm": 1 / 25.4, "cm": 1 / 2.54, "pt": 1 / 72.27}
_LEAST_WIDTH, _MOST_WIDTH = 2, 20

Saved = Result | Sweep | Scaling
_LOADERS: dict[str, Callable[[Path], Saved]] = {
    "sweep.json": load_sweep,
    "summary.json": load_run,
    "scale.json": load_scaling,
}
_COMMANDS: dict[type, str] = {Sweep: "sweep", Result: "run", Scaling: "scale"}
_ONLY_FOR = {
    "x": (Sweep, "it picks one of a sweep's keys"),
    "y": (Sweep, "it picks columns of a sweep's table"),
    "capacity": (Sweep, "it scales the loads of a sweep's curves"),
    "message": (Result, "it follows a message of a single run"),
}


def _load(directory: Path) -> Saved:
    """Whichever was saved last, if several commands saved there."""
    saved = [file for name in _LOADERS if (file := directory / name).is_file()]
    if saved:
        return _LOADERS[max(saved, key=lambda file: file.stat().st_mtime).name](directory)
    if (directory / "points").is_dir():
        raise InputError(
            f"the sweep in {directory} is unfinished: run it again, without --shard, to finish it"
        )
    raise InputError(
        f"{directory} is not a directory saved by 'run', 'sweep' or 'scale' with --out"
    )


def _real(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _limits(option: str, text: str | None) -> Limits:
    if text is None:
        return NO_LIMITS
    ends = [end.strip() for end in re.split("[,:]", text)]
    if len(ends) != 2 or any(end and _real(end) is None for end in ends):
        raise InputError(f"{option}: expected MIN,MAX, such as 0,200 or ,200, but found '{text}'")
    return _real(ends[0]), _real(ends[1])


def _width(text: str | None) -> float:
    if text is None:
        return WIDTH
    name = text.strip().lower()
    unit = next((unit for unit in _INCHES if name.endswith(unit)), "in")
    inches = _WIDTHS.get(name) or (_real(name.removesuffix(unit)) or 0) * _INCHES[unit]
    if not _LEAST_WIDTH <= inches <= _MOST_WIDTH:
        raise InputError(
            f"--width: expected column, page, or a length from {_LEAST_WIDTH}in to {_MOST_WIDTH}in "
            f"such as 3.5in, 85mm, 8.5cm or 240pt, but found '{text}'"
        )
    return inches


def _charts(saved: Saved, given: argparse.Namespace) -> list[Chart]:
    for option, (kind, reason) in _ONLY_FOR.items():
        if getattr(given, option) is not None and not isinstance(saved, kind):
            command = _COMMANDS[type(saved)]
            raise InputError(f"--{option} is not for the results of '{command}': {reason}")
    width = _width(given.width)
    xlim, ylim = _limits("--xlim", given.xlim), _limits("--ylim", given.ylim)
    if isinstance(saved, Scaling):
        return scale_charts(saved, xlim=xlim, ylim=ylim, width=width)
    if isinstance(saved, Result):
        return run_charts(saved, given.message, xlim=xlim, ylim=ylim, width=width)
    capacity = None if given.capacity is None else _real(given.capacity)
    return sweep_charts(
        saved,
        given.x,
        y=[] if given.y is None else [field.strip() for field in given.y.split(",")],
        xlim=xlim,
        ylim=ylim,
        width=width,
        capacity=given.capacity if capacity is None else capacity,
    )


def _formats(text: str) -> list[str]:
    kinds = [kind.strip().lower() for kind in text.split(",")]
    if not set(kinds) <= set(_FORMATS):
        raise InputError(f"--format: expected some of {','.join(_FORMATS)}, but found '{text}'")
    return kinds


def _make_files(arguments: argparse.Namespace) -> list[Path]:
    kinds = _formats(arguments.format)
    directory: Path = arguments.input
    try:
        saved = _load(directory)
        charts = _charts(saved, arguments)
    except KeyError as error:
        raise InputError(f"the results in {directory} lack {error}; save them again") from error
    if arguments.command == "report":
        title = directory.resolve().name
        if isinstance(saved, Sweep):
            page = sweep_page(title, saved, charts)
        elif isinstance(saved, Scaling):
            page = scale_page(title, saved, charts)
        else:
            page = run_page(title, saved, charts)
        file = arguments.out or directory / "report.html"
        return write_files({file: page.encode(errors="replace")})
    if not charts:
        raise InputError(f"the results in {directory} have no message and no link to draw")
    folder = arguments.out or directory
    return write_charts(
        {folder / f"{chart.name}.{kind}": chart for chart in charts for kind in kinds}
    )


def _make_picture(arguments: argparse.Namespace) -> dict[str, Any]:
    scene = read_json(arguments.input)["scene"]
    if arguments.command == "draw":
        width = None if arguments.width is None else _width(arguments.width)
        return {"files": write_charts({arguments.out: drawing(scene, width)})}
    page, runs = animation(scene)
    if lost := [detail for detail in DETAILS if not all(run[detail] for run in runs)]:
        print(
            f"note: the run is too large for the page to hold its {' or its '.join(lost)}, but it "
            "plays its loads. For more, use a shorter run.measure, or fewer or shorter messages",
            file=sys.stderr,
        )
    return {"files": write_files({arguments.out: page}), "bytes": len(page), "runs": runs}


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="flitsim", description=__doc__)
    parser.add_argument("command", choices=["plot", "report", "draw", "animate", "compare"])
    parser.add_argument("input", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--figure", type=Path)
    parser.add_argument("--format", default=",".join(_FORMATS))
    for option in ("--x", "--y", "--xlim", "--ylim", "--width", "--capacity"):
        parser.add_argument(option)
    parser.add_argument("--message", type=int)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(words)
    # The libraries stay to the end, so the collector need not search them again and again.
    gc.freeze()
    try:
        if arguments.command == "compare":
            # The program has printed the command's result.
            chart = comparison_chart(Comparison(read_json(arguments.input)))
            write_charts({arguments.figure: chart})
            return 0
        is_picture = arguments.command in ("draw", "animate")
        made = _make_picture(arguments) if is_picture else {"files": _make_files(arguments)}
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    files = [str(file) for file in made["files"]]
    print(json.dumps(made | {"files": files}, indent=2) if arguments.json else "\n".join(files))
    return 0
