"""Where the switching modes differ: one message's flits along a path that another message holds.

Store-and-forward gathers the packet at every router. Cut-through streams it, and gathers it only
where it is blocked. Wormhole leaves it strung out along the path, holding every link behind it.

Usage: python space_time.py [OUT]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch

import flitsim
from flitsim.figures import draw_space_time, paper_style

out = Path(sys.argv[1] if len(sys.argv) > 1 else "space_time")
config = {
    "topology": {"type": "line", "nodes": 5},
    "timing": {"ts": 0, "th": 1, "tw": 1},
    "traffic": {
        "type": "messages",
        "list": [{"src": 0, "dst": 4, "size": 8}, {"src": 3, "dst": 4, "size": 12, "at": 1}],
    },
}
modes = {
    "store-and-forward": {},
    "cut-through": {},
    "wormhole": {"router.buffer": 2},
}

with paper_style():
    figure = Figure(figsize=(6.4, 4.6))
    panels = figure.subplots(len(modes))
    longest = 0
    for axes, (mode, settings) in zip(panels, modes.items(), strict=True):
        result = flitsim.run(config, {"switching": mode, **settings}, tables=True)
        colours = draw_space_time(axes, result, message=0)
        message = result.messages.set_index("id").loc[0]
        title = f"{mode}: {message['latency']} cycles (model {message['model']})"
        print(title)
        axes.set_title(title, loc="left")
        longest = max(longest, message["latency"])
    for axes in panels:
        axes.set_xlim(0, longest + 1)
        axes.label_outer()
    marks = [Patch(color=colour, label=label) for label, colour in colours.items()]
    figure.legend(handles=marks, loc="outside lower center", ncols=len(marks))
    out.mkdir(parents=True, exist_ok=True)
    figure.savefig(out / "space-time.png")
print(f"The figure is in {out}/")
