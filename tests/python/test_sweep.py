import csv
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
from support import (
    DEADLOCK,
    GRID,
    LOADED,
    LONG,
    ONE_MESSAGE,
    ROOT,
    assert_same_results,
    cli,
    records,
    saved,
    wait_until,
)

import flitsim


def summary(config: flitsim.Config, *words: str) -> dict[str, Any]:
    return flitsim.command("sweep", config, "--out", "out", *words)


def test_a_row_is_what_run_gives_for_that_point() -> None:
    results = flitsim.sweep(GRID)
    assert list(results.columns[:3]) == ["traffic.load", "seed", "status"]
    row = results.set_index(["traffic.load", "seed"]).loc[0.3, 2]
    alone = flitsim.run(LOADED, {"traffic.load": 0.3, "seed": 2})
    for field in ("latency.mean", "latency.p99", "load.accepted", "messages.measured"):
        assert row[field] == pytest.approx(alone[field], rel=1e-14)


def test_results_do_not_depend_on_jobs() -> None:
    assert_same_results(flitsim.sweep(GRID, jobs=1), flitsim.sweep(GRID, jobs=5))


def test_defaults_that_differ_are_shown_and_vcs_are_fair() -> None:
    cases = {"mesh": {}, "torus": {"topology": "torus"}, "own": {"router.vcs": 1}}
    config = LOADED | {"cases": cases, "sweep": {"switching": ["wormhole", "store_and_forward"]}}
    results = flitsim.sweep(config, {"traffic.size": 8})
    assert list(results["router.vcs"]) == [2, 2, 2, 2, 1, 1]
    assert list(results["router.buffer"]) == [8, 18] * 3
    assert "topology.type" not in results
    assert "timing.th" not in results


def test_a_bad_last_point_is_refused_before_any_runs() -> None:
    config = LOADED | {"sweep": {"routing": ["xy", "ecub"], "seed": [1, 2]}}
    with pytest.raises(flitsim.InputError, match=r"(?s)did you mean.*routing=ecub, seed=1"):
        flitsim.sweep(config, out="out")
    assert not Path("out").exists()


def test_a_killed_sweep_resumes_and_keeps_every_finished_point() -> None:
    words = [flitsim.program(), "sweep", saved(LONG), "--out", "out", "--jobs", "1"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        wait_until(lambda: records("out") >= 2)
        process.kill()
    finished = records("out")
    assert finished < 48
    assert not Path("out/results.csv").exists()
    assert finished <= summary(LONG)["reused"] <= finished + 1
    assert_same_results(flitsim.load_sweep("out").results, flitsim.sweep(LONG))


def test_only_new_or_changed_points_run_again() -> None:
    assert summary(GRID)["reused"] == 0
    assert summary(GRID)["reused"] == 12
    assert summary(GRID, "--set", "sweep.seed=[4, 5]")["reused"] == 3
    assert len(flitsim.load_sweep("out").results) == 6
    assert summary(GRID, "--set", "timing.ts=1")["reused"] == 0


def test_a_changed_input_file_is_noticed_even_with_its_old_size_and_time() -> None:
    file = Path("list.csv")
    config = ONE_MESSAGE | {"traffic": {"type": "messages", "file": file}, "sweep": {"seed": [1]}}
    for size in (16, 32):
        file.write_text(f"src,dst,size\n0,1,{size}\n")
        os.utime(file, (1e9, 1e9))
        assert flitsim.sweep(config, out="out")["latency.mean"][0] == 100 + 3 + 2 * size


def test_a_changed_program_reuses_nothing(monkeypatch: pytest.MonkeyPatch) -> None:
    summary(GRID)
    shutil.copy(flitsim.program(), "copy")
    monkeypatch.setenv("FLITSIM_PROGRAM", "copy")
    assert summary(GRID)["reused"] == 12
    with Path("copy").open("ab") as program:
        program.write(b"\0")
    assert summary(GRID)["reused"] == 0


def test_a_failed_point_does_not_stop_the_rest() -> None:
    # Each message fits the clock, so only the simulation finds that the chain does not.
    chain = [{"src": 0, "dst": 1, "after": [i - 1] if i else []} for i in range(4)]
    config = ONE_MESSAGE | {
        "traffic": {"type": "messages", "list": chain},
        "sweep": {"timing.ts": [1, 10**18, 2]},
    }
    assert cli("sweep", saved(config), "--out", "out").returncode == 1
    with pytest.raises(flitsim.SweepError, match="1 of 3 points failed") as caught:
        flitsim.sweep(config, out="out")
    assert list(caught.value.results["status"]) == ["completed", "failed", "completed"]
    assert "64 bits" in caught.value.results["error"][1]


def test_a_deadlocked_point_is_a_row_and_exit_code_1() -> None:
    config = DEADLOCK | {"sweep": {"router.buffer": [2, 128]}}
    assert cli("sweep", saved(config), "--out", "out").returncode == 1
    assert list(flitsim.sweep(config, out="out")["status"]) == ["deadlocked", "completed"]


def test_slurm_shards_share_a_directory_and_the_plain_command_finishes() -> None:
    script = ["bash", ROOT / "scripts/examples/sweep.sbatch", saved(GRID), "out"]
    job = os.environ | {"FLITSIM_PROGRAM": str(flitsim.program()), "SLURM_ARRAY_TASK_MAX": "4"}
    shards = [subprocess.Popen(script, env=job | {"SLURM_ARRAY_TASK_ID": k}) for k in "124"]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert records("out") == 9
    assert "unfinished" in cli("plot", "out").stderr
    assert summary(GRID)["reused"] == 9
    assert_same_results(flitsim.load_sweep("out").results, flitsim.sweep(GRID))


def test_a_shard_of_a_changed_sweep_leaves_no_stale_table() -> None:
    summary(GRID)
    summary(GRID, "--set", "timing.ts=1", "--shard", "1/2")
    assert not Path("out/results.csv").exists()


@pytest.mark.parametrize("shard", ["0/4", "5/4", "1/0", "2", "a/b", "1/2/3"])
def test_a_bad_shard_is_refused(shard: str) -> None:
    with pytest.raises(flitsim.InputError, match="K from 1 to N"):
        summary(GRID, "--shard", shard)


def test_automatic_loads_cover_the_curve_and_crowd_at_the_knee() -> None:
    config = LOADED | {
        "traffic": {"type": "permutation", "function": "transpose", "size": 4},
        "run": {"precision": 0.1, "limit": 20000},
        "sweep": {"traffic.load": "auto", "seed": [1, 2]},
    }
    results = flitsim.sweep(config, out="out")
    one, two = (curve for _, curve in results.groupby("seed"))
    assert list(one["traffic.load"]) == list(two["traffic.load"])
    # X-Y routing sends three of the flows over one link.
    share = one["traffic.load"] * 3
    assert share.min() < 0.1
    assert share.between(0.75, 1).sum() > share.between(0, 0.5, "left").sum()
    assert set(one["status"][share < 0.9]) == {"completed"}
    assert set(one["status"][share > 1.05]) == {"saturated"}
    assert summary(config)["reused"] == len(results)


@pytest.mark.parametrize(
    ("size", "timing", "cycles"),
    [(8, {}, 100_000), (48, {"th": "2ns", "tw": "2ns", "ts": "1ms"}, "200us")],
)
def test_an_automatic_curve_costs_at_most_ten_runs(
    size: int, timing: dict[str, str], cycles: int | str
) -> None:
    config = {
        "topology": {"type": "line", "nodes": 3},
        "timing": timing,
        "switching": "cut_through",
        "traffic": {"type": "permutation", "map": [2, 2, 2], "size": size, "load": 0.95 / 2},
    }
    visits = "performance.flit_visits"
    unit = flitsim.run(config, {"run.warmup": 0, "run.measure": cycles})[visits]
    search = flitsim.command("saturate", config)["performance"]["flit_visits"]
    curve = flitsim.sweep(config | {"sweep": {"traffic.load": "auto"}})
    assert search < 4 * unit
    assert search + curve[visits].sum() < 10 * unit
    assert list(curve["status"]) == ["completed"] * 11 + ["saturated"] * 2

    knee = curve.iloc[10]
    assert knee["traffic.load"] > 0.88 / 2
    again = flitsim.run(config, dict(knee[["traffic.load", "run.precision", "run.limit"]]))
    assert again["latency.mean"] == pytest.approx(knee["latency.mean"], rel=1e-14)


def test_automatic_loads_are_distinct_where_the_network_never_saturates() -> None:
    pair = {"topology": {"type": "line", "nodes": 2}, "traffic.size": 1, "run.limit": 2000}
    loads = flitsim.sweep(LOADED | {"sweep": {"traffic.load": "auto"}}, pair)["traffic.load"]
    assert loads.is_unique
    assert loads.max() == 1


def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged() -> None:
    names = ["=1+1", "@a", "-2+3", 'a,"b"\nc', "None", "007", "'=x", "größe"]
    config = ONE_MESSAGE | {"cases": {name: {} for name in names}}
    assert list(flitsim.sweep(config, out="out")["case"]) == names
    with Path("out/results.csv").open(newline="", encoding="utf-8") as file:
        assert not any(row["case"].startswith(tuple("=+-@")) for row in csv.DictReader(file))


@pytest.mark.parametrize("config", sorted(ROOT.glob("configs/sweeps/*")), ids=lambda p: p.stem)
def test_the_example_sweeps_run(config: Path) -> None:
    fewer = ["--set", "simulate=6"] if config.stem == "design-search" else []
    done = cli("sweep", str(config), "--out", "out", "--json", *fewer)
    assert done.returncode == 0, done.stderr
    counts = json.loads(done.stdout)
    assert counts["completed"] > 10 or counts["completed"] + counts["predicted"] == counts["points"]
    assert not fewer or counts["points"] >= 1000
