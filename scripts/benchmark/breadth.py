"""Times every component and command on a small and a large input, and lists the worst first."""

import functools
import math
import re
from dataclasses import dataclass, replace
from typing import Any

from commands import Case, command_cases, embedding_cases, python_cases
from components import FLITS, Run, base, component_runs, merged
from process import Bench, Job, NoResultError, Usage, print_table

SIDES = {"small": 8, "large": 32}
#: The messages of these kinds grow with the square of the nodes, so their large input is smaller.
MOST_SIDE = {"algorithm": 16, "program": 16}
#: How many times the base's cost a component may take. Routers and their allocators may take more.
ALLOWED = 1.5
ALLOWED_BY_KIND = {"router": 2.5, "allocator": 2.5}
#: A first measurement below this share of what is allowed is not repeated.
CLEARLY_WITHIN = 0.85
#: The base is measured again after this many cases, since a machine's speed drifts.
CASES_PER_BASE = 20
#: Longer packets are too few in a run of the base.
MOST_FLITS = 64


@dataclass(frozen=True)
class Gap:
    name: str
    size: str
    cost: float
    against: str
    ratio: float
    allowed: float
    note: str = ""


def listing(bench: Bench) -> dict[str, Any]:
    plain = replace(bench, counts_instructions=False)
    result: dict[str, Any] = plain.once(Job([bench.flitsim, "list", "--json"])).result
    return result


def commands_without_a_case(bench: Bench) -> list[str]:
    usage = replace(bench, counts_instructions=False).once(Job([bench.flitsim, "--help"])).output
    covered = {name.split()[0] for name in command_cases(bench, SIDES["small"])}
    return [name for name in re.findall(r"^  (\w+)  ", usage, re.MULTILINE) if name not in covered]


def job_of(bench: Bench, run: Run, command: str = "run") -> Job:
    job = bench.job(run.config, command=command)
    return replace(job, files={**job.files, **run.files})


def packet_flits(run: Usage) -> int:
    """Of the run's mean packet, to the nearest power of 2. Every case has flits of one word."""
    if not run.finished or not (size := run.result["size"]["mean"]):
        return FLITS
    packet = run.result["config"]["framing"].get("packet")
    longest = min(packet, MOST_FLITS) if isinstance(packet, int) else MOST_FLITS
    return 1 << round(math.log2(min(size, longest)))


class Base:
    """What the base costs for a number of flit visits, start-up included."""

    def __init__(self, bench: Bench, side: int, flits: int) -> None:
        config = merged(base(side), {"traffic": {"size": flits}})
        idle = config | {"traffic": {"type": "messages", "list": [{"src": 0, "dst": 1}]}, "run": {}}
        self.start_up, self.run = bench.compare([bench.job(idle), bench.job(config)])

    def ratio(self, run: Usage) -> float:
        per_visit = (self.run.cost - self.start_up.cost) / self.run.visits
        return run.cost / (self.start_up.cost + per_visit * run.visits)


def component_gaps(bench: Bench, size: str, missing: list[str]) -> list[Gap]:
    components = listing(bench)
    runs_on = functools.cache(lambda side: component_runs(components, side))
    gaps: list[Gap] = []
    base_on = functools.cache(functools.partial(Base, bench))
    for name in runs_on(SIDES[size]):
        if not bench.wants(f"{name}, {size}"):
            continue
        kind = name.split()[0]
        side = min(SIDES[size], MOST_SIDE.get(kind, SIDES[size]))
        if len(gaps) % CASES_PER_BASE == 0 and not bench.counts_instructions:
            base_on.cache_clear()
        if (case := runs_on(side)[name]) is None:
            missing.append(f"{name}: the benchmark does not know this kind of component")
            continue
        job = job_of(bench, case)
        try:
            run = bench.once(job)
        except NoResultError as error:
            missing.append(f"{name}, {size}: {error}")
            continue
        flits = packet_flits(run)
        yardstick = base_on(side, flits)
        allowed = ALLOWED_BY_KIND.get(kind, ALLOWED)
        if yardstick.ratio(run) > CLEARLY_WITHIN * allowed and run.wall_seconds < 1:
            run = min(run, bench.once(job), key=lambda each: each.cost)
        note = ""
        if run.finished:
            note = f"{run.visits / max(1, run.result['messages']['created']):.0f} visits a message"
            note += "" if run.result["status"] == "completed" else f", {run.result['status']}"
        against = f"the base with {flits}-flit packets, for as many flit visits"
        gaps.append(Gap(name, size, run.cost, against, yardstick.ratio(run), allowed, note))
    return gaps


def interface_gaps(bench: Bench, size: str, missing: list[str]) -> list[Gap]:
    side = SIDES[size]
    cases: dict[str, Case] = (
        command_cases(bench, side) | python_cases(bench, side) | embedding_cases(bench, side)
    )
    references: dict[str, float] = {}
    gaps = []
    for name, case in cases.items():
        if not bench.wants(f"{name}, {size}"):
            continue
        if case.job.words[0] is None:
            missing.append(f"{name}, {size}: it needs --python, or the build's benchmark_host")
            continue
        try:
            if case.against not in references:
                references[case.against] = bench.compare([case.reference])[0].cost
            cost = bench.once(case.job).cost
        except NoResultError as error:
            missing.append(f"{name}, {size}: {error}")
            continue
        ratio = cost / references[case.against]
        gaps.append(Gap(name, size, cost, case.against, ratio, case.allowed))
    return gaps


def breadth(bench: Bench) -> None:
    """Every component, command and interface, on a small and a large input, the worst first."""
    missing = [f"the command {name}" for name in commands_without_a_case(bench)]
    gaps = [
        gap
        for find in (component_gaps, interface_gaps)
        for size in SIDES
        for gap in find(bench, size, missing)
    ]
    gaps.sort(key=lambda gap: gap.ratio / gap.allowed, reverse=True)
    rows = [
        {
            "case": f"{gap.name}, {gap.size}",
            bench.unit: f"{gap.cost:.3f}",
            "ratio": f"{gap.ratio:.2f}",
            "allowed": f"{gap.allowed:g}",
            "against": gap.against,
            "note": gap.note,
        }
        for gap in gaps
    ]
    over = sum(gap.ratio > gap.allowed for gap in gaps)
    print_table(f"Breadth, the worst first: {over} of {len(gaps)} cost more than allowed", rows)
    if missing:
        print("\nThese have no case that runs:\n")
        print("\n".join(f"- {line}" for line in missing))


SUITES = {"breadth": breadth}
