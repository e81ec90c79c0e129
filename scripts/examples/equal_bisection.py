"""Mesh, torus and hypercube with the same number of wires across the middle.

The more links a network has in its bisection, the narrower each must be. The hypercube's paths are
the shortest, but its narrow links take so long over a message that the flat networks win.
A node injects at the speed of one of its links.

Usage: python equal_bisection.py [OUT]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import flitsim
from flitsim.figures import paper_style

out = Path(sys.argv[1] if len(sys.argv) > 1 else "equal_bisection")
topologies = {
    "8x8 mesh": {"type": "mesh", "dims": [8, 8]},
    "8x8 torus": {"type": "torus", "dims": [8, 8]},
    "6-cube": {"type": "hypercube", "dimension": 6},
}
widths = {
    name: flitsim.command("topology", {"topology": topology})["bisection"]["width"]
    for name, topology in topologies.items()
}
tw = {name: width / min(widths.values()) for name, width in widths.items()}
config = {
    "traffic": {"type": "uniform", "size": 16},
    "router": {"vcs": 4},
    "run": {"warmup": 2000, "measure": 6000, "limit": 12000},
    "cases": {name: {"topology": topologies[name], "timing.tw": tw[name]} for name in topologies},
    "sweep": {"traffic.load": [0.05, 0.15, 0.25, 0.32, 0.4, 0.5, 0.6, 0.8]},
}

results = flitsim.sweep(config, out=out)
# A load is a share of the node's own link, so the networks are compared in words per cycle.
with paper_style():
    figure = Figure()
    axes = figure.add_subplot(xlabel="words per node per cycle", ylabel="mean latency (cycles)")
    for name, curve in results.groupby("case", sort=False):
        words = curve["throughput.accepted"]
        axes.errorbar(words, curve["latency.mean"], curve["latency.ci95"], fmt="o-", label=name)
        print(
            f"{name}: bisection {widths[name]} links, latency {curve['latency.mean'].min():.1f} "
            f"at light load, at most {words.max():.3f} words per node per cycle"
        )
    axes.set_ylim(0, 300)
    axes.legend()
    figure.savefig(out / "equal-bisection.png")
print(f"The figure is in {out}/")
