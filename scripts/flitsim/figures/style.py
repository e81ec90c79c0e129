"""What all figures share."""

import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers do so in grey print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<")
GREY = "#666666"
WIDTH = 6.4

PARTS = {
    "model": ("model", "#BBBBBB"),
    "source_wait": ("source wait", COLOURS[0]),
    "blocked": ("blocked", COLOURS[1]),
    "stalled": ("stalled", COLOURS[4]),
}
"""The terms of a latency, each with its label and colour."""

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#E8E8E8",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "figure.figsize": (WIDTH, 4.0),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    # A dollar sign in a user's name is not the start of a formula.
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "flitsim",
}
MAKER = "flitsim figure"
"""In the metadata of each saved figure, so that `plot` knows which files it may replace."""
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": MAKER},
    "svg": {"Creator": MAKER, "Date": None},
    "pdf": {"Creator": MAKER, "CreationDate": None},
}


def paper_style() -> AbstractContextManager[None]:
    """The matplotlib settings under which figures are drawn and saved."""
    return mpl.rc_context(_SETTINGS)


@dataclass(frozen=True)
class Chart:
    """A figure with the words that go with it."""

    name: str
    """The stem of its files."""
    title: str
    caption: str
    figure: Figure

    def save(self, file: IO[bytes], kind: str) -> None:
        """Writes it as "png", "svg" or "pdf". The same results give the same bytes."""
        with paper_style():
            self.figure.savefig(file, format=kind, metadata=_METADATA.get(kind))


def new_figure(height: float = 4.0) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height))
    return figure, figure.add_subplot()


def legend_below(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Outside the axes, where it can hide no data."""
    labels = [short(label, 90) for _, label in entries]
    columns = max(1, min(len(labels), 100 // (max(map(len, labels)) + 9)))
    rows = -(-len(labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * rows)
    figure.legend([mark for mark, _ in entries], labels, loc="outside lower center", ncols=columns)


def short(text: str, length: int) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= length else line[: length - 1] + "…"


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(short(text, 3 * width), width)


def number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def label_log_axis(axis: Axis, base: int = 10) -> None:
    """With plain numbers, since the default labels are formulas."""
    low, high = axis.get_view_interval()
    narrow = base == 10 and high < 100 * low
    axis.set_major_locator(LogLocator(base, (1, 2, 5) if narrow else (1,), numticks=9))
    axis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))
    axis.set_minor_formatter(NullFormatter())


def unit_name(unit: str) -> str:
    return "cycles" if unit == "cycle" else unit


def time_label(what: str, unit: str) -> str:
    return f"{what} ({unit_name(unit)})"
