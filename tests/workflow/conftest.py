import shutil

import pytest
from filelock import FileLock

from tests.folder import ROOT, Folder
from tests.plant.made import birth, steady


@pytest.fixture(scope="session")
def built_once(tmp_path_factory, worker_id):
    shared = tmp_path_factory.getbasetemp() / ("." if worker_id == "master" else "..")
    with FileLock(shared / "built.lock"):
        folder = Folder(shared / "built")
        if not (folder / "REPORT.md").exists():
            folder.write("raw/stream-a.ndjson", [birth(), *steady(0, 200)])
            folder.write("raw/stream-b.ndjson", steady(200, 400))
            folder.build()
    return folder


@pytest.fixture
def built(built_once, tmp_path):
    """A folder with two captures and a finished build."""
    return Folder(shutil.copytree(built_once.path, tmp_path / "copy"))


@pytest.fixture
def checkout(tmp_path):
    """A copy of the workflow that a test may edit."""
    left_out = shutil.ignore_patterns(".*", "raw", "processed", "results", "tests")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=left_out)
