import os
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.folder import ROOT


@pytest.mark.system
def test_the_wheels_launcher_builds_the_example(folder, tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    result = subprocess.run(
        [sys.executable, "-c", "import tagmill; tagmill.main()", "-c2", "--verbose"],
        cwd=folder.path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert str(tmp_path / "site/tagmill/workflow/Snakefile") in result.stderr
    assert folder.read("REPORT.md") == (ROOT / "REPORT.md").read_text()


def test_the_conda_pins_meet_the_projects_bounds():
    pins = dict(
        pin.split("==") for pin in yaml.safe_load((ROOT / "envs/tagmill.yaml").read_text())["dependencies"][-1]["pip"]
    )
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        assert pins[needed.name] in needed.specifier
