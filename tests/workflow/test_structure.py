"""What the code's layout promises."""

import configparser
import re

import polars as pl
import pytest

from scripts.simulator.process import tags
from scripts.workflow import rebuilds
from tests.folder import ROOT

RULES = "".join(path.read_text() for path in sorted(ROOT.glob("rules/*.smk")))


def test_import_linter_protects_every_rules_script():
    (config := configparser.ConfigParser()).read(ROOT / ".importlinter")
    scripts = {path.replace("/", ".") for path in re.findall(r'"\.\./(scripts/.*)\.py"', RULES)}
    assert set(config["importlinter:contract:scripts"]["protected_modules"].split()) == scripts


def test_every_rule_that_makes_files_declares_its_own_code():
    rules = re.findall(r"^(?:rule|checkpoint) .*\n(?:    .*\n)+", RULES, re.MULTILINE)
    making = [rule for rule in rules if "    output:" in rule]
    assert len(making) > 25
    for rule in making:
        assert f'code=code("{re.search(r"../scripts/(.*).py", rule)[1].replace("/", ".")}"' in rule


def test_rule_files_only_declare():
    assert not re.search(r"^\s*(def|for|class) ", RULES, re.MULTILINE)


def test_what_the_courses_checker_reads():
    [decode], [validate] = (list(ROOT.glob(f"scripts/**/*{word}*.py")) for word in ("decode", "validate"))
    assert decode.read_text().count(".collect(") == decode.read_text().count("scan_ndjson(") == 1
    assert all(words in validate.read_text() for words in ("DataFrameSchema(", "birth.tags", "lazy=True"))
    source = RULES + "".join(path.read_text() for path in ROOT.glob("scripts/**/*.py"))
    assert sum(tag.name in source for tag in tags()) < 20


@pytest.mark.parametrize(
    "statement",
    [
        "import scripts.room.used",
        "from scripts.room import (\n    used as other,\n)",
        "from .used import name",
        "from . import used",
        "def late():\n    if True:\n        from scripts.room.used import name",
    ],
)
def test_every_form_of_import_is_followed(tmp_path, monkeypatch, statement):
    (room := tmp_path / "scripts/room").mkdir(parents=True)
    texts = {
        "rule": f'{statement}\n"from scripts.room import unused"',
        "used": "import os",
        "unused": "",
        "__init__": "",
    }
    for name, text in texts.items():
        (room / f"{name}.py").write_text(text)
    monkeypatch.setattr(rebuilds, "ROOT", tmp_path)
    monkeypatch.setattr(rebuilds, "_file", rebuilds._file.__wrapped__)
    assert {path.stem for path in rebuilds.sources("room.rule")} == {"rule", "used", "__init__"}


def test_the_rule_that_the_docs_add_is_built(built, checkout):
    script, rule = re.findall(r"```python\n(.*?)```", (ROOT / "docs/developing.md").read_text(), re.DOTALL)
    (checkout / "scripts/plant/tables/peaks.py").write_text(script)
    rules = checkout / "rules/plant.smk"
    rules.write_text(rules.read_text().replace("PLANT_RULES = ", f'{rule}\n\nPLANT_RULES = "peaks " + '))
    built.build(root=checkout)
    highest = built.read("processed/tidy.parquet").group_by("tag").agg(pl.col("value").max()).sort("tag")
    assert built.read("results/peaks.csv").equals(highest)
