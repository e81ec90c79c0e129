from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from support import ROOT

import flitsim
from flitsim.figures import run_charts, scale_charts
from flitsim.figures.cli import main
from flitsim.figures.style import COLOURS

PROGRAMS = ROOT / "configs/programs"


def test_speedup_is_drawn_with_the_ideal_and_amdahl_curves() -> None:
    scaling = flitsim.scale(PROGRAMS / "cannon.yaml", {"scale.mode": "strong"}, out="out")
    charts = scale_charts(flitsim.load_scaling("out"))
    assert [chart.name for chart in charts] == ["speedup", "efficiency", "isoefficiency"]
    simulated, ideal, amdahl = (line.get_xydata() for line in charts[0].figure.axes[0].lines)
    np.testing.assert_allclose(simulated, scaling.points[["nodes", "speedup"]])
    np.testing.assert_allclose(ideal, scaling.points[["nodes", "nodes"]])
    np.testing.assert_allclose(np.asarray(amdahl)[[0, -1]], np.asarray(simulated)[[0, -1]])


def test_a_row_records_the_algorithm_that_a_collective_got() -> None:
    config = {
        "topology": {"type": "crossbar", "nodes": 2},
        "traffic": {"type": "collective", "op": "all_reduce", "size": 8000},
        "scale": {"nodes": [2, 8]},
    }
    assert list(flitsim.scale(config).points["algorithm"]) == ["recursive_doubling", "ring"]


def test_amdahls_law_is_drawn_with_and_without_the_network() -> None:
    scaling = flitsim.scale(PROGRAMS / "amdahl.yaml", {"scale.nodes": [64, 128]}, out="out")
    _, _, free, estimated = scale_charts(scaling)[0].figure.axes[0].lines
    np.testing.assert_allclose(np.asarray(free.get_ydata()), scaling.points["speedup_free"])
    np.testing.assert_allclose(
        np.asarray(estimated.get_ydata()), scaling.points["speedup_estimated"]
    )
    assert main(["report", "out"]) == 0
    assert "Speedup against nodes" in Path("out/report.html").read_text()


def test_the_timeline_adds_up_to_the_split() -> None:
    result = flitsim.run(PROGRAMS / "quicksort.yaml", out="out")
    assert result.timeline is not None
    spans = (result.timeline["end"] - result.timeline["start"]).groupby(result.timeline["activity"])
    assert spans.sum()["computing"] / 16 == result["completion.split.computation"]
    assert spans.sum()["sending"] / 16 == result["completion.split.communication"]
    assert main(["report", "out"]) == 0
    assert "What each node does" in Path("out/report.html").read_text()


def test_a_crowded_timeline_blends_in_proportion() -> None:
    config = {
        "topology": {"type": "hypercube", "dimension": 3},
        "traffic": {"type": "program", "name": "prim", "n": 256},
    }
    result = flitsim.run(config, tables=True)
    image = np.asarray(run_charts(result)[0].figure.axes[0].images[0].get_array())
    colours = {"computing": COLOURS[0], "sending": COLOURS[1], "waiting": "#CCCCCC", "idle": "w"}
    mix = sum(result[f"completion.per_node.{k}"] * np.array(to_rgb(c)) for k, c in colours.items())
    assert image.mean(axis=(0, 1)) == pytest.approx(mix / result["completion.time"])


def test_only_the_points_that_have_an_efficiency_are_drawn() -> None:
    scale = {"nodes": [2, 8], "run_time": 1000, "shares": [{"share": 0.5, "speedup": 5}]}
    config = {"topology": "hypercube", "scale": scale}
    _, efficiency = scale_charts(flitsim.scale(config))
    assert list(np.asarray(efficiency.figure.axes[0].lines[0].get_xdata())) == [8]
    charts = scale_charts(flitsim.scale(config, {"scale.nodes": [2, 4]}))
    assert [chart.name for chart in charts] == ["speedup"]


def test_the_ideal_speedup_is_that_of_the_nodes_in_use() -> None:
    config = {
        "topology": {"type": "hypercube", "dimension": 3},
        "traffic": {"type": "program", "name": "matvec_1d", "n": 16, "nodes": {"to": 3}},
        "scale": {"isoefficiency": "none"},
    }
    _, ideal = scale_charts(flitsim.scale(config))[0].figure.axes[0].lines
    np.testing.assert_allclose(ideal.get_xydata(), [[4, 4], [8, 4]])
