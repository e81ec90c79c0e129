"""Large input, in a process whose memory and processor time are capped."""

import json
import math
import os
import resource
import subprocess
from pathlib import Path

import pytest
from support import capped

MEBIBYTE = 1 << 20
MESH = "topology: {type: mesh, dims: [4, 4]}\n"
BATCH = "traffic: {type: uniform, count: 1}\n"
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
THOUSANDS = "{from: 1, to: 2000}"


def confined(command: str, config: str, mebibytes: int = 512) -> subprocess.CompletedProcess[str]:
    Path("config.yaml").write_text(config)
    more = ["--out", "out"] if command == "sweep" else []
    caps = {resource.RLIMIT_DATA: mebibytes * MEBIBYTE, resource.RLIMIT_CPU: 10}
    return capped(caps, command, "config.yaml", "--json", *more)


def assert_refused(done: subprocess.CompletedProcess[str], limit: str) -> None:
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert limit in done.stderr


@pytest.mark.parametrize(
    "topology",
    [
        "line, nodes: 4194305",
        "torus, dims: [2048, 2049]",
        "mesh, dims: [65536, 65536, 65536, 65536]",
        "tree, arity: 1000, height: 20",
        "fat_tree, arity: 64, levels: 11",
        "butterfly, radix: 16, stages: 16",
        "dragonfly, p: 1024, a: 1024, h: 1024",
        "mesh, dims: [64, 64], concentration: 2048",
        "clusters, outer: {type: ring, nodes: 4096}, inner: {type: ring, nodes: 4096}",
    ],
)
def test_too_many_nodes(topology: str) -> None:
    assert_refused(confined("run", f"topology: {{type: {topology}}}\n{BATCH}"), "4194304")


@pytest.mark.parametrize(
    ("command", "config", "limit"),
    [
        ("run", "topology: {type: complete, nodes: 20000}\n" + BATCH, "limit"),
        ("topology", "topology: {type: hypercube, dimension: 22}", "limit"),
        ("run", "topology: {type: ring, nodes: 200000}\nrouter: {vcs: 64}\n" + BATCH, "512 MiB"),
        ("run", MESH + "traffic: {type: uniform, load: 0.2}\ntiming: {th: 1s}", "timing.th is"),
        ("run", "#" * (16 * MEBIBYTE + 1), "16 MiB"),
        ("run", "seed: " + "[" * 65 + "]" * 65, "64 levels"),
        ("run", "seed: " + "{a: " * MEBIBYTE, "64 levels"),
        ("run", ALIASES, "a million values"),
        ("sweep", MESH + BATCH + "sweep: {seed: {from: 1, to: 1e15}}", "1,000,000"),
        (
            "sweep",
            f"{MESH}{BATCH}sweep: {{seed: {THOUSANDS}, timing.ts: {THOUSANDS}}}",
            "1,000,000",
        ),
        ("run", MESH + "traffic: {type: messages, list: [{src: 0, dst: 1, at: 9e18}]}", "64 bits"),
        ("run", MESH + BATCH + "timing: {th: 2e18}", "64 bits"),
    ],
    ids=lambda value: value[:40],
)
def test_other_limits(command: str, config: str, limit: str) -> None:
    assert_refused(confined(command, config), limit)


@pytest.mark.parametrize(
    ("file", "config"),
    [
        ("big.goal", MESH + "traffic: {type: goal, file: big.goal}"),
        ("big.dot", "topology: {type: graph, file: big.dot}\n" + BATCH),
    ],
)
def test_a_file_that_cannot_fit_is_not_read(file: str, config: str) -> None:
    with Path(file).open("wb") as sparse:
        sparse.truncate(400 * MEBIBYTE)
    assert_refused(confined("run", config), "limit for this process")


def test_messages_in_time_order_are_streamed() -> None:
    rows = 500_000
    Path("m.csv").write_text("src,dst,at\n" + "".join(f"0,1,{2 * i}\n" for i in range(rows)))
    done = confined("run", MESH + "traffic: {type: messages, file: m.csv}", mebibytes=32)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["messages"]["delivered"] == rows


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unsorted_messages_are_loaded_if_they_fit(newline: str) -> None:
    def run(rows: int) -> subprocess.CompletedProcess[str]:
        Path("m.csv").write_text("src,dst,at\n" + "0,1,9\n0,1,0\n" * (rows // 2), newline=newline)
        return confined("run", MESH + "traffic: {type: messages, file: m.csv}", mebibytes=64)

    assert json.loads(run(190_000).stdout)["messages"]["delivered"] == 190_000
    assert_refused(run(250_000), "m.csv: the 250001 lines of this list, which must be sorted")


def test_a_routing_table_that_cannot_fit_is_not_read() -> None:
    Path("t.csv").write_text("node,dst,next\n" + "0,1,1\n" * 2_000_000)
    done = confined("run", MESH + BATCH + "routing: {type: table, file: t.csv}", mebibytes=64)
    assert_refused(done, "t.csv: the 2000001 lines of this routing table")


def test_wildcard_receives_do_not_search_the_waiting_messages() -> None:
    count = 100_000
    sends = "".join(f"send 4b to 1 tag {i}\n" for i in range(count))
    receives = "".join(f"r{i}: recv 4b from -1 tag {i}\nr{i} requires c\n" for i in range(count))
    Path("w.goal").write_text(
        f"num_ranks 2\nrank 0 {{\n{sends}}}\nrank 1 {{\nc: calc 1000000\n{receives}}}"
    )
    done = confined("run", MESH + "traffic: {type: goal, file: w.goal}")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["completion"]["time"] == 1_000_000


@pytest.mark.parametrize("option", ["--threads=2", "--messages=m.csv"])
def test_a_thread_that_cannot_start_is_named(option: str) -> None:
    if option == "--threads=2" and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core gets one thread")
    Path("config.yaml").write_text(MESH + BATCH)
    # A new thread's stack is as large as this limit on the first one's.
    caps = {resource.RLIMIT_STACK: 2048 * MEBIBYTE, resource.RLIMIT_AS: 1024 * MEBIBYTE}
    assert_refused(capped(caps, "run", "config.yaml", option), "cannot start a thread")
    assert [path.name for path in Path().iterdir()] == ["config.yaml"]


def test_an_overloaded_torus_saturates_in_little_memory() -> None:
    config = (
        "topology: {type: torus, dims: [10, 10]}\nrouter: {vcs: 3, buffer: 8}\n"
        "traffic: {type: uniform, load: 1.0, size: 5}"
    )
    assert json.loads(confined("run", config, mebibytes=32).stdout)["status"] == "saturated"


@pytest.mark.parametrize(
    ("kind", "dims"),
    [("mesh", [64, 64]), ("mesh", [1, 9]), ("torus", [3, 5, 7]), ("torus", [2, 1, 2])],
)
def test_large_and_awkward_grids_deliver_everything(kind: str, dims: list[int]) -> None:
    done = confined("run", f"topology: {{type: {kind}, dims: {dims}}}\n{BATCH}", mebibytes=64)
    assert json.loads(done.stdout)["messages"]["delivered"] == math.prod(dims)


@pytest.mark.parametrize(
    "traffic",
    [
        # Past the limit on the links, and at the sources alone.
        "type: permutation, function: bit_complement, count: 1000",
        "type: permutation, function: identity, include_self: true, count: 4000",
    ],
)
def test_more_words_than_can_be_counted(traffic: str) -> None:
    size = 1 << 48
    network = f"{MESH}switching: cut_through\nrouter: {{buffer: {size}}}\n"
    assert_refused(confined("run", f"{network}traffic: {{{traffic}, size: {size}}}"), "2^62")
