import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.folder import Folder

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "work folder")


@pytest.fixture(scope="session")
def reference():
    if not os.environ.get("TAGMILL_REFERENCE_DATA"):
        pytest.skip("TAGMILL_REFERENCE_DATA does not name the folder of reference data")
    return Path(os.environ["TAGMILL_REFERENCE_DATA"])
