"""Runs a simulator and measures the process."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]


@dataclass(frozen=True)
class Usage:
    """What one process took, and what it printed."""

    cpu_seconds: float
    wall_seconds: float
    megabytes: float
    output: str

    @property
    def result(self) -> Any:
        """The output of `flitsim run --json`."""
        return json.loads(self.output)

    @property
    def nanoseconds_per_visit(self) -> float:
        return float(1e9 * self.cpu_seconds / self.result["performance"]["flit_visits"])


def measure(command: list[str]) -> Usage:
    """The exit status is not checked, because BookSim's is not 0 after a good run."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    if not output:
        raise SystemExit(f"{command[0]} printed no result")
    return Usage(
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        wall_seconds=time.perf_counter() - start,
        megabytes=usage.ru_maxrss / 1024,
        output=output,
    )


@dataclass(frozen=True)
class Flitsim:
    """The program under test."""

    path: Path
    repeats: int

    def once(self, config: Config, *arguments: str) -> Usage:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "workload.yaml"
            file.write_text(json.dumps(config))
            return measure([str(self.path), "run", str(file), "--json", *arguments])

    def run(self, config: Config, *arguments: str) -> Usage:
        """The median of several runs, since a short one is easily disturbed."""
        return self.compare([(config, arguments)])[0]

    def compare(self, cases: Sequence[tuple[Config, Sequence[str]]]) -> list[Usage]:
        """The median run of each. They take turns, so that a slow spell hits them alike."""
        rounds = [
            [self.once(config, *arguments) for config, arguments in cases]
            for _ in range(self.repeats)
        ]
        return [median_run(runs) for runs in zip(*rounds, strict=True)]


def median_run(runs: Sequence[Usage]) -> Usage:
    return sorted(runs, key=lambda run: run.wall_seconds)[len(runs) // 2]


def print_table(title: str, rows: list[dict[str, str]]) -> None:
    """As Markdown, ready for docs/performance.md."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    print(f"\n{title}\n")
    print("| " + " | ".join(columns) + " |")
    print("|" + " --- |" * len(columns))
    for row in rows:
        print("| " + " | ".join(row.get(column, "") for column in columns) + " |", flush=True)
