"""A full disk, Ctrl-C and a closed pipe, for each command that writes."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from support import GRID, LOADED, ONE_MESSAGE, capped, cli, saved, wait_until

import flitsim


def visible_files() -> dict[Path, bytes]:
    """A sweep's journal is left out: it has checksums, and may end anywhere."""
    files = (file for file in Path().rglob("*") if file.is_file() and file.suffix != ".log")
    return {file: file.read_bytes() for file in files}


@pytest.mark.parametrize(
    "command",
    [
        "run config.yaml --out out",
        "run config.yaml --messages m.csv",
        "run config.yaml --trace t.json",
        "route config.yaml --export r.csv",
        "topology config.yaml --export g.graphml",
        "sweep config.yaml --out out",
    ],
)
def test_a_full_disk_changes_no_file(command: str) -> None:
    saved(GRID)
    assert cli(*command.split()).returncode == 0
    before = visible_files()
    done = capped({resource.RLIMIT_FSIZE: 512}, *command.split(), "--set", "topology.dims=[5, 4]")
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert visible_files() == before


def test_a_full_disk_leaves_no_part_of_an_example() -> None:
    """The config would fit, but its schedule does not."""
    assert capped({resource.RLIMIT_FSIZE: 300}, "init", "halo").returncode == 2
    assert visible_files() == {}
    assert cli("init", "halo").returncode == 0


@pytest.mark.parametrize("command", ["plot out --format svg", "report out"])
def test_a_full_disk_keeps_the_earlier_figures(command: str) -> None:
    cli("run", saved(ONE_MESSAGE), "--out", "out")
    assert cli(*command.split()).returncode == 0
    before = visible_files()
    done = capped({resource.RLIMIT_FSIZE: 512}, *command.split())
    assert done.returncode == 2
    assert "cannot write" in done.stderr
    assert visible_files() == before


@pytest.mark.parametrize(
    ("command", "longer", "progress"),
    [
        ("run config.yaml --out out", "run.measure=1e9", "out/*.partial"),
        ("route config.yaml --export r.csv", "topology.dims=[28, 28]", "*.partial"),
        ("topology config.yaml --export g.graphml", "topology.dims=[700, 700]", "*.partial"),
        ("sweep config.yaml --out out --jobs 1", "run.measure=200000", "out/points/*"),
    ],
)
def test_an_interrupt_changes_no_file(command: str, longer: str, progress: str) -> None:
    saved(GRID)
    assert cli(*command.split()).returncode == 0
    before = visible_files()
    earlier = set(Path().glob(progress))
    words = [flitsim.program(), *command.split(), "--set", longer]
    with subprocess.Popen(
        words,
        stderr=subprocess.DEVNULL,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: any(f.stat().st_size for f in set(Path().glob(progress)) - earlier))
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == -signal.SIGINT
    assert visible_files() == before


@pytest.mark.parametrize(
    "command",
    ["run config.yaml", "run config.yaml --messages /dev/stdout", "check config.yaml", "list"],
)
def test_a_closed_pipe_is_an_error(command: str) -> None:
    saved(LOADED)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        words = [flitsim.program(), *command.split()]
        done = subprocess.run(words, stdout=pipe, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2
    assert "cannot write" in done.stderr


@pytest.mark.parametrize("command", ["route --export", "topology --export", "run --messages"])
def test_an_input_is_never_overwritten(command: str) -> None:
    Path("g.csv").write_text("from,to\na,b\n")
    saved(LOADED | {"topology": {"type": "graph", "file": "g.csv"}})
    done = cli(*command.split(), "g.csv", "config.yaml")
    assert done.returncode == 2
    assert "reads that file" in done.stderr
    assert Path("g.csv").read_text() == "from,to\na,b\n"
