"""Starts the figures' command line where pip has not provided its libraries, or says how to.

The first argument is a list such as "numpy>=1.24;pandas>=2.0". Any Python from 3.6 on gets as far
as the message.
"""

import importlib
import re
import shlex
import sys


def numbers(version: str) -> "list[int]":
    return [int(digits) for digits in re.findall(r"\d+", version)]


def shortfall(requirement: str) -> str:
    """Empty if the requirement is met."""
    name, least = requirement.split(">=")
    try:
        found = importlib.import_module(name).__version__
    except ImportError:
        return f"no {name}"
    return f"{name} {found}" if numbers(found) < numbers(least) else ""


def main() -> int:
    requirements = sys.argv.pop(1).split(";")
    lacking = [text for text in map(shortfall, requirements) if text]
    if not lacking:
        return int(importlib.import_module("flitsim.figures.cli").main())
    print(
        f"error: figures need Python libraries, but {sys.executable} has {', '.join(lacking)}. "
        "With Python 3.10 or later, this provides them, and needs no root:\n"
        "  python3 -m venv ~/flitsim-python && . ~/flitsim-python/bin/activate\n"
        f"  pip install {' '.join(map(shlex.quote, requirements))}",
        file=sys.stderr,
    )
    return 2


if __name__ == "__main__":
    sys.exit(main())
