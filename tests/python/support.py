"""Configs and helpers that several test files use."""

import json
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import flitsim

ROOT = Path(__file__).resolve().parents[2]

ONE_MESSAGE = {
    "topology": {"type": "mesh", "dims": [8, 8]},
    "timing": {"ts": 100, "th": 3, "tw": 2},
    "traffic": {"type": "messages", "list": [{"src": [2, 1], "dst": [7, 6], "size": 16}]},
}
LOADED = {
    "topology": {"type": "mesh", "dims": [4, 4]},
    "traffic": {"type": "uniform", "load": 0.2, "size": 4},
    "run": {"warmup": 200, "measure": 1500},
}
GRID = LOADED | {"sweep": {"traffic.load": [0.1, 0.2, 0.3], "seed": [1, 2, 3, 4]}}
LONG = LOADED | {"run": {"warmup": 0, "measure": 12000}, "sweep": {"seed": {"from": 1, "to": 48}}}
DEADLOCK = {
    "topology": {"type": "ring", "nodes": 4, "unidirectional": True},
    "routing": {"type": "dimension_order", "dateline": False},
    "router": {"vcs": 1, "buffer": 2},
    "traffic": {
        "type": "messages",
        "list": [{"src": node, "dst": (node + 2) % 4, "size": 64} for node in range(4)],
    },
}


def saved(config: dict[str, Any]) -> str:
    Path("config.yaml").write_text(json.dumps(config))
    return "config.yaml"


def cli(*words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([flitsim.program(), *words], capture_output=True, text=True, check=False)


def capped(limits: dict[int, int], *words: str) -> subprocess.CompletedProcess[str]:
    """The command under resource limits, such as {resource.RLIMIT_CPU: 10}."""

    def apply() -> None:
        for kind, most in limits.items():
            resource.setrlimit(kind, (most, most))

    command = [flitsim.program(), *words]
    return subprocess.run(command, capture_output=True, text=True, check=False, preexec_fn=apply)


def assert_same_results(a: pd.DataFrame, b: pd.DataFrame) -> None:
    timed = "performance.wall_seconds"
    pd.testing.assert_frame_equal(a.drop(columns=timed), b.drop(columns=timed), check_exact=True)


def records(directory: str) -> int:
    """How many results a sweep has saved so far."""
    return sum(file.read_bytes().count(b"\n") for file in Path(directory).glob("points/*"))


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.002)
