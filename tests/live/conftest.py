import pytest

from tests.live.watched import Watched


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "pumps").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr("os.fsync", lambda _: None)


@pytest.fixture
def site(in_a_folder):
    return Watched()
