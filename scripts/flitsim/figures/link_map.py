"""Link utilisation, drawn on the topology."""

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import FuncFormatter, PercentFormatter

from ..runs import Result
from .layout import Layout, lay_out
from .style import COLOURS, Chart, new_figure, short

_MOST_DRAWN = 70_000
_MOST_VECTOR_LINES = 3000
_MOST_NUMBERED = 100
_LONGEST_LABEL = 14
_HEAT = LinearSegmentedColormap.from_list(
    "heat", ["#E4E4E4", *mpl.colormaps["inferno_r"](np.linspace(0.08, 0.9, 9))]
)


def _segments(links: pd.DataFrame, layout: Layout) -> np.ndarray:
    """A link's two directions each take the half next to the vertex that they leave."""
    start, end = layout.positions[links["from"]], layout.targets[links["to"]]
    pairs = pd.MultiIndex.from_frame(links[["from", "to"]])
    two_way = pairs.isin(pairs.swaplevel()) & (layout.exits is None)
    way = (end - start) * np.where(two_way, 0.5, 1.0)[:, None]
    if layout.wraps:
        # A wrap-around link is longer than the others that point along the same line.
        length = np.linalg.norm(end - start, axis=1)
        slope = np.round(np.abs(end - start)[:, 0] / length, 6)
        shortest = pd.Series(length).groupby(slope).transform("min").to_numpy()
        wraps = (length > 1.5 * shortest)[:, None]
        way = np.where(wraps, (start - end) * (0.5 * shortest / length)[:, None], way)
    return np.stack([start, start + way], axis=1)


def _draw_vertices(axes: Axes, layout: Layout, positions: np.ndarray, result: Result) -> None:
    nodes = result["nodes"]
    widest = np.unique(positions[:, 1], return_counts=True)[1].max() if layout.stretches else 1
    gaps = np.linalg.norm(
        positions[:_MOST_NUMBERED, None] - positions[None, :_MOST_NUMBERED], axis=2
    )
    room = (
        1 / widest if layout.stretches else gaps[gaps > 0].min() / np.ptp(positions, axis=0).max()
    )
    numbered = len(positions) <= _MOST_NUMBERED and room > 0.04
    size = 130 if numbered else min(30.0, 2500 / len(positions))
    for part, marker in ((positions[:nodes], "o"), (positions[nodes:], "s")):
        axes.scatter(
            part[:, 0],
            part[:, 1],
            s=size,
            marker=marker,
            color="white",
            edgecolors="#444444",
            linewidths=0.5 if size > 5 else 0.15,
            zorder=3,
            rasterized=len(positions) > _MOST_VECTOR_LINES,
        )
    for vertex, (x, y) in enumerate(positions if numbered else []):
        label = short(result.vertex_label(vertex), _LONGEST_LABEL)
        # A name too long for the marker gets a frame of the marker's shape.
        shape = "round,pad=0.55,rounding_size=1" if vertex < nodes else "square,pad=0.55"
        frame = {"boxstyle": shape, "facecolor": "white", "edgecolor": "#444444", "linewidth": 0.5}
        text = axes.text(x, y, label, ha="center", va="center_baseline", fontsize=6, zorder=4)
        if len(label) > 2:
            text.set_bbox(frame)


def _ranked(links: pd.DataFrame) -> Chart:
    figure, axes = new_figure(3.2)
    shares = np.linspace(0, 1, 1001)
    axes.plot(shares, np.quantile(links["utilisation"], 1 - shares), color=COLOURS[0])
    axes.set(xlabel="channels, busiest first", ylabel="utilisation", xlim=(0, 1), ylim=(0, None))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    caption = f"The {len(links):,} channels are too many to draw on the topology."
    return Chart("links", "Link utilisation", caption, figure)


def link_chart(result: Result) -> Chart:
    if result.links is None:
        raise ValueError("the result has no tables")
    if len(result.links) > _MOST_DRAWN:
        return _ranked(result.links)
    # The busiest are drawn last, on top.
    links = result.links.sort_values("utilisation", kind="stable")
    layout = lay_out(links, result["nodes"], result["config.topology"])
    width, height = np.ptp(layout.positions, axis=0) + 1
    figure, axes = new_figure(4.0 if layout.stretches else np.clip(5.2 * height / width, 1.8, 5.2))
    scale = Normalize(0, links["utilisation"].max() or 1)
    axes.add_collection(
        LineCollection(
            list(_segments(links, layout)),
            colors=_HEAT(scale(links["utilisation"].to_numpy())),
            linewidths=np.clip(55 / np.sqrt(len(links)), 0.4, 4),
            capstyle="butt",
            rasterized=len(links) > _MOST_VECTOR_LINES,
        )
    )
    _draw_vertices(axes, layout, layout.positions, result)
    if layout.exits is not None:
        _draw_vertices(axes, layout, layout.exits, result)
    if not layout.stretches:
        axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    axes.margins(0.04)
    figure.colorbar(
        ScalarMappable(scale, _HEAT),
        ax=axes,
        label="utilisation",
        format=FuncFormatter(lambda share, _: f"{100 * share:.3g}%"),
        shrink=0.8,
    )
    source, target, busiest = (links[name].iloc[-1] for name in ("from", "to", "utilisation"))
    reading = "Each half of a two-way link shows the traffic that leaves the vertex next to it."
    if layout.exits is not None:
        reading = "Traffic flows upwards, so each node is drawn twice."
    caption = (
        f"{reading} Circles are nodes and squares are switches. The busiest channel is "
        f"{result.vertex_label(source)} → {result.vertex_label(target)}, at {busiest:.1%}."
    )
    return Chart("links", "Link utilisation", caption, figure)
