"""`flitsim animate`: one page that holds a recording, its layout and the script that plays it."""

import base64
import gzip
import html
import json
import math
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from .blocks import label_job
from .layout import spacing
from .scene import read_scene
from .style import short

MOST_BYTES = 4_900_000
"""A page with more leaves out its flits, then its messages, and then its schedules' steps."""
DETAILS = ("flits", "messages", "steps")
_SOURCES = Path(__file__).with_name("page")
# The columns that page/data.js adds up again.
_DIFFERENCES = {
    "messages": ["created"],
    "hops": ["start", "message"],
    "flits": ["start", "channel"],
}


def _flat(points: np.ndarray) -> list[float | None]:
    """Each x and y in turn, with y downwards, and null for a gap."""
    numbers = np.round(np.ascontiguousarray(points, complex).conj().view(float), 3)
    if np.isnan(points).any():
        numbers[np.isnan(points).repeat(2)] = np.nan
        return [None if math.isnan(number) else number for number in numbers.tolist()]
    flat: list[float | None] = numbers.tolist()
    return flat


def _differences(column: Any) -> list[int]:
    return [int(step) for step in np.diff(np.array(column, np.int64), prepend=0).tolist()]


def _network(described: dict[str, Any], labels: str) -> dict[str, Any]:
    scene = read_scene(described, "names" if labels == "none" else labels, loops=False)
    layout, wires, nodes = scene.layout, scene.wires, scene.network.nodes
    low, high = scene.bounds()
    # Smaller vertices leave their links more room for flits.
    shrink = 0.8 if layout.exits is None and nodes <= 32 else 1
    away = np.full(nodes, np.exp(-0.25j * np.pi)) if layout.away is None else layout.away[:nodes]
    links = described["links"]
    return {
        "nodes": nodes,
        "style": layout.style,
        "bounds": [low.real, -high.imag, high.real, -low.imag],
        "radius": layout.radius * shrink,
        "spacing": spacing(layout.positions[:nodes], layout.positions),
        "labels": [short(label, 40) for label in scene.labels],
        "shown": labels != "none",
        "dead": described["vertices"]["dead"],
        "places": _flat(layout.positions),
        "sizes": _flat(layout.sizes.conj() * shrink),
        "exits": None if layout.exits is None else _flat(layout.exits),
        "away": _flat(away),
        "from": _differences(links["from"]),
        "to": _differences(links["to"]),
        "medium": links["medium"],
        "failed": links["failed"],
        "twoWay": wires.two_way.astype(int).tolist(),
        "lines": [_flat(line) for line in wires.lines],
        "rules": [_flat(line) for line in wires.rules],
        "outlines": [_flat(line) for line in layout.outlines()],
    }


def _played(job: dict[str, Any], recorded: dict[str, Any]) -> dict[str, Any]:
    """The job, up to the first step of which a message did not arrive."""
    steps = job["steps"]
    for place, step in enumerate(steps or []):
        if step["end"] is None and recorded["messages"] is None:
            # It may have arrived after the last message that was recorded.
            return job | {"start": None, "steps": None}
        if step["end"] is None:
            return job | {"steps": [*steps[:place], step | {"changes": [], "unfinished": True}]}
    return job


def _has(run: dict[str, Any], detail: str) -> bool:
    if detail == "steps":
        return all(job["steps"] is not None for job in run["jobs"])
    return run[detail] is not None


def _without(run: dict[str, Any], detail: str) -> dict[str, Any]:
    if detail == "steps":
        return run | {"jobs": [job | {"start": None, "steps": None} for job in run["jobs"]]}
    return run | dict.fromkeys(["flits"] if detail == "flits" else ["messages", "hops"])


def _run(recorded: dict[str, Any], title: str, labels: str) -> dict[str, Any]:
    run: dict[str, Any] = recorded | {
        "title": title,
        "network": _network(recorded["network"], labels),
        "jobs": [_played(label_job(job), recorded) for job in recorded["jobs"]],
    }
    for name, columns in _DIFFERENCES.items():
        if table := run[name]:
            run[name] = table | {column: _differences(table[column]) for column in columns}
    return run


def _page(title: str, runs: list[dict[str, Any]]) -> bytes:
    modules = {
        source.name: "data:text/javascript;base64," + base64.b64encode(source.read_bytes()).decode()
        for source in sorted(_SOURCES.glob("*.js"))
    }
    data = gzip.compress(json.dumps(runs, separators=(",", ":")).encode(), 5, mtime=0)
    page = Template((_SOURCES / "page.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        style=(_SOURCES / "page.css").read_text("utf-8"),
        modules=json.dumps({"imports": modules}),
        data=base64.b64encode(data).decode(),
    )
    return page.encode(errors="replace")


def animation(scene: dict[str, Any]) -> tuple[bytes, list[dict[str, Any]]]:
    """The page, and for each run how it ended and what the page holds of it."""
    labels = scene["labels"]
    runs = [_run(*each, labels) for each in zip(scene["runs"], scene["titles"], strict=True)]
    names = dict.fromkeys(run["network"]["description"] for run in scene["runs"])
    title = short(" and ".join(names), 200)
    page = _page(title, runs)
    for detail in DETAILS:
        if len(page) > MOST_BYTES and (fewer := [_without(run, detail) for run in runs]) != runs:
            runs, page = fewer, _page(title, fewer)
    return page, [
        {"title": run["title"], "status": run["status"]}
        | {detail: _has(run, detail) for detail in DETAILS}
        for run in runs
    ]
