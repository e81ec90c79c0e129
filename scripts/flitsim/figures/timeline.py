"""What each node did when, in a program or a collective."""

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from ..runs import Result
from .style import COLOURS, Chart, legend_below, new_figure, short, time_label

_ACTIVITIES = {"computing": COLOURS[0], "sending": COLOURS[1], "waiting": "#CCCCCC"}
_MOST_NODES = 256
_MOST_TICKS = 16
_MOST_SPANS = 4000
_COLUMNS = 1200


def _blend(spans: pd.DataFrame, rows: int, end: float) -> np.ndarray:
    """An image whose pixels mix the colours of what happened in their time."""
    edges = np.linspace(0, end, _COLUMNS + 1)
    image = np.ones((rows, _COLUMNS, 3))
    for (_, activity), part in spans.groupby(["row", "activity"]):
        times = np.concatenate([part["start"], part["end"]])
        order = np.argsort(times, kind="stable")
        under_way = np.cumsum(np.repeat([1, -1], len(part))[order])[:-1] > 0
        so_far = np.concatenate([[0], np.cumsum(np.diff(times[order]) * under_way)])
        share = np.diff(np.interp(edges, times[order], so_far)) / edges[1]
        row = part["row"].iloc[0]
        image[row] -= np.outer(share, 1 - np.array(to_rgb(_ACTIVITIES[str(activity)])))
    return image.clip(0, 1)


def timeline_chart(result: Result) -> Chart:
    timeline = result.timeline
    if timeline is None:
        raise ValueError("the result has no timeline")
    everyone = np.unique(timeline["node"])
    nodes = everyone[:: -(-len(everyone) // _MOST_NODES)]
    spans = timeline[timeline["node"].isin(nodes)]
    spans = spans.assign(row=np.searchsorted(nodes, spans["node"]))
    end = float(timeline["end"].max())

    figure, axes = new_figure(min(5.0, 1.3 + 0.2 * len(nodes)))
    caption = "A node sends from the start of ts until its last word has left. White is finished."
    if len(spans) > _MOST_SPANS:
        extent = (0, end, len(nodes) - 0.5, -0.5)
        axes.imshow(
            _blend(spans, len(nodes), end), aspect="auto", extent=extent, interpolation="none"
        )
        caption += " Spans too short to see are blended."
    else:
        start, stop, row = spans[["start", "end", "row"]].to_numpy(float).T
        times = np.stack([start, stop, stop, start], axis=1)
        heights = row[:, None] + np.array([-0.4, -0.4, 0.4, 0.4])
        colours = spans["activity"].map(_ACTIVITIES).to_list()
        corners = list(np.stack([times, heights], axis=2))
        axes.add_collection(
            PolyCollection(corners, facecolors=colours, linewidths=0, antialiased=False)
        )
    if len(nodes) < len(everyone):
        caption += f" These are {len(nodes)} of the {len(everyone):,} nodes, evenly spaced."
    every = -(-len(nodes) // _MOST_TICKS)
    labels = [short(result.vertex_label(node), 24) for node in nodes[::every]]
    axes.set_yticks(range(0, len(nodes), every), labels)
    axes.set(xlim=(0, end), ylim=(len(nodes) - 0.5, -0.5), ylabel="node")
    axes.set_xlabel(time_label("time", result["time_unit"]))
    axes.grid(False)
    legend_below(figure, [(Patch(color=colour), name) for name, colour in _ACTIVITIES.items()])
    return Chart("timeline", "What each node does", caption, figure)
