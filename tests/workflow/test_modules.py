"""Tagmill as a module of a user's own workflow."""

import re

import pytest

from tests.battery.made import ARBIN, cell, export
from tests.folder import ROOT, Folder
from tests.plant.made import birth, steady


def module(name, prefix=None):
    text = f'module {name}:\n    snakefile: "{ROOT.as_posix()}/Snakefile"\n    config: config\n'
    return text + (f'    prefix: "{prefix}"\n' if prefix else "") + f"use rule * from {name} as {name}_*\n\n"


def test_as_a_module_it_refuses_and_builds_alike(folder):
    host = folder.write("host/Snakefile", module("mill") + 'rule mine:\n    output: touch("mine")\n').parent
    folder.write("raw/stream-a.ndjson", steady(0, 3))
    assert re.fullmatch(r"stream-a.ndjson: no birth message, .* topic\.", folder.refusal(root=host))
    folder.write("raw/stream-0.ndjson", birth())
    said = folder.build(root=host)
    assert "rule mill_grid:" in said and not re.search(r"scripts/\S*\.py", said)
    assert said.splitlines()[-1] == f"  Charts: {folder / 'results/report.html'}"
    (folder / "raw/stream-a.ndjson").unlink()
    assert "tagmill" not in folder.build("mine", "--quiet", "host", root=host) and (folder / "REPORT.md").exists()


@pytest.fixture
def sites(whole):
    """A plant and a lab, each under its own prefix."""
    # A `run:` job reads the Snakefile again, as a cluster's does.
    own = 'rule mine:\n    input: "sites/plant/REPORT.md"\n    output: "mine"\n    run: open(output[0], "w")\n'
    whole.write("Snakefile", module("plant", "sites/plant") + module("lab", "lab/") + own)
    plant, lab = Folder(whole / "sites/plant"), Folder(whole / "lab")
    plant.write("raw/stream-a.ndjson", [birth(), *steady(0, 100)])
    plant.write("raw/stream-b.ndjson", steady(100, 200))
    plant.write("config.yaml", "window_minutes: 15\nsweep: {fill_continuous: [hold]}\n")
    lab.write("raw/battery/a.csv", export(cell(1), ARBIN))
    return plant, lab


def test_each_prefix_is_a_working_folder_of_its_own(whole, sites):
    plant, lab = sites
    said = whole.build("plant_all", "plant_sweep", "lab_all", root=whole.path)
    assert f"  Report: {plant / 'REPORT.md'}" in said and f"  Report: {lab / 'results/battery/report.html'}" in said
    assert {path.name for path in whole.path.iterdir()} == {".snakemake", "Snakefile", "raw", "sites", "lab"}
    assert "Nothing to be done" in whole.build("plant_all", "lab_all", root=whole.path)

    plant.write("REPORT.md", "mine")
    (plant / "raw/stream-b.ndjson").unlink()
    said = whole.build("plant_all", "mine", root=whole.path)
    assert [path.read_text() for path in plant.path.glob("kept/*/REPORT.md")] == ["mine"]
    assert "tagmill: in sites/plant/, removed" in said
    assert "because raw/stream-b.ndjson is gone" in said and not (plant / "results/sweep.csv").exists()

    for site in sites:
        as_a_module = site.results()
        site.build("--forceall")
        assert site.results() == as_a_module
    assert not (lab / "kept").exists()


def test_a_host_keeps_its_default_target_and_a_refusal_names_the_site(folder):
    folder.write("Snakefile", 'rule mine:\n    output: touch("mine")\n\n' + module("north", "north"))
    folder.write("north/raw/stream-a.ndjson", [birth(), *steady(0, 9)])
    folder.write("other/stream-a.ndjson", [birth(), *steady(0, 9)])
    assert folder.planned(root=folder.path) == {"mine"}
    assert "north_compare" in folder.planned("north_compare", "--config", "compare_with=../other", root=folder.path)
    assert folder.refusal("north_battery", "-n", root=folder.path).startswith("in north/, raw/ holds no battery")
    folder.write("Snakefile", module("north", "north"))
    assert "north_all" in folder.planned(root=folder.path)
