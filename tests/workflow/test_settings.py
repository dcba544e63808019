from datetime import date

import pytest
import yaml

from scripts.errors import Refusal
from scripts.tools.describe_settings import described
from scripts.workflow.settings import Settings, load
from tests.folder import ROOT


def test_config_yaml_and_the_settings_page_say_what_the_model_says():
    """Run `python -m scripts.tools.describe_settings` to mend a failure."""
    assert all(field.description for field in Settings.model_fields.values())
    assert list(yaml.safe_load((ROOT / "config.yaml").read_text())) == list(Settings.model_fields)
    assert {path: path.read_text() for path in described()} == described()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window_minutes", 0),
        ("window_minutes", "nan"),
        ("window_minutes", True),
        ("fill_continuous", "linear"),
        ("watermark_allowances", [-1]),
        ("tag_ranges", {"a": [5, 1]}),
        ("period", "03/2026"),
        ("period", ["2026-03-02", "2026-03-01"]),
        ("shifts", {"early": "25:00"}),
        ("shifts", {"a": "6:00", "b": "06:00"}),
        ("completeness_target_pct", 101),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(Refusal, match=f"--config: the setting `{name}"):
        load({name: value})


def test_the_command_lines_text_becomes_values():
    settings = load({"max_gap_minutes": "null", "simulate_disturbances": "false", "watermark_allowances": "60,5"})
    assert (settings.max_gap_minutes, settings.simulate_disturbances) == (None, False)
    assert settings.watermark_allowances == [5, 60]


def test_a_folders_table_adds_to_the_default_one(tmp_path):
    (tmp_path / "config.yaml").write_text("\ufeffunit_ranges:\r\n  bar: [0, 9]\r\n")
    assert {"bar", "%"} <= load({}, tmp_path).unit_ranges.keys()


@pytest.mark.parametrize(
    ("text", "cause"), [("a: [", "not valid YAML"), ("window_minutes=5", "key: value"), ("x: 1", "no setting `x`")]
)
def test_a_broken_config_file_is_named(tmp_path, text, cause):
    (tmp_path / "config.yaml").write_text(text)
    with pytest.raises(Refusal, match=f"config.yaml.*{cause}"):
        load({}, tmp_path)


@pytest.mark.parametrize(
    ("period", "start", "end"),
    [
        ("2026-03", "2026-02-28 23:00", "2026-03-31 22:00"),
        (2026, "2025-12-31 23:00", "2026-12-31 23:00"),
        (date(2026, 12, 31), "2026-12-30 23:00", "2026-12-31 23:00"),
        ("2026-03-01,2026-03-02 06:00", "2026-02-28 23:00", "2026-03-02 05:00"),
        ({"start": "2026-03", "end": "2026-03-02T00:00Z"}, "2026-02-28 23:00", "2026-03-02 00:00"),
    ],
)
def test_a_period_is_in_local_time(period, start, end):
    assert [f"{time:%F %R}" for time in load({"period": period, "timezone": "Europe/Oslo"}).period] == [start, end]
