"""A folder that a released format built comes up to date by a plain build."""

import shutil
import subprocess
import tarfile
from io import BytesIO

import pytest

from tests.folder import ROOT, Folder
from tests.plant.made import at, birth, steady

RELEASES = {"format 1": "783a81f", "format 2": "ea93b67"}


def files(folder):
    """But for the logs, and the hidden records."""
    found = (path.relative_to(folder.path) for path in (folder / "processed").rglob("[!.]*") if path.is_file())
    return {path for path in found if path.parts[1] != "logs"}


@pytest.mark.parametrize("release", RELEASES)
def test_it_ends_as_a_build_from_nothing_does(whole, tmp_path, release):
    archive = shutil.which("git") and subprocess.run(
        ["git", "archive", RELEASES[release]], cwd=ROOT, capture_output=True
    )
    if not archive or archive.returncode:
        pytest.skip("the project's history is not here")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as content:
        content.extractall(tmp_path / "release", filter="data")
    fresh = Folder(tmp_path / "fresh")
    for folder in (whole, fresh):
        folder.write("raw/stream-a.ndjson", [birth(), *steady(0, 300)])
        folder.write("raw/historian/a.csv", ["Time,x\n", *(f"{at(row):%F %T},{row % 7}\n" for row in range(300))])
    whole.build(root=tmp_path / "release")
    for folder in (Folder(whole.path), fresh):
        folder.build()
    assert whole.results() == fresh.results() and files(whole) == files(fresh)
    assert not (whole / "kept").exists()
