"""Includes run one way between the folders of the C++ source."""

import re
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

import pytest
from support import ROOT

LAYERS = ("core", "routing", "switching", "traffic", "sim")

# Each include as the file that has it and the file that it names, both from the root.
INCLUDES = [
    (source.relative_to(ROOT), Path(header))
    for layer in LAYERS
    for source in sorted((ROOT / layer).rglob("*"))
    if source.suffix in (".h", ".cpp")
    for header in re.findall(r'^#include "(.+?)"', source.read_text("utf-8"), re.MULTILINE)
]


def includes_within(folder: str) -> list[tuple[Path, Path]]:
    return [
        (source.relative_to(folder), header.relative_to(folder))
        for source, header in INCLUDES
        if source.is_relative_to(folder) and header.is_relative_to(folder)
    ]


def in_subfolder(file: Path) -> bool:
    return len(file.parts) > 1


@pytest.mark.parametrize("folder", [".", "sim", "switching"])
def test_subfolders_form_no_cycle(folder: str) -> None:
    examples = {
        (source.parts[0], header.parts[0]): f"{source} includes {header}"
        for source, header in includes_within(folder)
        if in_subfolder(source) and in_subfolder(header) and source.parts[0] != header.parts[0]
    }
    assert examples
    graph: TopologicalSorter[str] = TopologicalSorter()
    for user, used in examples:
        graph.add(used, user)
    try:
        graph.prepare()
    except CycleError as error:
        cycle = error.args[1]
        pytest.fail(", and ".join(examples[step] for step in pairwise(cycle)))


@pytest.mark.parametrize("folder", ["sim", "switching"])
def test_a_folders_own_headers_include_none_of_its_subfolders(folder: str) -> None:
    assert not [
        (source, header)
        for source, header in includes_within(folder)
        if source.suffix == ".h" and not in_subfolder(source) and in_subfolder(header)
    ]


def test_the_kernel_and_endpoints_name_no_router() -> None:
    assert not [
        (source, header)
        for source, header in includes_within("switching")
        if source.parts[0] in ("kernel", "endpoint") and header.parts[0] == "routers"
    ]
