"""`plot` and `report` find their script in each layout that an installation has."""

import shutil
import subprocess
from pathlib import Path

import pytest

import flitsim


def put_script(folder: str) -> None:
    script = Path(folder, "flitsim-figures")
    script.write_text(f"#!/bin/sh\necho {folder}\n")
    script.chmod(0o755)


def script_run(name: str, program: str | None = None) -> str:
    """The folder of the script that runs when the program is started under that name."""
    environment = {"PATH": str(Path("path").absolute())}
    words = [name, "plot", "out"]
    return subprocess.check_output(words, executable=program, env=environment, text=True).strip()


@pytest.fixture(autouse=True)
def _install() -> None:
    for folder in ("bin", "path", "launcher"):
        Path(folder).mkdir()
        put_script(folder)
    shutil.copy(flitsim.program(), "bin/flitsim")


@pytest.mark.parametrize("name", ["bin/flitsim", "path/flitsim", "flitsim"])
def test_the_script_beside_the_program_wins_even_through_a_link(name: str) -> None:
    Path("path/flitsim").symlink_to("../bin/flitsim")
    assert script_run(name) == "bin"


def test_a_wheels_launcher_has_the_script_beside_it() -> None:
    Path("bin/flitsim-figures").unlink()
    Path("launcher/flitsim").touch()
    assert script_run("launcher/flitsim", program="bin/flitsim") == "launcher"


def test_a_program_on_its_own_uses_the_path() -> None:
    Path("bin/flitsim-figures").unlink()
    assert script_run("bin/flitsim") == "path"
