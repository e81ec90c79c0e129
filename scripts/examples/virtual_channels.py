"""What virtual channels buy: the same 32 flits of buffer per link, split more ways.

With one queue, a blocked message idles every link that it holds. With several, others pass it.
The first split gains the most, and queues that are too shallow give the gain back.

Usage: python virtual_channels.py [OUT]
"""

import sys
from pathlib import Path

import flitsim

out = Path(sys.argv[1] if len(sys.argv) > 1 else "virtual_channels")
config = {
    "topology": {"type": "omega", "nodes": 64},
    "traffic": {"type": "uniform", "size": 16},
    "run": {"warmup": 1000, "measure": 3000, "limit": 8000},
    "cases": {
        f"{vcs} x {32 // vcs} flits": {"router": {"vcs": vcs, "buffer": 32 // vcs}}
        for vcs in (1, 2, 4, 8)
    },
    "sweep": {"traffic.load": [0.1, 0.3, 0.4, 0.48, 0.55, 0.7]},
}

results = flitsim.sweep(config, out=out)
print("The most load accepted:")
print(results.groupby("case")["load.accepted"].max().round(3).to_string())
flitsim.command("plot", out, "--format", "png")
print(f"The figures are in {out}/")
