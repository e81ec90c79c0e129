"""What virtual channels buy: the same 16 flits of buffer per link, split more ways.

With one queue, a blocked message idles every link that it holds. With several, others pass it.

Usage: python virtual_channels.py [OUT]
"""

import sys
from pathlib import Path

import flitsim

out = Path(sys.argv[1] if len(sys.argv) > 1 else "virtual_channels")
config = {
    "topology": {"type": "mesh", "dims": [6, 6]},
    "traffic": {"type": "uniform", "size": 16},
    "run": {"warmup": 2000, "measure": 10000},
    "cases": {
        f"{vcs} x {16 // vcs} flits": {"router": {"vcs": vcs, "buffer": 16 // vcs}}
        for vcs in (1, 2, 4, 8)
    },
    "sweep": {"traffic.load": [0.1, 0.2, 0.3, 0.35, 0.4, 0.44, 0.48, 0.52, 0.6]},
}

results = flitsim.sweep(config, out=out)
print("The most load accepted:")
print(results.groupby("case")["load.accepted"].max().round(3).to_string())
flitsim.command("plot", out)
print(f"The figures are in {out}/")
