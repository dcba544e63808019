import shutil

import pytest
from filelock import FileLock

from tests.manual.walking import walk


@pytest.fixture(scope="session")
def site(tmp_path_factory, worker_id):
    """The folder in which the first walk-through ends."""
    shared = (tmp_path_factory.getbasetemp() / ("." if worker_id == "master" else "..")).resolve()
    with FileLock(shared / "walked.lock"):
        if not (done := shared / "walked/done").exists():
            shutil.rmtree(done.parent, ignore_errors=True)
            done.parent.mkdir()
            walk("walk-review.md", done.parent, "my-site")
            done.touch()
    return done.with_name("my-site")
