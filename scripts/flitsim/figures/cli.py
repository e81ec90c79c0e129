"""`flitsim plot` and `flitsim report`, which the program hands to this script."""

import argparse
import io
import json
import sys
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..runs import Result, load_run
from ..scaling import Scaling, load_scaling
from ..sweeps import Sweep, load_sweep
from .files import write_files
from .report import run_page, scale_page, sweep_page
from .run_charts import run_charts
from .scale_charts import scale_charts
from .style import Chart
from .sweep_charts import sweep_charts

_FORMATS = ("png", "svg", "pdf")

Saved = Result | Sweep | Scaling
_LOADERS: dict[str, Callable[[Path], Saved]] = {
    "sweep.json": load_sweep,
    "summary.json": load_run,
    "scale.json": load_scaling,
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


def _charts(saved: Saved, x: str | None, message: int | None) -> list[Chart]:
    if isinstance(saved, Scaling):
        if x is not None or message is not None:
            raise InputError("--x and --message are not for the results of 'scale'")
        return scale_charts(saved)
    if isinstance(saved, Sweep):
        if message is not None:
            raise InputError("--message is for the results of a run, and these are a sweep's")
        return sweep_charts(saved, x)
    if x is not None:
        raise InputError("--x is for the results of a sweep, and these are a run's")
    return run_charts(saved, message)


def _formats(text: str) -> list[str]:
    kinds = [kind.strip().lower() for kind in text.split(",")]
    if not set(kinds) <= set(_FORMATS):
        raise InputError(f"--format: expected some of {','.join(_FORMATS)}, but found '{text}'")
    return kinds


def _make_files(arguments: argparse.Namespace) -> list[Path]:
    kinds = _formats(arguments.format)
    directory: Path = arguments.directory
    try:
        saved = _load(directory)
        charts = _charts(saved, arguments.x, arguments.message)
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
    images = {}
    for chart in charts:
        for kind in kinds:
            image = io.BytesIO()
            chart.save(image, kind)
            images[(arguments.out or directory) / f"{chart.name}.{kind}"] = image.getvalue()
    return write_files(images)


def main(words: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="flitsim", description=__doc__)
    parser.add_argument("command", choices=["plot", "report"])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--format", default=",".join(_FORMATS))
    parser.add_argument("--x")
    parser.add_argument("--message", type=int)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(words)
    try:
        files = [str(file) for file in _make_files(arguments)]
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(json.dumps({"files": files}, indent=2) if arguments.json else "\n".join(files))
    return 0
