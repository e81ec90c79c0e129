"""Directories that version 0.1.0 saved, each beside its config."""

import shutil
from pathlib import Path

import pytest
from support import assert_same_results, cli

import flitsim
from flitsim.figures import run_charts, sweep_charts
from flitsim.figures.cli import main
from flitsim.figures.style import paper_style

STORED = Path(__file__).with_name("stored_by_0.1.0")


@pytest.fixture(autouse=True)
def _copy_them(tmp_path: Path) -> None:
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)


def test_they_load() -> None:
    assert flitsim.load_run("run")["completion.time"] == 7
    assert list(flitsim.load_sweep("sweep").results["traffic.load"]) == [0.1, 0.2]
    assert list(flitsim.load_scaling("scale").points["nodes"]) == [1, 4]


@pytest.mark.parametrize("command", ["run", "sweep", "scale"])
def test_they_are_drawn_and_saved_to_again(command: str) -> None:
    assert main(["report", command]) == 0
    done = cli(command, f"{command}.yaml", "--out", command)
    assert done.returncode == 0, done.stderr


def test_their_loads_stay_shares() -> None:
    axes = sweep_charts(flitsim.load_sweep("sweep"))[0].figure.axes[0]
    assert axes.get_xlabel() == "offered load (share of injection bandwidth)"
    assert list(axes.containers[0].lines[0].get_xdata()) == [0.1, 0.2]


def test_their_figures_are_drawn_again() -> None:
    chart = run_charts(flitsim.load_run("run"))[0]
    with paper_style():
        for kind, metadata in {
            "png": {},
            "svg": {"Date": None},
            "pdf": {"CreationDate": None},
        }.items():
            chart.figure.savefig(f"run/{chart.name}.{kind}", metadata=metadata)
    assert main(["plot", "run"]) == 0


@pytest.mark.parametrize("finished", [True, False])
def test_a_resumed_sweep_takes_no_point_that_ran_under_other_rules(finished: bool) -> None:
    if not finished:
        Path("sweep/results.csv").unlink()
        Path("sweep/sweep.json").unlink()
    assert flitsim.command("sweep", "sweep.yaml", "--out", "sweep")["reused"] == 0
    assert_same_results(flitsim.load_sweep("sweep").results, flitsim.sweep("sweep.yaml"))
    kept = [file.read_bytes() for file in Path("sweep").glob("earlier/*/results.csv")]
    assert kept == [(STORED / "sweep/results.csv").read_bytes()] * finished
