"""The Pareto front of a design search."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..errors import InputError
from ..sweeps import Sweep
from .labels import name_and_unit, value_label
from .style import (
    COLOURS,
    GREY,
    MARKERS,
    NO_LIMITS,
    WIDTH,
    Chart,
    Limits,
    label_log_axis,
    legend_below,
    letters,
    new_figure,
    paper_style,
    set_limits,
    wrapped,
)

_LOG_RANGE = 30


def _groups(sweep: Sweep, rows: pd.DataFrame) -> "list[tuple[str, pd.DataFrame]]":
    """By the first axis that is neither an objective nor has more values than there are colours."""
    drawn = [objective.field for objective in sweep.objectives]
    for key in sweep.axes:
        if key not in drawn and 1 < rows[key].nunique(dropna=False) <= len(COLOURS):
            prefix = "" if key == "case" else f"{key} = "
            parts = rows.groupby(key, sort=False, dropna=False)
            return [(prefix + value_label(value), part) for value, part in parts]
    return [("", rows)]


def _label_axes(axes: Axes, sweep: Sweep, rows: pd.DataFrame) -> None:
    units = rows["time_unit"].dropna().unique()
    if len(units) > 1:
        raise InputError("some points are timed in cycles and some in ns, so no axis fits them all")
    scales = (axes.set_xscale, axes.set_yscale)
    for axis, scale, goal in zip((axes.xaxis, axes.yaxis), scales, sweep.objectives, strict=True):
        name, unit = name_and_unit(goal.field, str(units[0]), "share of injection bandwidth")
        name = goal.field if goal.field in sweep.axes else name
        axis.set_label_text(wrapped(f"{name} ({unit})" if unit else name, letters(60)))
        values = rows[goal.field]
        if values.min() > 0 and values.max() > _LOG_RANGE * values.min():
            scale("log")
            label_log_axis(axis)


def pareto_chart(
    sweep: Sweep, *, xlim: Limits = NO_LIMITS, ylim: Limits = NO_LIMITS, width: float = WIDTH
) -> Chart:
    """Every design by the two fields of the config's `pareto`. Predicted values are hollow."""
    front = sweep.front()
    if front.empty:
        raise InputError("there is no Pareto front to draw: no point has both of its fields")
    x, y = (objective.field for objective in sweep.objectives)
    rows = sweep.results.dropna(subset=[x, y])
    predicted = rows["status"] == "predicted"
    with paper_style(width):
        figure, axes = new_figure(4.4)
        # The line runs from the best first field, and stays level until the next design.
        (line,) = axes.plot(
            front[x], front[y], color="black", linewidth=0.9, drawstyle="steps-post", zorder=2
        )
        legend = []
        for colour, marker, (label, part) in zip(
            COLOURS, MARKERS, _groups(sweep, rows), strict=False
        ):
            for (hollow, best), points in part.groupby([predicted[part.index], "pareto"]):
                faint = hollow and not best
                axes.plot(
                    points[x],
                    points[y],
                    marker,
                    color=colour,
                    markerfacecolor="none" if hollow else colour,
                    markersize=2.5 if faint else 6 if best else 4.5,
                    markeredgewidth=0.5 if faint else 0.9,
                    alpha=0.5 if faint else 1,
                    zorder=1.5 if faint else 3 if hollow else 4,
                )
            if label:
                legend.append((Line2D([], [], color=colour, marker=marker, linestyle=""), label))
        legend.append((line, "Pareto front"))
        for source, face, count in (
            ("simulated", GREY, (~predicted).sum()),
            ("predicted", "none", predicted.sum()),
        ):
            if count:
                mark = Line2D([], [], color=GREY, marker="o", markerfacecolor=face, linestyle="")
                legend.append((mark, f"{source} ({count:,})"))
        _label_axes(axes, sweep, rows)
        set_limits(axes, xlim, ylim)
        legend_below(figure, legend)
    caption = "No other design is better in one field without being worse in the other."
    if predicted.any():
        caption += " Hollow marks are predicted by queueing theory, and filled ones are simulated."
        caption += " A predicted point is off the front if any other's prediction beats it."
    if missing := len(sweep.results) - len(rows):
        caption += f" Points that lack a field are left out ({missing:,})."
    return Chart("pareto", f"Pareto front of {x} and {y}", caption, figure)
