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


def test_the_image_has_the_conda_pins_and_its_extras():
    pins = [line for line in (ROOT / "envs/container.txt").read_text().splitlines() if not line.startswith("#")]
    assert set(pins) > set(yaml.safe_load((ROOT / "envs/lakehouse.yaml").read_text())["dependencies"][-1]["pip"])
    versions = dict(pin.split("==") for pin in pins)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for needed in map(Requirement, [*extras["iceberg"], *extras["postgres"], *extras["s3"]]):
        assert versions[needed.name] in needed.specifier


def test_the_images_context_has_all_of_the_wheel_and_no_data():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    let_in = {rule[1:] for rule in rules if rule.startswith("!")}
    packaged = {path.split("/")[0] for path in [*wheel["only-include"], *wheel["force-include"]]}
    assert rules[0] == "*" and let_in == packaged | {"pyproject.toml", "README.md", "deploy/entrypoint.sh"}
