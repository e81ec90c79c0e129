"""What a newcomer meets first: `init`, the schema and the option reference."""

import json
from pathlib import Path
from typing import Any

import pytest
import yaml
from jsonschema import Draft7Validator
from support import ROOT, cli

CONFIGS = sorted((ROOT / "configs").rglob("*.yaml"))


def test_the_starter_config_runs() -> None:
    assert cli("init").stdout == "wrote starter.yaml\n"
    assert json.loads(cli("run", "starter.yaml", "--json").stdout)["status"] == "completed"


def test_every_example_is_listed_and_comes_with_its_files() -> None:
    examples = json.loads(cli("init", "--list", "--json").stdout)["examples"]
    written = set()
    for example in examples:
        name = example["name"]
        assert example["summary"], name
        for file in map(
            Path, json.loads(cli("init", name, "--out", name, "--json").stdout)["files"]
        ):
            original = (ROOT / "configs" / name).with_name(file.name)
            assert file.read_bytes() == original.read_bytes()
            written.add(original)
    assert written == {file for file in (ROOT / "configs").rglob("[!.]*") if file.is_file()}


@pytest.mark.parametrize("existing", ["own-graph.yaml", "own-graph.csv"])
def test_init_never_overwrites(existing: str) -> None:
    Path(existing).write_text("mine")
    done = cli("init", "own-graph")
    assert done.returncode == 2
    assert existing in done.stderr
    assert {file.name: file.read_text() for file in Path().iterdir()} == {existing: "mine"}


@pytest.mark.parametrize(
    ("name", "hint"),
    [("basics/startr", "did you mean 'basics/starter'"), ("one-message", "give the folder")],
)
def test_init_refuses_a_name_that_is_not_one_example(name: str, hint: str) -> None:
    done = cli("init", name)
    assert done.returncode == 2
    assert hint in done.stderr


@pytest.fixture(scope="module")
def schema() -> Any:
    written = json.loads(cli("schema").stdout)
    Draft7Validator.check_schema(written)
    return Draft7Validator(written)


def test_every_example_fits_the_schema(schema: Any) -> None:
    assert [file for file in CONFIGS if not schema.is_valid(yaml.safe_load(file.read_text()))] == []


@pytest.mark.parametrize(
    ("config", "right", "wrong"),
    [
        ("{topology: mesh}", "topology", "topolgy"),
        ("{topology: mesh}", "mesh", "mesch"),
        ("{topology: {type: mesh, dims: [2]}}", "dims", "nodes"),
        ("{topology: {type: mesh, duplex: half}}", "duplex", "duplx"),
        ("{topology: {type: clusters, inner: {type: ring, nodes: 3}}}", "nodes", "node"),
        ("{router: {vcs: 2}}", "vcs", "vc"),
        ("{router: {vcs: 2}}", "2", "[2]"),
        ("{router: {selection: random}}", "random", "xy"),
        ("{traffic: [{type: uniform, load: 0.1}]}", "load", "laod"),
        ("{traffic: {type: uniform, injection: poisson}}", "poisson", "poison"),
        ("{traffic: {type: permutation, function: transpose}}", "transpose", "transpos"),
    ],
)
def test_the_schema_catches_a_slip(schema: Any, config: str, right: str, wrong: str) -> None:
    assert schema.is_valid(yaml.safe_load(config))
    assert not schema.is_valid(yaml.safe_load(config.replace(right, wrong)))


def test_the_option_reference_is_current() -> None:
    page = (ROOT / "docs/options.md").read_text()
    assert page == cli("list", "--markdown").stdout, (
        "build/flitsim list --markdown >docs/options.md"
    )
