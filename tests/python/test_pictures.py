"""`flitsim draw` and `flitsim animate`. The page is played in a browser, as a user would."""

import json
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import DEADLOCK, LOADED, ROOT, cli, saved

import flitsim
from flitsim.figures import animation
from flitsim.figures.blocks import label_job
from flitsim.figures.scene import read_scene

sys.path.append(str(ROOT / "scripts/examples"))
from headless import Browser

CONTENTION = ROOT / "configs/basics/contention.yaml"
MARKUP = "</script><img src=x onerror=alert(1)>$x"
SQUARE = {"type": "mesh", "dims": [2, 2]}


def scene(command: str, config: Any, *arguments: object) -> dict[str, Any]:
    flitsim.command(command, config, *arguments, "--out", "scene.json")
    return json.loads(Path("scene.json").read_text())["scene"]


def collective(op: str, nodes: int = 8, **options: Any) -> dict[str, Any]:
    traffic = {"type": "collective", "op": op, "size": 16, **options}
    return {"topology": {"type": "ring", "nodes": nodes}, "traffic": traffic}


@pytest.mark.parametrize(
    "topology",
    [
        {"type": "torus", "dims": [4, 3], "failed_switches": [5]},
        {"type": "torus", "dims": [3, 1, 4], "concentration": 3},
        {"type": "hypercube", "dimension": 5},
        {"type": "hyperx", "dims": [3, 4]},
        {"type": "shuffle_exchange", "nodes": 8},
        {"type": "tree", "arity": 3, "height": 2, "rings": "full"},
        {"type": "switch_tree", "arity": 2, "height": 3, "fat": True},
        {"type": "clos", "n": 2, "m": 5, "r": 3},
        {"type": "crossbar", "nodes": 5},
        {"type": "crossbar", "inputs": 2, "outputs": 3},
        {"type": "bus", "nodes": 4, "attach": [[0, 1, 2], [2, 3]]},
        {"type": "rail", "servers": 3, "gpus": 2, "radix": 4},
        {"type": "torus", "dims": [8, 4], "twisted": True},
        {"type": "dragonfly", "p": 2, "a": 4, "h": 2},
        {"type": "slim_fly", "q": 5, "concentration": 2},
        {"type": "clusters", "outer": SQUARE, "inner": {"type": "crossbar", "nodes": 3}},
        {"type": "line", "nodes": 1},
    ],
    ids=lambda topology: topology["type"],
)
def test_no_vertex_covers_another_and_each_line_joins_its_ends(topology: dict[str, Any]) -> None:
    drawn = read_scene(scene("draw", {"topology": topology})["network"])
    layout, links = drawn.layout, drawn.network.links
    apart, room = layout.positions[:, None] - layout.positions, layout.sizes[:, None] + layout.sizes
    assert (abs(apart) < room.imag).sum() == len(layout.positions)
    for end, key, places in ((0, "from", layout.positions), (-1, "to", layout.targets)):
        off = np.array([line[end] for line in drawn.wires.lines], complex) - places[links[key]]
        sizes = layout.sizes[links[key]] * 1.001
        assert (abs(off.real) <= sizes.real).all()
        assert (abs(off.imag) <= sizes.imag).all()


@pytest.mark.parametrize("kind", ["omega", "baseline", "benes"])
def test_a_route_crosses_a_switch_as_its_state_says(kind: str) -> None:
    config = {"topology": {"type": kind, "nodes": 8}}
    lines = read_scene(scene("draw", config)["network"]).wires.lines
    for pair in product((1, 6), (2, 5)):
        route = scene("draw", config, "--route", *pair)["route"]
        (channels,), (switches, states) = route["channels"], zip(*route["switches"], strict=True)
        level = [np.isclose(lines[a][-1].imag, lines[b][0].imag) for a, b in pairwise(channels)]
        assert list(states) == ["straight" if same else "cross" for same in level]
        assert list(switches) == flitsim.command("route", config, *pair)["path"][1:-1]


def test_a_multicast_is_drawn_with_its_broadcasting_switches() -> None:
    omega = {"topology": {"type": "omega", "nodes": 8}}
    figure = flitsim.draw(omega, route=(2, "all"), labels="Binary").figure
    texts = Counter(text.get_text() for text in figure.axes[0].texts)
    assert texts["upper broadcast"] + texts["lower broadcast"] == 1 + 2 + 4
    assert (
        figure.legends[0].get_texts()[0].get_text()
        == "multicast from 010 to 8 destinations: 15 links"
    )
    for words, destinations in (("3 5", [3, 5]), ("1,1 2,0", [2, 5]), ("(1, 1)", [5])):
        assert scene("draw", LOADED, "--route", 0, words)["route"]["destinations"] == destinations


def test_a_drawing_has_its_labels_its_route_and_its_failures() -> None:
    omega = {"topology": {"type": "omega", "nodes": 8}}
    chart = flitsim.draw(omega, route=(2, "0b111"), labels="binary", out="omega.svg")
    texts = Counter(text.get_text() for text in chart.figure.axes[0].texts)
    # The source XOR the destination is 101.
    assert (texts["010"], texts["cross"], texts["straight"]) == (2, 2, 1)
    assert chart.figure.legends[0].get_texts()[0].get_text() == "route from 010 to 111: 4 hops"
    assert "<svg" in Path("omega.svg").read_text()
    failed = {"topology": {"type": "mesh", "dims": [3, 3], "failed_switches": [4]}}
    assert scene("draw", failed)["network"]["vertices"]["dead"] == [0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert flitsim.draw(failed).figure.legends[0].get_texts()[0].get_text() == "failed"


def test_the_command_hands_its_data_to_the_script() -> None:
    done = cli(
        "draw",
        saved(DEADLOCK),
        "--set",
        "topology.nodes=5",
        "--route",
        "0",
        "3",
        "--out",
        "a.PDF",
        "--json",
    )
    assert json.loads(done.stdout) == {"files": ["a.PDF"]}
    assert Path("a.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("draw --out a.gif", "ends in .svg, .png, .pdf"),
        ("draw --out a.svg --route 0 99", "--route"),
        ("draw --out a.svg --labels octal", "binary"),
        (
            "draw --out a.svg --labels coordinates --set topology=tree --set topology.height=2",
            "no coordinates",
        ),
        ("draw --out a.svg --set topology.dims=[200,200]", "at most 100,000 channels"),
        ("animate --out a.html --compare switching=wormhole", "2 to 4 values"),
        ("animate --out a.html --compare switching=wormhole,pigeon", "pigeon"),
        ("animate --out mine.html", "not an earlier output"),
    ],
)
def test_bad_input_is_refused_before_any_work(words: str, complaint: str) -> None:
    Path("mine.html").write_text("<!doctype html>\nmine")
    command, *rest = words.split()
    done = cli(command, saved(LOADED), *rest)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert sorted(file.name for file in Path().iterdir()) == ["config.yaml", "mine.html"]


@pytest.mark.parametrize("router", [{"vcs": 2, "buffer": 2}, {"type": "pipelined", "buffer": 3}])
def test_the_recording_agrees_with_the_run_and_overfills_no_buffer(router: dict[str, Any]) -> None:
    config = LOADED | {"router": router, "run": {"warmup": 0, "measure": 300}}
    (run,) = scene("animate", config)["runs"]
    result = flitsim.run(config, tables=True)
    messages, flits = run["messages"], run["flits"]
    rows = [messages["id"].index(str(number)) for number in result.messages["id"]]
    for column in ("latency", "model", "source_wait", "blocked", "stalled"):
        assert [messages[column][row] for row in rows] == result.messages[column].tolist()
    assert len(flits["start"]) == len(result.flits)
    buffered: Counter[tuple[int, int, int]] = Counter()
    for channel, vc, start, flight, stay in zip(
        *(flits[name] for name in ("channel", "vc", "start", "flight", "stay")), strict=True
    ):
        buffered.update((channel, vc, start + flight + time) for time in range(stay))
    assert 1 < max(buffered.values()) <= router["buffer"]
    busy = sum(run["loads"]["links"]) / 100 * run["loads"]["every"]
    assert busy == pytest.approx(sum(flits["held"]), rel=0.02)


@pytest.mark.parametrize(
    "changes",
    [
        {"switching": "circuit"},
        {"switching": "store_and_forward", "framing": {"packet": 2}},
        {"router": {"type": "output_queued"}, "framing": {"packet": 2}},
        {"router": {"type": "deflection"}},
        {"routing": "valiant", "framing": {"packet": 2}},
        {"routing": "adaptive", "framing": {"packet": 2}, "router": {"ports": "all"}},
        {"topology": {"type": "omega", "nodes": 8}},
        {"traffic": {"type": "collective", "op": "broadcast", "algorithm": "multicast", "size": 6}},
    ],
    ids=str,
)
def test_every_flit_leaves_the_router_that_it_reaches(changes: dict[str, Any]) -> None:
    traffic = {"type": "uniform", "count": 6, "size": 6}
    (run,) = scene("animate", {"topology": LOADED["topology"], "traffic": traffic} | changes)[
        "runs"
    ]
    assert min(run["flits"]["stay"]) >= 0
    assert min(run["messages"]["latency"]) > 0


@pytest.mark.parametrize(
    ("op", "options", "held"),
    [
        ("broadcast", {}, {"M"}),
        ("all_gather", {}, {"0", "1", "2", "3"}),
        ("scatter", {}, {"2"}),
        ("gather", {"root": 2}, {"0", "1", "2", "3"}),
        ("all_to_all", {}, {"0→2", "1→2", "2→2", "3→2"}),
        ("shift", {}, {"1"}),
        ("reduce", {"root": 2}, {"Σ0-3"}),
        ("reduce_scatter", {"algorithm": "ring"}, {"2:Σ0-3"}),
        ("all_reduce", {"algorithm": "ring"}, {f"{piece}:Σ0-3" for piece in range(4)}),
        ("all_reduce", {"algorithm": "rabenseifner", "size": 1}, {"Σ0-3"}),
        ("all_reduce", {"algorithm": "multi_ring", "size": 1}, {"Σ0-3"}),
        ("broadcast", {"algorithm": "scatter_all_gather"}, {f"M.{piece}" for piece in range(4)}),
    ],
)
def test_node_2_ends_with_the_right_blocks(
    op: str, options: dict[str, Any], held: set[str]
) -> None:
    (run,) = scene("animate", collective(op, 4, **options))["runs"]
    job = label_job(run["jobs"][0])
    changes = [*job["start"], *(change for step in job["steps"] for change in step["changes"])]
    assert (
        set({block: label for node, block, label, *_ in changes if node == 2}.values()) - {""}
        == held
    )
    assert sum(len(step["arrows"]) for step in job["steps"]) == run["delivered"]
    assert max(step["end"] for step in job["steps"]) == run["end"]


@pytest.fixture(scope="module")
def chromium() -> Iterator[Browser]:
    if shutil.which("chromium") is None:
        pytest.skip("Chromium is not installed")
    with Browser(900, 600) as started:
        yield started


@pytest.fixture
def browser(chromium: Browser) -> Iterator[Browser]:
    """No page may fail, or ask for anything but itself."""
    yield chromium
    for event in chromium.events:
        assert event["method"] != "Runtime.exceptionThrown", event
        assert event["params"].get("entry", {}).get("level") != "error", event
    asked = [
        event["params"]["request"]["url"]
        for event in chromium.events
        if "request" in event["params"]
    ]
    assert [url.rsplit("/")[-1] for url in asked if not url.startswith("data:")] == ["page.html"]


def show(browser: Browser, config: Any, place: str = "at=0", **options: Any) -> dict[str, Any]:
    made = flitsim.animate(config, out="page.html", **options)
    browser.open(Path("page.html"), place)
    return made


def text(browser: Browser, selector: str) -> str:
    found = f"[...document.querySelectorAll('{selector}')].map((part) => part.innerText).join(' ')"
    return " ".join(browser.evaluate(found).split())


def pixels(browser: Browser, colour: str) -> list[list[float]]:
    """Where in the window the first picture has exactly that colour."""
    return browser.evaluate(f"""{{
      const canvas = document.querySelector("canvas"), {{width, height}} = canvas;
      const {{left, top}} = canvas.getBoundingClientRect();
      const {{data}} = canvas.getContext("2d").getImageData(0, 0, width, height), found = [];
      for (let at = 0; at < width * height; ++at) {{
        const rgb = data[4 * at] << 16 | data[4 * at + 1] << 8 | data[4 * at + 2];
        if (rgb !== 0x{colour} || data[4 * at + 3] < 255) continue;
        found.push([left + at % width, top + at / width]);
      }}
      found;
    }}""")


def test_flits_move_by_keyboard_and_a_click_tells_where_a_message_waited(browser: Browser) -> None:
    show(browser, CONTENTION)
    at_source = pixels(browser, "D55E00")
    browser.press("ArrowRight", shift=True)
    browser.press("ArrowRight")
    assert text(browser, "#clock").startswith("11 of ")
    early = pixels(browser, "D55E00")
    browser.press("ArrowRight", shift=True)
    waiting = pixels(browser, "D55E00")
    assert max(at_source)[0] < max(early)[0] < min(waiting)[0]
    browser.click(*waiting[len(waiting) // 2])
    message = flitsim.run(CONTENTION, tables=True).messages.set_index("id").loc[1]
    story = text(browser, "#story")
    assert f"Latency {message['latency']} cycles; ts + l·th + m·tw = {message['model']}" in story
    assert f"2 → 3 30 {message['blocked']} the link was held by 0" in story
    browser.press("n")
    assert "waiting at the source 6" in text(browser, "#story")
    browser.press("End")
    assert text(browser, "figcaption").startswith("completed")
    assert not pixels(browser, "0072B2")
    browser.press(" ")
    browser.evaluate("new Promise((done) => setTimeout(() => requestAnimationFrame(done), 100))")
    browser.press(" ")
    assert 0 < float(text(browser, "#clock").split()[0]) < 30
    assert text(browser, "#play") == "Play"


def test_the_waits_along_a_path_add_up_and_each_has_a_cause(browser: Browser) -> None:
    show(browser, LOADED | {"run": {"warmup": 0, "measure": 100}}, settings={"traffic.load": 0.35})
    waits = browser.evaluate("""Promise.all([import("data.js"), import("story.js")]).then(
      async ([{readRuns}, {stopsOf}]) => {
        const [run] = await readRuns(document.getElementById("data").textContent);
        const {latency, source_wait, blocked} = run.messages;
        return [...latency.keys()].filter((row) => latency[row] > 0).map((row) => [
          source_wait[row] + blocked[row],
          stopsOf(run, row).map((stop) => [stop.waited, stop.rivals.size]),
        ]);
      })""")
    assert sum(total > 0 for total, _ in waits) > 20
    for total, stops in waits:
        assert sum(waited for waited, _ in stops) == total
        assert all(rivals > 0 for waited, rivals in stops if waited > 0)


def test_modes_play_side_by_side_and_names_stay_text(browser: Browser) -> None:
    Path("net.csv").write_text(f"from,to\na,{MARKUP}\n{MARKUP},c\n")
    config = {
        "topology": {"type": "graph", "file": "net.csv"},
        "traffic": {"type": "messages", "list": [{"src": "a", "dst": "c", "size": 4}]},
    }
    modes = {"switching": ["wormhole", "store_and_forward"]}
    show(browser, config, "at=7&message=0", compare=modes)
    captions = text(browser, "figcaption")
    assert "wormhole completed after 6 cycles" in captions
    assert "store_and_forward 1 on the way" in captions
    assert MARKUP in text(browser, "#story")
    assert browser.evaluate("document.images.length") == 0


def test_a_collective_steps(browser: Browser) -> None:
    show(browser, collective("all_gather", 4, algorithm="ring"))
    browser.press("ArrowRight", "ArrowRight")
    assert text(browser, "#clock") == "step 2 of 3"
    assert text(browser, "#holdings tr:nth-child(2) .fresh") == "2"
    assert text(browser, "#holdings tr:nth-child(2) .chip") == "0 2 3"
    assert pixels(browser, "D55E00")


def test_steps_have_the_numbers_of_the_table_of_messages(browser: Browser) -> None:
    config = collective("broadcast", 4, algorithm={"type": "binary_tree", "chunks": 2})
    (run,) = scene("animate", config)["runs"]
    names = [step["name"] for step in run["jobs"][0]["steps"] for _ in step["arrows"]]
    steps = flitsim.run(config, tables=True).messages["step"]
    assert Counter(int(name.split(".")[0]) for name in names) == Counter(steps)
    show(browser, config, "at=2")
    assert text(browser, "#clock") == f"step 1.2 of {names[-1]}"
    assert text(browser, "#holdings h3") == "After step 1, round 2"


def test_a_collective_that_is_cut_short_shows_only_what_arrived(browser: Browser) -> None:
    # Each of its steps takes 17 cycles.
    show(browser, collective("all_gather", 4, algorithm="ring") | {"run": {"limit": 25}})
    browser.press("End")
    assert text(browser, "#holdings h3") == "The run ended in step 2"
    assert text(browser, "#holdings tr:nth-child(2) .chip") == "0 3"


def test_a_step_has_arrows_only_for_messages_that_were_sent() -> None:
    # The root sends to one node after another, for 16 cycles each.
    config = collective("scatter", 4, algorithm="writes") | {"run": {"limit": 20}}
    (run,) = scene("animate", config | {"router": {"ports": 1}})["runs"]
    arrows = [arrow for step in run["jobs"][0]["steps"] for arrow in step["arrows"]]
    sent = zip(*(run["messages"][key] for key in ("source", "destination", "size")), strict=True)
    assert len(arrows) == 2
    assert sorted(arrows) == sorted(map(list, sent))


def test_a_collective_with_handshakes_plays(browser: Browser) -> None:
    timing = {"protocols": [{"rendezvous": True, "acknowledge": True, "efficiency": 0.8}]}
    config = collective("all_gather", 4, algorithm="ring") | {"timing": timing}
    (run,) = scene("animate", config)["runs"]
    assert [len(step["arrows"]) for step in run["jobs"][0]["steps"]] == [4, 4, 4]
    assert len(run["flits"]["start"]) == 12 * 20
    show(browser, config)
    browser.press("End")
    assert text(browser, "#holdings h3") == "After step 3"


def test_every_packet_of_a_long_message_counts_in_its_waits(browser: Browser) -> None:
    both = [{"src": source, "dst": 2, "size": 3000} for source in (0, 1)]
    config = {
        "topology": {"type": "line", "nodes": 3},
        "framing": {"packet": 2},
        "traffic": {"type": "messages", "list": both},
    }
    show(browser, config, "message=0")
    waited = text(browser, "#story table:last-child tr:nth-child(3) td:nth-child(3)")
    assert int(waited.replace(",", "")) == pytest.approx(3000, abs=4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"traffic": {"type": "uniform", "load": 0.0001, "size": 4}},
        {"timing": {"ts": "100us", "th": "2ns", "tw": "0.5ns"}},
    ],
    ids=str,
)
def test_steady_traffic_plays_briefly_and_keeps_its_flits(changes: dict[str, Any]) -> None:
    config = {"topology": SQUARE, "traffic": {"type": "uniform", "load": 0.3, "size": 4}} | changes
    (run,) = scene("animate", config)["runs"]
    assert run["status"] == "completed"
    assert run["flits"]
    assert 25 <= run["delivered"] < 1000


def test_a_page_says_that_it_has_dropped_the_steps(monkeypatch: pytest.MonkeyPatch) -> None:
    config = collective("all_gather", 4)
    assert flitsim.animate(config, out="page.html")["runs"][0]["steps"]
    monkeypatch.setattr(animation, "MOST_BYTES", 0)
    assert not flitsim.animate(config, out="page.html")["runs"][0]["steps"]


def test_a_deadlock_ends_with_its_cycle(browser: Browser) -> None:
    assert show(browser, DEADLOCK)["runs"][0]["status"] == "deadlocked"
    assert not pixels(browser, "C1272D")
    browser.press("End")
    assert pixels(browser, "C1272D")
    assert text(browser, "#deadlock").count("waits for") == 4


def test_a_deadlocked_collective_opens_on_its_cycle(browser: Browser) -> None:
    traffic = collective("all_gather", algorithm="recursive_doubling")["traffic"]
    show(browser, DEADLOCK | {"traffic": traffic})
    browser.press("End")
    assert pixels(browser, "C1272D")
    assert text(browser, "#deadlock").count("waits for") == 2


def test_a_steady_load_plays_on_to_a_late_deadlock() -> None:
    config = DEADLOCK | {"traffic": {"type": "uniform", "load": 0.02, "size": 16}}
    (run,) = scene("animate", config)["runs"]
    assert (run["status"], run["end"] > 3000) == ("deadlocked", True)


def test_a_large_run_plays_as_loads(browser: Browser, monkeypatch: pytest.MonkeyPatch) -> None:
    config = LOADED | {"run": {"warmup": 0, "measure": 400}}
    monkeypatch.setattr(animation, "MOST_BYTES", flitsim.animate(config, out="a.html")["bytes"] - 1)
    made = show(browser, config, "at=200")
    assert made["bytes"] <= animation.MOST_BYTES
    assert (made["runs"][0]["flits"], made["runs"][0]["messages"]) == (False, True)
    assert "How busy each link is" in text(browser, "#legend")
    before = browser.screenshot()
    browser.press("v")
    assert "fullest VC" in text(browser, "#legend")
    assert browser.screenshot() != before


def test_a_long_message_leaves_a_small_recording() -> None:
    traffic = {"type": "messages", "list": [{"src": 0, "dst": 15, "size": "64MiB"}]}
    made = flitsim.animate({"topology": LOADED["topology"], "traffic": traffic}, out="page.html")
    assert made["bytes"] < 200_000
    assert (made["runs"][0]["flits"], made["runs"][0]["messages"]) == (False, True)
