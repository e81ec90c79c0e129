"""The figures of a sweep."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import offset_copy

from ..errors import InputError
from ..sweeps import Sweep
from .pareto import pareto_chart
from .series import DASHES, LOAD, Series, arrange, fields_of, join_fields
from .style import (
    COLOURS,
    GREY,
    NO_LIMITS,
    PARTS,
    WIDTH,
    Chart,
    Limits,
    blank_figure,
    curve_look,
    label_log_axis,
    legend_below,
    letters,
    longest_word,
    new_figure,
    number,
    paper_style,
    set_limits,
    time_label,
    wrapped,
)

_MOST_CURVES = len(COLOURS)
_MOST_BARS = 16
# Latency grows without bound at the knee. Past this multiple of the lowest it dwarfs the rest.
_MOST_LINEAR_RISE = 15
_STATUS_MARKERS = {"saturated": "x", "undecided": "+"}
_ROW_POINTS = 6.5
_USUAL = {
    "latency.mean": ("latency", "Latency"),
    "load.accepted": ("throughput", "Accepted load"),
    "saturation_load": ("saturation", "Saturation load"),
    "completion.time": ("completion", "Completion time"),
    "energy.per_bit": ("energy", "Energy per bit"),
}
"""The fields that are drawn unless others are asked for, with their figures' names and titles."""

Legend = list[tuple[Artist, str]]


def _all(series: Series, field: str) -> "pd.Series[float]":
    return pd.concat([curve.points for curve in series.curves])[field].dropna()


def _places(series: Series, index: int) -> "pd.Index[float]":
    """Where a curve's points go. Those of one category stand side by side."""
    count = len(series.curves)
    shift = 0.5 * (index - (count - 1) / 2) / count if series.categories else 0
    return series.curves[index].points.index.astype(float) + shift


def _look(series: Series, index: int) -> dict[str, Any]:
    """Where dashes tell fields apart, a group looks as it does in a figure of one field."""
    group, field = divmod(index, len(series.dashed) or 1)
    return curve_look(group) | {"linestyle": "none" if series.categories else DASHES[field]}


def _finish_x(figure: Figure, axes: Axes, series: Series) -> bool:
    """Returns whether the scale is logarithmic."""
    axes.set_xlabel(wrapped(series.label, letters(90)))
    values = np.unique(np.concatenate([curve.points.index for curve in series.curves]))
    if series.categories:
        room = letters(80) // len(series.categories)
        fits = all(
            longest_word(name) <= room and len(name) <= 3 * room for name in series.categories
        )
        names = [wrapped(name, room if fits else 24) for name in series.categories]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        if room < 5:
            slant = {"rotation": 90}
        axes.set_xticks(range(len(names)), names, **({} if fits else slant))
        if not fits:
            longest = max(len(line) for name in names for line in name.split("\n"))
            figure.set_figheight(figure.get_figheight() + 0.04 * longest)
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif series.key == LOAD:
        axes.set_xlim(left=0)
    elif values[0] > 0 and values[-1] >= 16 * values[0] and np.median(values) < values[-1] / 3:
        base = 2 if np.allclose(np.log2(values) % 1, 0) else 10
        axes.set_xscale("log", base=base)
        label_log_axis(axes.xaxis, base)
        return True
    elif np.all(values % 1 == 0):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return False


def _errors(series: Series, points: pd.DataFrame, field: str) -> np.ndarray | None:
    """How far each point's bar reaches down and up."""
    if points[f"{field}.ci95"].notna().any():
        return np.array([points[f"{field}.ci95"]] * 2)
    if series.seeds > 1:
        return np.abs([points[field] - points[f"{field}.{end}"] for end in ("low", "high")])
    return None


def _draw_curves(axes: Axes, series: Series, field: str, ylim: Limits) -> Legend:
    legend: Legend = []
    low, high = ylim
    for index, curve in enumerate(series.curves):
        values = curve.points[field]
        errors = _errors(series, curve.points, field)
        if errors is not None:
            # The bar of a point that is out of sight would float.
            seen = values.between(-np.inf if low is None else low, np.inf if high is None else high)
            errors = np.where(seen, errors, np.nan)
        look = _look(series, index)
        drawn = axes.errorbar(
            _places(series, index), values, errors, **look, capsize=2, elinewidth=0.8
        )
        if index % (len(series.dashed) or 1) == 0:
            legend.append((drawn.lines[0], curve.label or "simulated"))
    return legend + [
        (Line2D([], [], color=GREY, linestyle=DASHES[place]), name)
        for place, name in enumerate(series.dashed)
    ]


def _draw_model(axes: Axes, series: Series, field: str, label: str) -> Legend:
    if _all(series, field).empty:
        return []
    style: dict[str, Any]
    if series.categories is not None or len(series.curves[0].points) == 1:
        style = {"marker": "_", "markersize": 14, "linestyle": "none"}
    elif series.key == LOAD:
        style = {"linestyle": "--", "linewidth": 0.9}
    else:
        # A band, since a line would vanish under a simulation that equals it.
        style = {"linewidth": 6, "alpha": 0.2, "zorder": 1.5}
    for index, curve in enumerate(series.curves):
        axes.plot(_places(series, index), curve.points[field], color=COLOURS[index], **style)
    return [(Line2D([], [], color=GREY, **style), label)]


def _draw_prediction(axes: Axes, series: Series) -> Legend:
    """A band through the points. Near its own saturation it must not stretch the axis."""
    style: dict[str, Any] = {"linewidth": 4, "alpha": 0.3, "zorder": 1.6}
    if series.categories is not None or len(series.curves[0].points) == 1:
        style |= {"marker": "s", "markersize": 8, "markeredgewidth": 0, "linestyle": "none"}
    elif series.key != LOAD:
        # The closed form is a band there.
        style = {"linestyle": "--", "linewidth": 0.9}
    for index, curve in enumerate(series.curves):
        predicted = curve.points["model.under_load"]
        axes.add_artist(Line2D(_places(series, index), predicted, color=COLOURS[index], **style))
    return [(Line2D([], [], color=GREY, **style), "queueing model")]


def _draw_bounds(axes: Axes, series: Series, vertical: bool) -> Legend:
    bounds = pd.Series([curve.points["load.bound"].min() for curve in series.curves]).round(9)
    for bound in bounds.dropna().unique():
        owners = bounds.index[bounds == bound]
        look = curve_look(owners[0]) if len(owners) == 1 else {"color": GREY}
        # The marker at its start names the curve in grey print.
        (axes.axvline if vertical else axes.axhline)(
            bound, 0.03, linestyle=":", markevery=[0] if len(bounds) > 1 else [], **look
        )
    mark = Line2D([], [], color=GREY, linestyle=":")
    return [(mark, "throughput bound")] if bounds.notna().any() else []


def _mark_missing(figure: Figure, axes: Axes, series: Series, field: str) -> Legend:
    """Points that lack the field go above the top edge, in a row that the curve's marker starts.

    The fields of a group share a row if they lack the same points.
    """
    left, right = axes.get_xlim()
    used = set()
    rows: set[tuple[object, ...]] = set()
    several = series.curves[0].group != series.curves[-1].group or series.categories
    for index, curve in enumerate(series.curves):
        places = _places(series, index)
        missing = curve.points[field].isna().to_numpy() & (places >= left) & (places <= right)
        marked = {status: missing & curve.points[status].to_numpy() for status in _STATUS_MARKERS}
        row = (curve.group, *(tuple(places[chosen]) for chosen in marked.values()))
        if row in rows or not any(chosen.any() for chosen in marked.values()):
            continue
        lift = (len(rows) + 0.6) * _ROW_POINTS
        rows.add(row)
        look = _look(series, index)
        if len(series.curves) > 1 and not several:
            look["color"] = GREY
        above = offset_copy(axes.get_xaxis_transform(), figure, y=lift, units="points")
        for status, chosen in marked.items():
            if chosen.any():
                used.add(status)
                style: dict[str, Any] = {"transform": above, "clip_on": False, "scalex": False}
                marker = _STATUS_MARKERS[status]
                axes.plot(places[chosen], np.ones(chosen.sum()), marker, c=look["color"], **style)
        if len(series.curves) > 1 and several:
            across = offset_copy(axes.transAxes, figure, y=lift, units="points")
            look.update(markevery=[0], linestyle="-", linewidth=0.25, clip_on=False)
            axes.add_artist(Line2D([-0.04, 1], [1, 1], transform=across, **look))
    figure.set_figheight(figure.get_figheight() + len(rows) * _ROW_POINTS / 72)
    return [
        (Line2D([], [], color=GREY, marker=marker, linestyle="none"), status)
        for status, marker in _STATUS_MARKERS.items()
        if status in used
    ]


def _bars_meaning(series: Series, field: str) -> str:
    averaged = f"Each point is the mean of {series.seeds} seeds. " if series.seeds > 1 else ""
    if not _all(series, f"{field}.ci95").empty:
        others = "Those of fields that have no interval span the seeds. "
        intervals = "Bars are 95% intervals; many are smaller than their markers. "
        return averaged + intervals + (others if averaged and "+" in field else "")
    return averaged + ("Bars span the seeds. " if averaged else "")


def _draw_guides(axes: Axes, series: Series, field: str) -> tuple[Legend, str]:
    """What theory says of the field, and the sentences that explain it."""
    by_load = series.key == LOAD
    if field == "latency.mean":
        legend = _draw_model(axes, series, "model.mean", "zero-load model" if by_load else "model")
        caption = "The model is the closed form for an empty network."
        if not _all(series, "model.under_load").empty:
            legend += _draw_prediction(axes, series)
            caption += " The queueing model predicts the latency under load without simulation."
        if by_load:
            legend += _draw_bounds(axes, series, vertical=True)
            caption += " At the throughput bound, the busiest link or port is full."
        return legend, caption
    if field == "load.accepted":
        caption = "What the network delivered. It falls short of the offered load past saturation."
        if not by_load:
            return [], caption
        ideal = axes.axline((0, 0), slope=1, color="#BBBBBB", linewidth=0.8, zorder=1)
        return [(ideal, "accepted = offered"), *_draw_bounds(axes, series, vertical=False)], caption
    if field == "completion.time":
        legend = _draw_model(axes, series, "completion.model", "model")
        return legend, "When the whole workload had ended."
    return [], f"The result {'fields' if '+' in field else 'field'} {field.replace('+', ', ')}."


def _curves(series: Series, field: str, label: str, stem: str, xlim: Limits, ylim: Limits) -> Chart:
    figure, axes = new_figure()
    values = _all(series, field)
    legend = _draw_curves(axes, series, field, ylim)
    guides, caption = _draw_guides(axes, series, field)
    if ylim[1] is not None and values.max() > ylim[1]:
        caption += " Curves that leave the top go on in the table."

    spreads = values.min() > 0 and values.max() > 10 * values.min()
    logarithmic = _finish_x(figure, axes, series) and spreads and field != "load.accepted"
    if series.key == LOAD and ylim == NO_LIMITS and re.search(r"(latency|round_trip)\.", field):
        base = pd.Series([curve.points[field].min() for curve in series.curves]).max()
        logarithmic = values.min() > 0 and values.max() > _MOST_LINEAR_RISE * base
    if logarithmic:
        axes.set_yscale("log")
    elif values.min() >= 0:
        axes.set_ylim(0, 1.05 * axes.dataLim.y1 or 1)
    # The marks of saturated points count towards the horizontal range.
    places = np.concatenate([_places(series, index) for index in range(len(series.curves))])
    if not series.categories and places.max() >= axes.get_xlim()[1]:
        axes.set_xlim(right=1.04 * places.max())
    set_limits(axes, xlim, ylim)
    if axes.get_yscale() == "log":
        label_log_axis(axes.yaxis)
    legend += guides + _mark_missing(figure, axes, series, field)
    lines = [label] if len(label) <= letters(56) else re.split(r" (?=\()", label)
    axes.set_ylabel("\n".join(wrapped(line, letters(60)) for line in lines))
    legend_below(figure, legend, series.note)
    name, title = _USUAL.get(field, (stem, label[:1].upper() + label[1:].partition(" (")[0]))
    caption = _bars_meaning(series, field) + caption
    return Chart(name, f"{title} against {series.key}", caption, figure)


def _breakdown(series: Series) -> Chart:
    columns = min(len(series.curves), 2 if len(series.curves) == 4 or letters(100) < 80 else 3)
    rows = -(-len(series.curves) // columns)
    figure = blank_figure(1.2 + 2.0 * rows)
    figure.set_figheight(max(figure.get_figheight(), 0.5 + 1.7 * rows))
    first = None
    digits = 3 if series.key == LOAD else 10
    tallest = _all(series, "latency.mean").max()
    for index, curve in enumerate(series.curves):
        axes = figure.add_subplot(rows, columns, index + 1, sharey=first)
        first = first or axes
        points = curve.points.dropna(subset="latency.mean")
        if len(points) > _MOST_BARS:
            points = points.iloc[np.linspace(0, len(points) - 1, _MOST_BARS).round().astype(int)]
        base = np.zeros(len(points))
        for part, (_, colour) in PARTS.items():
            heights = points["model.mean" if part == "model" else f"breakdown.{part}"].to_numpy()
            axes.bar(range(len(points)), heights, bottom=base, color=colour)
            base = base + heights
        names = [
            wrapped(series.categories[int(x)], 16) if series.categories else f"{x:.{digits}g}"
            for x in points.index
        ]
        crowded = sum(len(name) + 2 for name in names) > letters(75) / columns
        axes.set_xticks(range(len(points)), names, rotation=90 if crowded else 0, fontsize=7)
        axes.set_title(wrapped(curve.label, letters(84) // columns))
        axes.grid(False, axis="x")
        axes.set_ylim(0, 1.05 * tallest)
        axes.tick_params(labelleft=index % columns == 0)
        if index % columns == 0:
            axes.set_ylabel(time_label("mean latency", series.time_unit))
        if index + columns >= len(series.curves):
            axes.set_xlabel(wrapped(series.label, letters(84) // columns))
    legend_below(
        figure, [(Patch(color=colour), label) for label, colour in PARTS.values()], series.note
    )
    caption = (
        "The model, plus the head's wait at the source, its waits at later routers, and the tail "
        "falling behind. Saturated and undecided points have no latency and are left out."
    )
    return Chart("breakdown", "Where the time goes", caption, figure)


def _page_size(series: Series) -> int:
    return _MOST_CURVES * (len(series.dashed) or 1)


def _require_sight(values: "pd.Series[float]", text: str, ylim: Limits) -> None:
    """Refuses limits that would leave a figure empty."""
    low, high = ylim
    if (low is not None and values.max() < low) or (high is not None and values.min() > high):
        raise InputError(
            f"the limits of the y axis hide all of '{text}', which runs from "
            f"{number(values.min())} to {number(values.max())}"
        )


def _pages(series: Series, field: str) -> Iterator[tuple[int, Series]]:
    """As many curves at a time as a figure holds, unless none of them has the field."""
    size = _page_size(series)
    for place, start in enumerate(range(0, len(series.curves), size), 1):
        page = replace(series, curves=series.curves[start : start + size])
        if not _all(page, field).empty:
            yield place, page


def _paged(chart: Chart, place: int, whole: Series) -> Chart:
    count = -(-len(whole.curves) // _page_size(whole))
    title = f"{chart.title} ({place} of {count})"
    return replace(chart, name=f"{chart.name}-{place}", title=title) if count > 1 else chart


def sweep_charts(
    sweep: Sweep,
    x: str | None = None,
    *,
    y: str | Sequence[str] = (),
    xlim: Limits = NO_LIMITS,
    ylim: Limits = NO_LIMITS,
    width: float = WIDTH,
    capacity: str | float | None = None,
) -> list[Chart]:
    """The figures that fit the sweep, with the swept key `x` on the horizontal axis.

    `y` draws a figure of each of those result fields instead. Fields that are joined by +, or that
    match a name with a *, share a figure. `ylim` applies to each `y`, or else to the first figure.
    `width` is in inches. Loads are shares of the `capacity`, if there is one: "uniform", "bound",
    or a number of words per node and unit of time. A sweep with `pareto` gets the figure of its
    front, unless `x` or `y` asks for curves.
    """
    asked = [y] if isinstance(y, str) else list(y)
    if sweep.objectives and x is None and not asked:
        return [pareto_chart(sweep, xlim=xlim, ylim=ylim, width=width)]
    usual = [f for f in _USUAL if f in sweep.results and sweep.results[f].notna().any()]
    figures = {text: fields_of(sweep, text) for text in asked or usual}
    whole = arrange(sweep, x, [field for fields in figures.values() for field in fields], capacity)
    charts: list[Chart] = []
    with paper_style(width):
        for text, fields in figures.items():
            joined, field, label = join_fields(whole, fields)
            stem = re.sub(r"[^\w.+-]", "_", text.replace("*", "all").replace(" ", ""))[:200]
            limits = ylim if asked or not charts else NO_LIMITS
            _require_sight(_all(joined, field), text, limits)
            charts += [
                _paged(_curves(page, field, label, stem, xlim, limits), place, joined)
                for place, page in _pages(joined, field)
            ]
        if not asked:
            charts += [
                _paged(_breakdown(page), place, whole)
                for place, page in _pages(whole, "latency.mean")
            ]
    return charts
