from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _work_in_a_scratch_directory(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
