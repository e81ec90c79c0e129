"""flitsim beside BookSim 2 and CNSim."""

import re
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean, median

from process import Flitsim, Usage, measure, median_run, print_table
from workloads import WORKLOADS, Workload


def run_booksim(program: Path, workload: Workload, seed: int) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "workload.cfg"
        file.write_text(workload.booksim(seed))
        return measure([str(program), str(file)])


def booksim_latency(run: Usage) -> float:
    """The last figure is that of the overall statistics."""
    return float(re.findall(r"Packet latency average = (\S+)", run.output)[-1])


def against_booksim(flitsim: Flitsim, program: Path) -> None:
    rows, speedups = [], []
    for workload in WORKLOADS:
        theirs = [run_booksim(program, workload, seed) for seed in range(workload.seeds)]
        ours = [flitsim.run(workload.flitsim(seed + 1)) for seed in range(workload.seeds)]
        their_time = mean(run.cpu_seconds for run in theirs)
        our_time = mean(run.cpu_seconds for run in ours)
        their_latency = mean(map(booksim_latency, theirs))
        our_latency = mean(run.result["latency"]["mean"] for run in ours)
        speedups.append(their_time / our_time)
        rows.append(
            {
                "workload": workload.name,
                "BookSim s": f"{their_time:.2f}",
                "flitsim s": f"{our_time:.4f}",
                "speed-up": f"{speedups[-1]:.0f}",
                "BookSim MB": f"{theirs[0].megabytes:.0f}",
                "flitsim MB": f"{ours[0].megabytes:.0f}",
                "BookSim latency": f"{their_latency:.1f}",
                "flitsim latency": f"{our_latency:.1f}",
                "difference": f"{our_latency / their_latency - 1:+.1%}",
            }
        )
    rows.append({"workload": "geometric mean", "speed-up": f"{geometric_mean(speedups):.0f}"})
    print_table("Whole-process CPU time against BookSim 2, one thread", rows)


def cnsim_rate(program: Path, config: str, flits: int) -> float:
    """Flit visits a second at its first load point; it would go on to higher loads."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "workload.ini").write_text(config)
        command = [str(program.resolve()), "workload.ini"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            report = ""
            for line in process.stdout:
                report += line
                if line.startswith("Internal Hops"):
                    break
            process.kill()

    def figure(label: str) -> float:
        return float(re.findall(label + r":\s*([0-9.e+-]+)", report)[0])

    return figure("Arrived") * flits * (figure("Internal Hops") + 1) / figure("Time elapsed")


def against_cnsim(flitsim: Flitsim, program: Path) -> None:
    rows = []
    for workload in WORKLOADS:
        config = workload.cnsim()
        if config is None:
            continue
        turns = [
            (cnsim_rate(program, config, workload.flits), flitsim.once(workload.flitsim()))
            for _ in range(flitsim.repeats)
        ]
        theirs = median(rate for rate, _ in turns) / 1e6
        run = median_run([ours for _, ours in turns])
        performance = run.result["performance"]
        simulating = performance["flit_visits"] / performance["wall_seconds"] / 1e6
        rows.append(
            {
                "workload": workload.name,
                "CNSim": f"{theirs:.1f}",
                "flitsim": f"{simulating:.1f}",
                "ratio": f"{simulating / theirs:.1f}",
                "flitsim, whole process": f"{1e3 / run.nanoseconds_per_visit:.1f}",
            }
        )
    print_table("Millions of flit visits a second against CNSim, each by its own clock", rows)
