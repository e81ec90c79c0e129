"""Places a network's vertices as textbooks do, for drawings, heat maps and animations.

A point is a complex number, x + yi, and neighbouring routers are about 1 apart.
"""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

# NetworkX takes as long to import as a figure to draw, and most layouts do without it.
if TYPE_CHECKING:
    import networkx as nx

_CIRCULAR = ("ring", "chordal_ring", "complete", "pm2i", "shuffle_exchange", "bus")
# The places that these have for the lengths of their wires are not the clearest to draw.
_REARRANGED = ("torus", "mesh", "hyperx", "hex", "hypercube", "dragonfly", "slim_fly", "clusters")
# From here on NetworkX's spring layout needs SciPy, and its pictures are hairballs.
_MOST_SPRUNG = 499
_LAYER_GAP = 2.0
_SAMPLE = 128


@dataclass(frozen=True, eq=False)
class Network:
    """What a layout is made from."""

    topology: dict[str, Any]
    """The config's settings, with their defaults."""
    nodes: int
    vertices: int
    links: pd.DataFrame
    """A row for each channel: `from`, `to`, `class`, and perhaps `medium`."""

    def graph(self, without: tuple[str, ...] = ()) -> "nx.Graph[int]":
        """Two-way, and without the links of those classes."""
        import networkx as nx

        kept = self.links[~self.links["class"].isin(without)]
        graph: nx.Graph[int] = nx.empty_graph(self.vertices)
        graph.add_edges_from(zip(kept["from"].tolist(), kept["to"].tolist(), strict=True))
        return graph

    def renumbered(self, topology: dict[str, Any], nodes: int, numbers: np.ndarray) -> "Network":
        """Vertices with one number become one, and those with a negative number are left out."""
        links = self.links.assign(**{end: numbers[self.links[end]] for end in ("from", "to")})
        kept = (links["from"] >= 0) & (links["to"] >= 0) & (links["from"] != links["to"])
        return Network(topology, nodes, int(numbers.max()) + 1, links[kept])


@dataclass(frozen=True, eq=False)
class Layout:
    positions: np.ndarray
    """By vertex."""
    style: str = "graph"
    """How links are drawn: graph, circle, straight, stages, crossbar or bus."""
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, complex))
    """By vertex: half its width, and half its height."""
    away: np.ndarray | None = None
    """By vertex: a direction in which it has no links, if there is one."""
    exits: np.ndarray | None = None
    """Where traffic flows one way: the nodes again, as destinations."""
    torus: tuple[np.ndarray, np.ndarray] | None = None
    """Each vertex's coordinates, and the step of each dimension."""
    groups: list[np.ndarray] = field(default_factory=list)
    """The vertices of each group, cluster or server."""
    interposer: np.ndarray | None = None
    """Whether each vertex is on an interposer, which is drawn below the chiplets that cover it."""

    @property
    def targets(self) -> np.ndarray:
        """Where the channels into each vertex end."""
        if self.exits is None:
            return self.positions
        return np.concatenate([self.exits, self.positions[len(self.exits) :]])

    @property
    def radius(self) -> float:
        """That of a typical router."""
        return float(min(self.sizes[-1].real, self.sizes[-1].imag, 0.5))

    def outlines(self) -> list[np.ndarray]:
        """A rounded polygon around each group."""
        turns = np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
        margin = 0.6 * self.radius
        polygons = []
        for group in self.groups:
            sizes = self.sizes[group, None]
            straight = (sizes.real - sizes.imag) * np.sign(turns.real)
            rim = straight + (1.2 * sizes.imag + margin) * turns
            points = (self.positions[group, None] + rim).ravel()
            polygons.append(points[(points[:, None] / turns).real.argmax(axis=0)])
        return polygons


def spacing(some: np.ndarray, others: np.ndarray) -> float:
    """The least distance from one of some points to any other, ignoring a few close pairs."""
    sample = some[:: max(1, len(some) // _SAMPLE) | 1]
    gaps = np.abs(sample[:, None] - others)
    nearest = np.where(gaps > 1e-9, gaps, np.inf).min(axis=1, initial=np.inf)
    finite = nearest[np.isfinite(nearest)]
    return float(max(finite.min(), 0.5 * np.median(finite))) if len(finite) else 1.0


def _grid(extents: list[int], wraps: bool) -> Layout:
    """The first two dimensions make a plane, and each further one repeats it at a slant."""
    count = math.prod(extents)
    coordinates = np.stack(np.unravel_index(np.arange(count), extents, order="F"), axis=1)
    steps = [1, 1j][: len(extents)]
    for dimension in range(2, len(extents)):
        span = sum(step * (extent - 1) for step, extent in zip(steps, extents, strict=False))
        if dimension == 2:
            steps.append((0.9 + 0.68j) / extents[2])
        else:
            steps.append(
                span.real + 0.9 + 0.17j if dimension % 2 else 0.22 + 1j * (span.imag + 0.9)
            )
    along = np.array(steps, complex)
    away = np.full(count, -1j) if len(extents) == 1 else None
    # Past four dimensions, curves that avoid every vertex would hide the pattern.
    style = "straight" if len(extents) > 4 else "graph"
    return Layout(
        coordinates @ along, style, away=away, torus=(coordinates, along) if wraps else None
    )


def _circle(count: int, places: np.ndarray | None = None) -> Layout:
    """Clockwise from the top. The vertices take the given ones of `count` places, or else all."""
    away = 1j * np.exp(-2j * np.pi * (np.arange(count) if places is None else places) / count)
    return Layout(max(0.8, count / (2 * math.pi)) * away, "circle", away=away)


def _star(count: int) -> Layout:
    return Layout(np.append(0, max(1, 8 / count) ** 0.5 * _circle(count - 1).positions))


def _components(network: Network) -> list[np.ndarray]:
    import networkx as nx

    parts = nx.connected_components(network.graph(without=("global", "interposer")))
    return sorted((np.array(sorted(part)) for part in parts), key=lambda part: int(part[0]))


def _dragonfly(routers: int, size: int) -> Layout:
    """Each group is an arc of one circle."""
    places = np.arange(routers) + np.arange(routers) // size - (size - 1) / 2
    groups = list(np.arange(routers).reshape(-1, size))
    return replace(_circle(routers + len(groups), places), groups=groups)


def _slim_fly(q: int) -> Layout:
    """Each column is a ring. One side's rings are above the other's, as pictures of the
    Hoffman-Singleton graph have them."""
    ring = _circle(q).positions
    side, column, row = np.unravel_index(np.arange(2 * q * q), (2, q, q))
    pitch = 2 * abs(ring[0]) + 1.5
    centres = pitch * (column - 1j * side * max(2, 0.45 * q))
    groups = list(np.arange(2 * q * q).reshape(-1, q))
    return Layout(centres + ring[row], "straight", away=ring[row] / abs(ring[0]), groups=groups)


def _levels(graph: "nx.Graph[int]", roots: list[int]) -> list[np.ndarray]:
    """The vertices by distance. One that failures have cut off joins the vertex before it."""
    import networkx as nx

    depths = np.full(len(graph), np.nan)
    for depth, level in enumerate(nx.bfs_layers(graph, roots)):
        depths[level] = depth
    filled = pd.Series(depths).ffill().to_numpy()
    return [np.flatnonzero(filled == depth) for depth in np.unique(filled)]


def _rows(levels: list[np.ndarray], count: int) -> Layout:
    """The first level is at the bottom, and all are equally wide."""
    width = max(map(len, levels))
    rise = max(1.8, min(0.22, 0.55 / max(1, len(levels) - 1)) * width)
    positions = np.zeros(count, complex)
    for height, level in enumerate(levels):
        positions[level] = (np.arange(len(level)) + 0.5) * width / len(level) + 1j * rise * height
    return Layout(positions, away=np.full(count, -1j))


def _switch_tree(network: Network) -> Layout:
    """Nodes are at the bottom. The switch inside a server is below its GPUs."""
    inside = network.links[network.links["class"] == "scale_up"]
    inside = inside[inside["from"] < network.nodes]
    graph = network.graph()
    graph.remove_edges_from(zip(inside["from"], inside["to"], strict=True))
    levels = [
        np.setdiff1d(level, inside["to"]) for level in _levels(graph, list(range(network.nodes)))
    ]
    if network.topology["type"] == "graph":
        levels[0] = np.array(sorted(levels[0], key=lambda node: min(graph[node], default=0)))
    positions = _rows([level for level in levels if len(level)], network.vertices).positions
    sizes = np.full(network.vertices, 0.33 + 0.33j)
    for level in levels[1:]:
        room = max(map(len, levels)) / max(1, len(level))
        height = min(0.4 * room, max(0.28, network.nodes / 70))
        sizes[level] = min(0.42 * room, 2.2 * height) + 1j * height
    groups = []
    for switch, own in inside.groupby("to")["from"]:
        gpus = own.to_numpy()
        positions[gpus] = positions[gpus].mean() + 0.86 * (positions[gpus] - positions[gpus].mean())
        groups.append(np.append(gpus, int(str(switch))))
        positions[groups[-1][-1]] = positions[gpus].mean() - 1.5j
        sizes[groups[-1][-1]] = 0.36 * len(gpus) + 0.3j
    return Layout(positions, "straight", sizes, np.full(network.vertices, -1j), groups=groups)


def _stages(network: Network) -> Layout:
    """From left to right, with node 0 at the top."""
    links = network.links[network.links["to"] >= network.nodes]
    levels = _levels(replace(network, links=links).graph(), list(range(network.nodes)))
    ends = [network.links[end].value_counts() for end in ("from", "to")]
    ports = pd.concat(ends, axis=1).max(axis=1).reindex(range(network.vertices), fill_value=1)
    height = max(ports.iloc[level].sum() for level in levels)
    pitch = max(3.2, 1.15 * height / len(levels))
    positions = np.zeros(network.vertices, complex)
    sizes = np.full(network.vertices, 0.36 + 0.36j)
    for column, level in enumerate(levels):
        room = height / len(level)
        positions[level] = pitch * column - 1j * room * (np.arange(len(level)) + 0.5)
        if column > 0:
            sizes[level] = 0.15 * pitch + 1j * (min(room, ports.iloc[level].max()) / 2 - 0.2)
    exits = positions[: network.nodes] + pitch * (len(levels) - 0.35)
    return Layout(positions, "stages", sizes, np.full(network.vertices, -1 + 0j), exits=exits)


def _crossbar(network: Network) -> Layout:
    """Inputs are on the left and outputs below. Unless it has `inputs`, each node is both."""
    inputs = int(float(network.topology.get("inputs", 0)))
    rows, columns = inputs or network.nodes, network.nodes - inputs
    left = -1.2 - 1j * np.arange(1, rows + 1)
    below = np.arange(1, columns + 1) - 1j * (rows + 2.2)
    if inputs:
        left = below = np.append(left, below)
    positions = np.append(left, complex(columns + 1, -rows - 1) / 2)
    sizes = np.append(np.full(network.nodes, 0.36 + 0.36j), complex(columns, rows) / 2)
    return Layout(positions, "crossbar", sizes, np.where(positions.real < 0, -1, -1j), below)


def _with_terminals(network: Network) -> Layout:
    """The routers as a direct network, each with its nodes fanned out beside it."""
    routers = network.vertices - network.nodes
    numbers = np.arange(network.vertices) - network.nodes
    base = _place(network.renumbered(network.topology, routers, numbers))
    each = network.nodes // routers
    router, place = np.divmod(np.arange(network.nodes), each)
    reach = spacing(base.positions, base.positions)
    if base.away is None:
        fans = 0.4 * np.exp(2j * np.pi * (0.125 + place / each))
    else:
        angles = (place - (each - 1) / 2) * min(0.55, 1.3 / each)
        fans = 0.75 * base.away[router] * np.exp(-1j * angles)
    torus = base.torus and (np.concatenate([base.torus[0][router], base.torus[0]]), base.torus[1])
    return Layout(
        np.concatenate([base.positions[router] + reach * fans, base.positions]),
        "graph" if base.style == "bus" else base.style,
        away=np.concatenate([fans / abs(fans), np.ones(routers)]),
        torus=torus,
        groups=[group + network.nodes for group in base.groups],
    )


def _clusters(network: Network) -> Layout | None:
    """A copy of the inner layout at each node of the outer one. None if failures hide them."""
    parts = _components(network)
    clusters = [part for part in parts if part[0] < network.nodes]
    if len({len(cluster) for cluster in clusters}) > 1 or not network.topology.get("outer"):
        return None
    inside, owners = np.full(network.vertices, -1), np.zeros(network.vertices, int)
    inside[clusters[0]] = np.arange(len(clusters[0]))
    for number, part in enumerate(parts):
        owners[part] = number
    nodes = network.nodes // len(clusters)
    inner, outer = (
        _place(network.renumbered(network.topology[level], count, numbers), nested=True).positions
        for level, count, numbers in (("inner", nodes, inside), ("outer", len(clusters), owners))
    )
    inner = inner - complex(*(np.ptp(axis) / 2 + axis.min() for axis in (inner.real, inner.imag)))
    pitch = max(np.ptp(inner.real), np.ptp(inner.imag)) + 1.6
    positions = outer[owners] * pitch / spacing(outer, outer)
    for cluster in clusters:
        positions[cluster] += inner
    return Layout(positions, groups=clusters)


def _chiplets(network: Network, positions: np.ndarray) -> Layout:
    """Moves the interposer out from under the chiplets."""
    links = network.links[network.links["class"] == "interposer"]
    lower = np.isin(np.arange(network.vertices), links[["from", "to"]])
    groups = [part for part in _components(network) if part[0] < network.nodes]
    if not lower.any():
        return Layout(positions, groups=groups)
    drop = positions[lower].imag.max() - positions[~lower].imag.min() + _LAYER_GAP
    return Layout(positions - 1j * drop * lower, groups=groups, interposer=lower)


def _is_layered(network: Network) -> bool:
    """Whether it has several levels of switches, and links only from one level to the next."""
    levels = _levels(network.graph(), list(range(network.nodes)))
    depths = np.zeros(network.vertices, int)
    for depth, level in enumerate(levels):
        depths[level] = depth
    ends = depths[network.links[["from", "to"]]]
    return len(levels) > 2 and bool((ends[:, 0] != ends[:, 1]).all())


def _any_graph(network: Network) -> Layout:
    if network.vertices > network.nodes and _is_layered(network):
        return _switch_tree(network)
    if network.vertices > _MOST_SPRUNG:
        return _circle(network.vertices)
    import networkx as nx

    sprung = nx.spring_layout(network.graph(), iterations=300, seed=1)
    places = np.array([complex(*sprung[vertex]) for vertex in range(network.vertices)])
    return Layout(places * math.sqrt(network.vertices))


def _direct(network: Network) -> Layout:
    topology, count = network.topology, network.vertices
    kind = topology["type"]
    extents = {
        "line": [count],
        "hypercube": [2] * (count.bit_length() - 1),
    }.get(kind, [int(float(extent)) for extent in np.atleast_1d(topology.get("dims", []))])
    extents = [extent for extent in extents if extent > 1]
    is_grid = bool(extents) and math.prod(extents) == count
    if is_grid and (len(extents) > 1 or kind not in ("torus", "hyperx")):
        return _grid(extents, wraps=kind == "torus")
    if kind == "bus" and "medium" in network.links:
        return Layout(np.arange(count) + 0j, "bus", away=np.full(count, 1j))
    if kind == "shuffle_exchange" and count <= 16 and not topology.get("recirculating"):
        return _grid([count], wraps=False)
    if is_grid or kind in _CIRCULAR:
        return _circle(count)
    if kind == "star" and count > 1:
        return _star(count)
    if kind == "tree":
        return _rows(_levels(network.graph(), [0])[::-1], count)
    if kind == "slim_fly":
        return _slim_fly(math.isqrt(count // 2))
    if kind.endswith("dragonfly"):
        return _dragonfly(count, int(topology["a"]) if "a" in topology else 2 * int(topology["k"]))
    return _any_graph(network)


def _has_terminals(network: Network) -> bool:
    """Whether it is a direct network whose vertices have become switches."""
    topology, switches = network.topology, network.vertices - network.nodes
    each = int(float(topology.get("concentration", 1)))
    asked = each > 1 or topology.get("terminals") is True
    is_dragonfly = topology["type"].endswith("dragonfly")
    return switches > 0 and (is_dragonfly or (asked and switches * each == network.nodes))


def _place(network: Network, nested: bool = False) -> Layout:
    """The family's layout. One that is `nested` in another shows each node only once."""
    topology, links = network.topology, network.links
    kind = topology["type"]
    if _has_terminals(network):
        return _with_terminals(network)
    if kind == "clusters":
        return _clusters(network) or _any_graph(network)
    if network.vertices == network.nodes:
        return _direct(network)
    if kind == "crossbar":
        return (
            Layout(np.roll(_star(network.vertices).positions, -1)) if nested else _crossbar(network)
        )
    if kind in ("graph", "booksim_anynet", "booksim_flatfly"):
        return _any_graph(network)
    pairs = pd.MultiIndex.from_frame(links[["from", "to"]])
    one_way = not pairs.isin(pairs.swaplevel()).all()
    return _stages(network) if one_way and not nested else _switch_tree(network)


def lay_out(network: Network, vertices: pd.DataFrame | None = None) -> Layout:
    """The layout of the network's family, or else the `x` and `y` of its `vertices`."""
    kind = network.topology["type"]
    own = None
    if vertices is not None and "x" in vertices and vertices["x"].notna().all():
        own = vertices["x"].to_numpy(float) + 1j * vertices["y"].to_numpy(float)
    if own is not None and network.topology.get("interposer"):
        layout = _chiplets(network, own)
    elif own is not None and (own != own[0]).any() and kind not in _REARRANGED:
        layout = Layout(own)
    else:
        layout = _place(network)
    if len(layout.sizes):
        return layout
    positions, nodes = layout.positions, network.nodes
    if nodes == network.vertices:
        radii = np.full(nodes, min(0.25 * spacing(positions, positions), 0.2))
    else:
        node = min(0.42 * spacing(positions[:nodes], positions), 0.24)
        switch = min(
            0.3 * spacing(positions[nodes:], positions[nodes:]),
            0.4 * spacing(positions[nodes:], positions),
            0.24,
        )
        radii = np.repeat([min(node, 0.8 * switch), switch], [nodes, network.vertices - nodes])
    return replace(layout, sizes=radii * (1 + 1j))
