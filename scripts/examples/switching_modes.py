"""The three switching modes against message size and distance.

Store-and-forward pays for the whole message at every hop, so its latency grows with the product
of the two. Cut-through and wormhole pay for it once, and on an idle network they are equal.

Usage: python switching_modes.py [OUT]
"""

import sys
from pathlib import Path

import flitsim

out = Path(sys.argv[1] if len(sys.argv) > 1 else "switching_modes")
modes = ["store_and_forward", "cut_through", "wormhole"]
line = {
    "topology": {"type": "line", "nodes": 17},
    "timing": {"ts": 100, "th": 3, "tw": 2},
    "traffic": {"type": "messages", "list": [{"src": 0, "dst": 8, "size": 64}]},
}
axes = {
    "size": ("traffic.list.0.size", [4, 16, 64, 256, 1024]),
    "distance": ("traffic.list.0.dst", [1, 2, 4, 8, 12, 16]),
}

for name, (key, values) in axes.items():
    results = flitsim.sweep(line | {"sweep": {"switching": modes, key: values}}, out=out / name)
    table = results.pivot(index=key, columns="switching", values="latency.mean")
    print(table.rename_axis(name)[modes], end="\n\n")
    flitsim.command("plot", out / name, "--format", "png")
print(f"The figures are in {out}/")
