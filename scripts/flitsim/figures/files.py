"""Saves figures and reports, and never in place of a file that flitsim did not write."""

import io
import itertools
import secrets
import sys
from pathlib import Path
from typing import Any

import matplotlib as mpl

from ..errors import InputError
from .style import MAKER, Chart

_MOST_BYTES_READ = 1 << 28
_PNG_WIDTH = slice(16, 20)
_NO_LAYOUT: dict[Any, Any] = {"figure.constrained_layout.use": False, "figure.autolayout": False}


def _is_ours(content: bytes, suffix: str) -> bool:
    if content.startswith(b"<!doctype html>"):
        return " · flitsim</title>".encode() in content
    if suffix not in (".png", ".svg", ".pdf"):
        return False
    if MAKER.encode() in content:
        return True
    # Version 0.1.0 left no name, but unlike Matplotlib's defaults no date, and a width of its own.
    if suffix == ".png":
        return b"Matplotlib" in content and int.from_bytes(content[_PNG_WIDTH], "big") == 1280
    return b"Matplotlib" in content and not (b"<dc:date>" in content or b"CreationDate" in content)


def _is_stream(file: Path) -> bool:
    return file.exists() and (not file.is_file() or file.parent in (Path("/dev"), Path("/dev/fd")))


def _require_replaceable(file: Path) -> None:
    if not file.exists() or _is_stream(file):
        return
    with file.open("rb") as existing:
        content = existing.read(_MOST_BYTES_READ)
    if content and not _is_ours(content, file.suffix.lower()):
        raise InputError(
            f"cannot write {file}: a file of that name exists, and it is not an earlier output of "
            "this kind. Move or delete it, or write somewhere else"
        )


def _replace(file: Path, content: bytes) -> None:
    """A full disk or Ctrl-C leaves the earlier file, and never a part of the new one."""
    partial = file.with_name(f".flitsim-{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file == Path("/dev/stdout"):
        # Opened anew, it would be overwritten by what is printed next.
        sys.stdout.buffer.write(content)
    elif _is_stream(file):
        file.write_bytes(content)
    else:
        _replace(file.resolve(), content)


def write_files(contents: dict[Path, bytes]) -> list[Path]:
    """Writes none of them if one would replace someone else's file."""
    try:
        for file in contents:
            _require_replaceable(file)
        for file, content in contents.items():
            _write(file, content)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
    return list(contents)


def _images(chart: Chart, files: list[Path]) -> dict[Path, bytes]:
    """All have the layout of the first, since a layout takes longer than a drawing."""
    engine = chart.figure.get_layout_engine()
    images = {}
    try:
        for file in files:
            image = io.BytesIO()
            chart.save(image, file.suffix[1:].lower())
            images[file] = image.getvalue()
            with mpl.rc_context(_NO_LAYOUT):
                chart.figure.set_layout_engine(None)
    finally:
        if engine is not None:
            chart.figure.set_layout_engine(engine)
    return images


def write_charts(charts: dict[Path, Chart]) -> list[Path]:
    """Each in the format that its file's name ends in."""
    images: dict[Path, bytes] = {}
    for chart, files in itertools.groupby(charts, charts.__getitem__):
        images |= _images(chart, list(files))
    return write_files(images)
