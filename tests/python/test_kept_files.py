"""No command replaces a file that flitsim did not write, or loses an earlier table."""

import subprocess
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from support import GRID, LOADED, LONG, ONE_MESSAGE, cli, records, saved, wait_until

import flitsim
from flitsim.figures.cli import main

SCALED = {
    "topology": {"type": "hypercube", "dimension": 2},
    "traffic": {"type": "program", "name": "prim", "n": 8},
}
RUN_FILES = ["messages.csv", "links.csv", "vertices.csv", "flits.csv", "timeline.csv"]
WRITERS = [
    *(("run --out out", name) for name in [*RUN_FILES, "summary.json"]),
    *(("sweep --out out", name) for name in ["results.csv", "sweep.json"]),
    *(("scale --out out", name) for name in ["scale.csv", "isoefficiency.csv", "scale.json"]),
    ("run --messages out/m.csv", "m.csv"),
    ("run --trace out/t.json", "t.json"),
    ("route --export out/r.csv", "r.csv"),
    *((f"topology --export out/g.{kind}", f"g.{kind}") for kind in ["csv", "dot", "graphml"]),
]
OWN = {
    ".csv": "node,dst,next\n0,1,1\n",
    ".json": '{\n  "mine": 1\n}\n',
    ".dot": "graph network {\n  a -- b;\n}\n",
    ".graphml": '<?xml version="1.0"?>\n<graphml xmlns="x">\n<graph/>\n</graphml>\n',
}


@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_a_users_file_stays_and_flitsims_own_is_replaced(command: str, name: str) -> None:
    words = [*command.split(), saved(SCALED if "scale" in command else GRID)]
    file = Path("out", name)
    file.parent.mkdir()
    file.write_text(OWN[file.suffix])
    done = cli(*words)
    assert done.returncode == 2
    assert f"cannot write '{file}'" in done.stderr
    assert list(Path("out").iterdir()) == [file]
    assert file.read_text() == OWN[file.suffix]

    file.write_text("")
    for _ in range(2):
        assert cli(*words).returncode == 0
    assert not Path("out/earlier").exists()


@pytest.mark.parametrize(("command", "name"), [w for w in WRITERS if "topology" in w[0]])
def test_an_export_that_was_edited_is_kept(command: str, name: str) -> None:
    words = [*command.split(), saved(GRID)]
    file = Path("out", name)
    file.parent.mkdir()
    assert cli(*words).returncode == 0
    exported = file.read_text()
    edited = "".join(exported.splitlines(keepends=True)[:-2])
    file.write_text(edited)
    done = cli(*words)
    (kept,) = Path("out/earlier").iterdir()
    assert str(kept) in done.stderr
    assert (kept / name).read_text() == edited
    assert file.read_text() == exported


@pytest.mark.parametrize("name", [*RUN_FILES, "summary.json"])
def test_a_file_that_only_starts_like_flitsims_stays(name: str) -> None:
    words = ["run", saved(GRID), "--out", "out"]
    assert cli(*words).returncode == 0
    file = Path("out", name)
    mine = file.read_text().replace("\n", ",my_note\n", 1)
    if file.suffix == ".json":
        mine = '{\n  "format": "mine",\n  "version": 2\n}\n'
    file.write_text(mine)
    assert cli(*words).returncode == 2
    assert file.read_text() == mine


def test_a_shard_leaves_a_users_table() -> None:
    Path("results.csv").write_text("mine\n")
    assert cli("sweep", saved(GRID), "--out", ".", "--shard", "1/2").returncode == 2
    assert Path("results.csv").read_text() == "mine\n"


@pytest.mark.parametrize("name", ["links.png", "links.svg", "links.pdf", "report.html"])
def test_a_users_figure_or_page_stays(name: str) -> None:
    flitsim.run(ONE_MESSAGE, out="out")
    file = Path("out", name)
    if file.suffix == ".html":
        words = ["report", "out"]
        file.write_text("<!doctype html><title>mine</title>")
    else:
        words = ["plot", "out", "--format", file.suffix[1:]]
        Figure().savefig(file)
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert main(words) == 2
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    file.unlink()
    assert [main(words), main(words)] == [0, 0]


@pytest.mark.parametrize("more", [[], ["--shard", "1/2"]])
def test_a_different_sweep_keeps_the_earlier_table(more: list[str]) -> None:
    first = flitsim.sweep(GRID, out="out")
    done = cli("sweep", saved(GRID), "--out", "out", "--set", "timing.ts=1", *more)
    (kept,) = Path("out/earlier").iterdir()
    assert done.returncode == 0
    assert str(kept) in done.stderr
    assert flitsim.load_sweep(kept).results.equals(first)


def test_a_longer_axis_needs_no_copy_of_the_earlier_table() -> None:
    flitsim.sweep(GRID, out="out")
    assert len(flitsim.sweep(GRID, {"sweep.seed": [1, 2, 3, 4, 5]}, out="out")) == 15
    assert not Path("out/earlier").exists()


def test_a_different_scaling_study_keeps_the_earlier_tables() -> None:
    first = flitsim.scale(SCALED, out="out")
    flitsim.scale(SCALED, {"traffic.n": 12}, out="out")
    (kept,) = Path("out/earlier").iterdir()
    assert flitsim.load_scaling(kept).points.equals(first.points)


def test_a_second_sweep_is_refused_while_the_first_runs() -> None:
    words = [flitsim.program(), "sweep", saved(LONG), "--out", "out", "--jobs", "1"]
    with subprocess.Popen([*words, "--set", "sweep.seed.to=2000"]) as first:
        try:
            wait_until(lambda: records("out") >= 1)
            with pytest.raises(flitsim.InputError, match="another flitsim command"):
                flitsim.sweep(GRID, out="out")
        finally:
            first.kill()
    assert len(flitsim.sweep(GRID, out="out")) == 12


def test_a_row_records_the_vcs_that_it_was_given_and_reruns_alike() -> None:
    results = flitsim.sweep(LOADED | {"sweep": {"routing": ["xy", "valiant"]}}, out="out")
    assert list(results["router.vcs"]) == [2, 2]
    stored = flitsim.load_sweep("out").config
    for _, row in results.iterrows():
        from_row = flitsim.run(LOADED, dict(row[["routing", "router.vcs"]]))
        from_config = flitsim.run(stored, {"routing": row["routing"]})
        for again in (from_row, from_config):
            assert again["latency.mean"] == pytest.approx(row["latency.mean"], rel=1e-14)


def test_a_row_records_what_an_automatic_load_set() -> None:
    flows = {"type": "flows", "list": [{"src": 0, "dst": 3, "load": 0.1, "size": 4}]}
    config = LOADED | {"traffic": flows, "run": {"limit": 3000, "precision": 0.2}}
    row = flitsim.sweep(config | {"sweep": {"traffic.load": "auto"}}).iloc[3]
    again = flitsim.run(config, {"traffic.scale": row["traffic.scale"]})
    assert again["latency.mean"] == pytest.approx(row["latency.mean"], rel=1e-14)
