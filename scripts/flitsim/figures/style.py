"""What all figures share."""

import io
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

from ..errors import InputError

# The first seven are Okabe and Ito's, and the rest Paul Tol's, which colour-blind readers can tell
# apart. Markers do so in grey print.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#44AA99", "#AA4499"),
)
MARKERS = ("o", "s", "^", "D", "v", "*", "<", "P", "X", ">", "p", "h")
_HOLLOW = 7
GREY = "#666666"
WIDTH = 6.4
"""In inches, unless another is asked for."""
_NARROW = 4.5
_LONGEST_WORD = 24

Limits = tuple[float | None, float | None]
"""The ends of an axis. None leaves one to the data."""
NO_LIMITS: Limits = (None, None)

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


def paper_style(width: float = WIDTH) -> AbstractContextManager[None]:
    """The matplotlib settings under which figures of this width are drawn and saved."""
    sizes: dict[Any, Any] = {"figure.figsize": (width, 4.0 * _height_scale(width))}
    if width < _NARROW:
        sizes |= {"font.size": 8, "axes.titlesize": 8, "legend.fontsize": 7, "savefig.dpi": 300}
    return mpl.rc_context(_SETTINGS | sizes)


def _height_scale(width: float) -> float:
    """Text does not shrink with a figure, so a narrow one is relatively taller."""
    return max(0.6, width / WIDTH)


def curve_look(index: int) -> dict[str, Any]:
    """Each of the `len(COLOURS)` curves of a figure has its own colour and its own marker."""
    colour, marker = COLOURS[index], MARKERS[index]
    return {
        "color": colour,
        "marker": marker,
        "markerfacecolor": "none" if index < _HOLLOW else colour,
        "markersize": 6 if marker == "*" else 4.5,
        "markeredgewidth": 0.8,
    }


def figure_width() -> float:
    """That of the `paper_style` in force."""
    return float(mpl.rcParams["figure.figsize"][0])


def letters(count: float) -> int:
    """How many letters fit where this many do at the usual width."""
    return max(6, round(count * figure_width() / WIDTH))


@dataclass(frozen=True)
class Chart:
    """A figure with the words that go with it."""

    name: str
    """The stem of its files."""
    title: str
    caption: str
    figure: Figure

    def _repr_svg_(self) -> str:
        image = io.BytesIO()
        self.save(image, "svg")
        return image.getvalue().decode()

    def save(self, file: IO[bytes], kind: str) -> None:
        """Writes it as "png", "svg" or "pdf". The same results give the same bytes."""
        with paper_style(self.figure.get_figwidth()):
            self.figure.savefig(file, format=kind, metadata=_METADATA.get(kind))


def blank_figure(height: float) -> Figure:
    """`height` is for the usual width, and is scaled to the one in force."""
    return Figure(figsize=(figure_width(), height * _height_scale(figure_width())))


def new_figure(height: float = 4.0) -> tuple[Figure, Axes]:
    figure = blank_figure(height)
    return figure, figure.add_subplot()


def set_limits(axes: Axes, xlim: Limits = NO_LIMITS, ylim: Limits = NO_LIMITS) -> None:
    """Refuses limits that would leave the axis empty or reversed."""
    for axis, given, apply in (
        (axes.xaxis, xlim, axes.set_xlim),
        (axes.yaxis, ylim, axes.set_ylim),
    ):
        if given == NO_LIMITS:
            continue
        low, high = (
            auto if end is None else end
            for end, auto in zip(given, axis.get_view_interval(), strict=True)
        )
        name = "x" if axis is axes.xaxis else "y"
        if low >= high:
            raise InputError(f"the {name} axis would run from {number(low)} to {number(high)}")
        # A logarithmic axis has no place for 0.
        if low <= 0 and axis.get_scale() == "log":
            (axes.set_xscale if name == "x" else axes.set_yscale)("linear")
        apply(low, high)


def legend_below(figure: Figure, entries: Sequence[tuple[Artist, str]], title: str = "") -> None:
    """Outside the axes, where it can hide no data."""
    labels = [wrapped(short(label, 90), letters(98)) for _, label in entries]
    columns = max(1, min(len(labels), letters(112) // (max(map(len, labels)) + 9)))
    rows = -(-sum(label.count("\n") + 1 for label in labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.17 * (rows + bool(title)))
    marks = [mark for mark, _ in entries]
    figure.legend(
        marks,
        labels,
        loc="outside lower center",
        ncols=columns,
        columnspacing=1.2,
        title=title,
        title_fontsize=mpl.rcParams["legend.fontsize"],
    )


def short(text: str, length: int) -> str:
    line = "".join(letter if letter.isprintable() else " " for letter in text)
    return line if len(line) <= length else line[: length - 1] + "…"


def wrapped(text: str, width: int) -> str:
    """A word stays whole even if it is wider, unless it is too long for any label."""
    line = short(text, max(3 * width, _LONGEST_WORD))
    longest = min(longest_word(line), _LONGEST_WORD)
    return textwrap.fill(line, max(width, longest), break_on_hyphens=False)


def longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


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
