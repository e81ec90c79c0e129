"""The figures of one run."""

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..errors import InputError
from ..runs import Result
from .link_map import link_chart, occupancy_chart
from .space_time import space_time_chart
from .style import (
    COLOURS,
    GREY,
    NO_LIMITS,
    PARTS,
    WIDTH,
    Chart,
    Limits,
    blank_figure,
    label_log_axis,
    legend_below,
    letters,
    new_figure,
    number,
    paper_style,
    set_limits,
    short,
    time_label,
    wrapped,
)
from .time_series import series_chart
from .timeline import timeline_chart

_MOST_DOTS = 20_000
_MOST_BARS = 24
_BINS = 60
_LATENCY_AXES = {"series": 1, "model": 0, "breakdown": 0}
"""The figures that have latency on a vertical axis, and which of their axes that is."""
_OF_MESSAGES = (*_LATENCY_AXES, "distribution")


def _against_model(messages: pd.DataFrame, unit: str) -> Chart:
    figure, axes = new_figure()
    many = len(messages) > 500
    shown = messages.sample(min(len(messages), _MOST_DOTS), random_state=0)
    dots = axes.scatter(
        shown["model"],
        shown["latency"],
        s=6 if many else 20,
        color=COLOURS[0],
        alpha=0.3 if many else 0.8,
        linewidths=0,
        rasterized=many,
    )
    means = messages.groupby("model")["latency"].mean()
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=0)
    equal = axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=0.9)
    legend = [(dots, "a message"), (equal, "measured = model")]
    if len(means) * 10 <= len(messages) and len(means) <= 200:
        (line,) = axes.plot(means.index, means, color=COLOURS[1], marker="o", markersize=3)
        legend.append((line, "mean"))
    axes.set_xlabel(time_label("model latency", unit))
    axes.set_ylabel(time_label("measured latency", unit))
    legend_below(figure, legend)
    exact = (messages["latency"] == messages["model"]).mean()
    caption = f"{exact:.1%} of the {len(messages):,} messages took exactly their closed-form time."
    if len(shown) < len(messages):
        caption += f" The dots are a random {len(shown):,} of them."
    return Chart("model", "Measured against model", caption, figure)


def _breakdown(messages: pd.DataFrame, unit: str) -> Chart:
    figure, axes = new_figure(3.6)
    each = len(messages) <= _MOST_BARS and messages["id"].is_unique
    means = messages.groupby("id" if each else "hops")[list(PARTS)].mean()
    places = np.arange(len(means)) if each else means.index.to_numpy()
    base = np.zeros(len(means))
    sides = places[:, None] + np.array([-0.4, 0.4, 0.4, -0.4])
    for part, (_, colour) in PARTS.items():
        top = base + means[part].to_numpy()
        # `axes.bar` makes an artist of each bar, and hundreds of those are slow to draw.
        corners = np.dstack([sides, np.column_stack([base, base, top, top])])
        axes.add_collection(PolyCollection(list(corners), facecolors=colour, linewidths=0))
        base = top
    if each or len(means) == 1:
        axes.set_xticks(places, [str(label) for label in means.index])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    margin = max(0.7, (6 - len(means)) / 2)
    axes.set_xlim(places.min() - margin, places.max() + margin)
    axes.set_ylim(0, 1.05 * base.max())
    axes.set_xlabel("message" if each else "hops")
    axes.set_ylabel(time_label("latency" if each else "mean latency", unit))
    axes.grid(False, axis="x")
    legend_below(figure, [(Patch(color=colour), label) for label, colour in PARTS.values()])
    caption = (
        "The model, plus the head's wait at the source, its waits at later routers, and the tail "
        "falling behind."
    )
    return Chart("breakdown", "Where the time goes", caption, figure)


def _bin_edges(values: np.ndarray) -> np.ndarray:
    """Each bin holds equally many of the values that can occur, or the bars would form a comb."""
    distinct = np.unique(values)
    grain = np.diff(distinct).min()
    width = grain * np.ceil((distinct[-1] - distinct[0]) / grain / _BINS)
    return np.arange(distinct[0] - grain / 2, distinct[-1] + width, width)


def _distribution(messages: pd.DataFrame, unit: str) -> Chart:
    figure = blank_figure(3.0)
    left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    latency = messages["latency"].to_numpy()
    counts, edges = np.histogram(latency, _bin_edges(latency))
    bars = left.stairs(counts, edges, fill=True, color=COLOURS[0])
    left.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    left.set_ylabel("messages")

    lines = []
    floor = 0.5 / len(messages)
    for column, colour, dashes in (("latency", COLOURS[0], "-"), ("model", GREY, "--")):
        values, repeats = np.unique(messages[column], return_counts=True)
        at_least = np.cumsum(repeats[::-1])[::-1] / len(messages)
        # The last step drops to the floor, so that even a single value shows.
        steps = np.append(values, values[-1]), np.append(at_least, floor)
        lines += right.step(*steps, where="pre", color=colour, linestyle=dashes)
    right.set_yscale("log")
    right.set_ylim(bottom=floor)
    label_log_axis(right.yaxis)
    right.set_ylabel(wrapped("share that took at least this long", letters(40)))
    for axes in (left, right):
        axes.set_xlabel(time_label("latency", unit))
    legend_below(figure, [(bars, "measured"), (lines[1], "model")])
    caption = f"Latencies run from {number(latency.min())} to {number(latency.max())}."
    return Chart(
        "distribution", "Latency distribution", caption + " The tail is on the right.", figure
    )


def _energy(result: Result) -> Chart:
    energy = result["energy"]
    parts = {name: energy[name] for name in ("buffers", "crossbars", "allocators")}
    classes = energy["link_classes"]
    parts |= {f"{name} links" if len(classes) > 1 else "links": classes[name] for name in classes}
    parts |= {name: energy[name] for name in ("clock", "leakage")}
    figure, axes = new_figure(1.0 + 0.3 * len(parts))
    per_bit = np.array(list(parts.values())) * energy["per_bit"] / energy["total"]
    colours = [COLOURS[0]] * (len(parts) - 2) + [GREY] * 2
    bars = axes.barh([short(name, 24) for name in parts], per_bit, color=colours)
    axes.bar_label(bars, [f"{part / energy['total']:.0%}" for part in parts.values()], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.grid(False, axis="y")
    axes.set_xlabel("energy per bit (pJ)")
    caption = (
        f"{number(energy['per_bit'])} pJ for each bit delivered, by the table "
        f"{result['config.energy.type']}. The grey parts are spent with or without traffic."
    )
    return Chart("energy", "Where the energy goes", caption, figure)


def _state_status(chart: Chart, status: str) -> None:
    """On the figure itself, since a paper prints it without its caption."""
    note = f"{status} run" + (": delivered messages only" if chart.name in _OF_MESSAGES else "")
    chart.figure.suptitle(wrapped(note, letters(90)), fontsize="medium")
    chart.figure.set_figheight(chart.figure.get_figheight() + 0.2)


def run_charts(
    result: Result,
    message: int | None = None,
    *,
    xlim: Limits = NO_LIMITS,
    ylim: Limits = NO_LIMITS,
    width: float = WIDTH,
) -> list[Chart]:
    """The figures that fit a run with its tables. The space-time diagram follows `message`.

    `xlim` applies to those that have time on the horizontal axis, and `ylim` to those that have
    latency on the vertical one. `width` is in inches.
    """
    charts = []
    messages, unit = result.messages, result["time_unit"]
    probed = {name for name, table in result.probe_tables.items() if not table.empty}
    with paper_style(width):
        if result.timeline is not None:
            charts.append(timeline_chart(result))
        if result.flits is not None:
            charts.append(space_time_chart(result, message))
        elif message is not None:
            raise InputError("--message needs the flits, which only small runs save")
        if "series" in probed:
            charts.append(series_chart(result))
        if xlim != NO_LIMITS and not charts:
            raise InputError("--xlim is for a run's figures over time, and this run has none")
        for chart in charts:
            set_limits(chart.figure.axes[0], xlim)
        if messages is not None and not messages.empty:
            charts += [_against_model(messages, unit), _breakdown(messages, unit)]
            if messages["latency"].nunique() > 1:
                charts.append(_distribution(messages, unit))
        if result.links is not None and not result.links.empty:
            charts.append(link_chart(result))
        if "occupancy" in probed:
            charts.append(occupancy_chart(result))
        if (result.summary.get("energy") or {}).get("per_bit"):
            charts.append(_energy(result))
        latencies = [
            c.figure.axes[_LATENCY_AXES[c.name]] for c in charts if c.name in _LATENCY_AXES
        ]
        if ylim != NO_LIMITS and not latencies:
            raise InputError(
                "--ylim is for a run's figures of latency, and this run measured no message"
            )
        for axes in latencies:
            set_limits(axes, ylim=ylim)
        if result.status != "completed":
            for chart in charts:
                _state_status(chart, result.status)
    return charts
