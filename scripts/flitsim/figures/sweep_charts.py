"""The figures of a sweep."""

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

from ..sweeps import Sweep
from .series import LOAD, Series, arrange
from .style import (
    COLOURS,
    GREY,
    MARKERS,
    PARTS,
    WIDTH,
    Chart,
    label_log_axis,
    legend_below,
    new_figure,
    paper_style,
    time_label,
    wrapped,
)

_MOST_CURVES = 12
_MOST_BARS = 16
# Latency grows without bound at the knee. Past this multiple of the model it dwarfs the rest.
_HEADROOM = 6

Legend = list[tuple[Artist, str]]


def _colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def _all(series: Series, field: str) -> "pd.Series[float]":
    return pd.concat([curve.points for curve in series.curves])[field].dropna()


def _places(series: Series, index: int) -> "pd.Index[float]":
    """Where a curve's points go. Those of one category stand side by side."""
    count = len(series.curves)
    shift = 0.5 * (index - (count - 1) / 2) / count if series.categories else 0
    return series.curves[index].points.index.astype(float) + shift


def _finish_x(axes: Axes, series: Series) -> bool:
    """Returns whether the scale is logarithmic."""
    axes.set_xlabel(series.label)
    values = np.unique(np.concatenate([curve.points.index for curve in series.curves]))
    if series.categories:
        width = max(10, 80 // len(series.categories))
        axes.set_xticks(
            range(len(series.categories)), [wrapped(c, width) for c in series.categories]
        )
        axes.set_xlim(-0.5, len(series.categories) - 0.5)
        if len(series.categories) > 8:
            axes.tick_params("x", rotation=90)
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


def _draw_curves(axes: Axes, series: Series, field: str) -> Legend:
    legend: Legend = []
    for index, curve in enumerate(series.curves):
        points = curve.points
        errors = None
        if field == "latency.mean" and points["latency.ci95"].notna().any():
            errors = points["latency.ci95"].to_numpy()
        elif series.seeds > 1 and f"{field}.low" in points:
            errors = np.abs([points[field] - points[f"{field}.{end}"] for end in ("low", "high")])
        drawn = axes.errorbar(
            _places(series, index),
            points[field],
            errors,
            color=_colour(index),
            marker=MARKERS[index % len(MARKERS)],
            linestyle="none" if series.categories else "-",
            markerfacecolor="none",
            markersize=4.5,
            capsize=2,
            elinewidth=0.8,
        )
        legend.append((drawn.lines[0], curve.label or "simulated"))
    return legend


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
        axes.plot(_places(series, index), curve.points[field], color=_colour(index), **style)
    return [(Line2D([], [], color=GREY, **style), label)]


def _draw_bounds(axes: Axes, series: Series, vertical: bool) -> Legend:
    bounds = pd.Series([curve.points["load.bound"].min() for curve in series.curves]).round(9)
    for bound in bounds.dropna().unique():
        owners = bounds.index[bounds == bound]
        colour = _colour(owners[0]) if len(owners) == 1 else GREY
        (axes.axvline if vertical else axes.axhline)(bound, color=colour, linestyle=":")
    mark = Line2D([], [], color=GREY, linestyle=":")
    return [(mark, "throughput bound")] if bounds.notna().any() else []


def _mark_status(axes: Axes, series: Series, status: str, marker: str) -> Legend:
    """On the top edge, since such a point has no latency."""
    for index, curve in enumerate(series.curves):
        places = _places(series, index)[curve.points[status].to_numpy()]
        if not places.empty:
            axes.plot(
                places,
                np.ones(len(places)),
                marker,
                color=_colour(index),
                transform=axes.get_xaxis_transform(),
                clip_on=False,
            )
    mark = Line2D([], [], color=GREY, marker=marker, linestyle="none")
    return [(mark, status)] if _all(series, status).any() else []


def _finish_time_axis(axes: Axes, values: "pd.Series[float]", logarithmic: bool) -> None:
    if logarithmic and values.min() > 0 and values.max() > 10 * values.min():
        axes.set_yscale("log")
        label_log_axis(axes.yaxis)
    else:
        axes.set_ylim(bottom=0)


def _bars_meaning(series: Series) -> str:
    averaged = f"Each point is the mean of {series.seeds} seeds. " if series.seeds > 1 else ""
    if not _all(series, "latency.ci95").empty:
        return averaged + "Bars are 95% intervals; many are smaller than their markers. "
    return averaged + ("Bars span the seeds. " if averaged else "")


def _latency(series: Series) -> Chart:
    figure, axes = new_figure()
    legend = _draw_curves(axes, series, "latency.mean")
    legend += _draw_model(
        axes, series, "model.mean", "zero-load model" if series.key == LOAD else "model"
    )
    legend += _mark_status(axes, series, "saturated", "x")
    legend += _mark_status(axes, series, "undecided", "+")
    caption = _bars_meaning(series) + "The model is the closed form for an empty network."
    if series.key == LOAD:
        legend += _draw_bounds(axes, series, vertical=True)
        caption += " At the throughput bound, the busiest link or port is full."
        lightest = [curve.points["latency.mean"].min() for curve in series.curves]
        top = _HEADROOM * pd.Series(lightest).max()
        if _all(series, "latency.mean").max() > top:
            axes.set_ylim(top=top)
            caption += " Curves that leave the top go on in the table."
    _finish_time_axis(axes, _all(series, "latency.mean"), _finish_x(axes, series))
    axes.set_ylabel(time_label("mean latency", series.time_unit))
    legend_below(figure, legend)
    return Chart("latency", f"Latency against {series.key}", caption, figure)


def _throughput(series: Series) -> Chart:
    figure, axes = new_figure()
    legend = _draw_curves(axes, series, "load.accepted")
    if series.key == LOAD:
        ideal = axes.axline((0, 0), slope=1, color="#BBBBBB", linewidth=0.8, zorder=1)
        legend += [(ideal, "accepted = offered"), *_draw_bounds(axes, series, vertical=False)]
    _finish_x(axes, series)
    axes.set_ylim(bottom=0)
    axes.set_ylabel(f"accepted load ({series.load_unit})")
    legend_below(figure, legend)
    caption = "What the network delivered. It falls short of the offered load past saturation."
    return Chart("throughput", f"Accepted load against {series.key}", caption, figure)


def _completion(series: Series) -> Chart:
    figure, axes = new_figure()
    legend = _draw_curves(axes, series, "completion.time")
    legend += _draw_model(axes, series, "completion.model", "model")
    _finish_time_axis(axes, _all(series, "completion.time"), _finish_x(axes, series))
    axes.set_ylabel(time_label("completion time", series.time_unit))
    legend_below(figure, legend)
    caption = _bars_meaning(series) + "When the whole workload had ended."
    return Chart("completion", f"Completion time against {series.key}", caption, figure)


def _breakdown(series: Series) -> Chart:
    columns = min(len(series.curves), 2 if len(series.curves) == 4 else 3)
    rows = -(-len(series.curves) // columns)
    figure = Figure(figsize=(WIDTH, 1.2 + 2.0 * rows))
    first = None
    digits = 4 if series.key == LOAD else 10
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
        crowded = sum(len(name) + 2 for name in names) > 75 / columns
        axes.set_xticks(range(len(points)), names, rotation=90 if crowded else 0, fontsize=7)
        axes.set_title(wrapped(curve.label, 84 // columns))
        axes.grid(False, axis="x")
        axes.set_ylim(0, 1.05 * tallest)
        axes.tick_params(labelleft=index % columns == 0)
        if index % columns == 0:
            axes.set_ylabel(time_label("mean latency", series.time_unit))
        if index + columns >= len(series.curves):
            axes.set_xlabel(wrapped(series.label, 84 // columns))
    legend_below(figure, [(Patch(color=colour), label) for label, colour in PARTS.values()])
    caption = (
        "The model, plus the head's wait at the source, its waits at later routers, and the tail "
        "falling behind. Saturated and undecided points have no latency and are left out."
    )
    return Chart("breakdown", "Where the time goes", caption, figure)


def sweep_charts(sweep: Sweep, x: str | None = None) -> list[Chart]:
    """The figures that fit the sweep, with the swept key `x` on the horizontal axis."""
    whole = arrange(sweep, x)
    starts = range(0, len(whole.curves), _MOST_CURVES)
    charts = []
    with paper_style():
        for page, start in enumerate(starts, 1):
            series = replace(whole, curves=whole.curves[start : start + _MOST_CURVES])
            for draw, field in (
                (_latency, "latency.mean"),
                (_throughput, "load.accepted"),
                (_completion, "completion.time"),
                (_breakdown, "latency.mean"),
            ):
                if _all(series, field).empty:
                    continue
                chart = draw(series)
                if len(starts) > 1:
                    title = f"{chart.title} ({page} of {len(starts)})"
                    chart = replace(chart, name=f"{chart.name}-{page}", title=title)
                charts.append(chart)
    return charts
