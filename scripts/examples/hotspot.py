"""Tree saturation: a little traffic to one node slows everybody.

When a share h of all messages goes to one of p nodes, that node's port is full by a load of about
1 / (1 + h (p - 1)). Full buffers then spread back from it, and hold up messages bound elsewhere.

Usage: python hotspot.py [OUT]
"""

import sys
from pathlib import Path

import flitsim

out = Path(sys.argv[1] if len(sys.argv) > 1 else "hotspot")
nodes, hot = 64, 27
config = {
    "topology": {"type": "mesh", "dims": [8, 8]},
    "traffic": {"type": "hotspot", "nodes": [hot], "load": 0.15, "size": 4},
    "run": {"warmup": 1000, "measure": 4000},
}

print("fraction  limit  accepted  latency of the other messages")
for fraction in (0, 0.04, 0.08, 0.12, 0.16):
    result = flitsim.run(config, {"traffic.fraction": fraction}, out=out)
    others = result.messages[result.messages["dst"] != hot]
    latency = f"{others['latency'].mean():.1f}" if result.status == "completed" else result.status
    limit = 1 / (1 + fraction * (nodes - 1))
    print(f"{fraction:8.2f}  {limit:5.3f}  {result['load.accepted']:8.3f}  {latency}")
flitsim.command("plot", out, "--format", "png")
print(f"The figures of the last run are in {out}/")
