"""Which pipeline a line of a capture belongs to."""

import json
import re

import pytest

from scripts.formats.captures import MAY_BE_NO_ORDINARY_ONE, LineKind, kind_of, kinds_in
from scripts.plant.ingest.shapes import Shapes
from tests.battery.made import process as process_battery
from tests.battery.test_messages import LINES
from tests.plant.made import birth, line, process, sample

RECORD = {"test_id": "a", "record_number": 1}
NODE = line(0, "spBv1.0/g/NDATA/n", None)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (birth(), LineKind.PLANT),
        (sample(0, level=1), LineKind.PLANT),
        (sample(0, level=1)[:180], LineKind.IRREGULAR),
        (sample(0, record_number=1), LineKind.PLANT),
        (birth(tags=[{"name": "spBv1.0/g/n"}]), LineKind.PLANT),
        (NODE, LineKind.SPARKPLUG),
        (json.dumps({"payloadBase64": "A" * 500, "topic": "spBv1.0/g/NDATA/n"}), LineKind.SPARKPLUG),
        (line(0, "plant/lab/telemetry", RECORD), LineKind.BATTERY),
        (json.dumps(RECORD | {"metadata": {"metrics": ["soc"]}}), LineKind.BATTERY),
        (line(0, "plant/tank/event", {}), LineKind.PLANT_EVENT),
        (line(0, "site/pump", 4.2), LineKind.MQTT),
        (line(0, "plant/line/pump", {"record_number": 4, "metrics": []}), LineKind.MQTT),
        (line(0, "plant/line/telemetry", {"flow": 4.2}), LineKind.IRREGULAR),
        (line(0, "site/pump", 4.2)[:50], LineKind.UNKNOWN),
        ("", LineKind.UNKNOWN),
    ],
    ids=range(15),
)
def test_a_lines_kind(text, kind):
    assert kind_of(text) is kind
    assert kind in (LineKind.MQTT, LineKind.UNKNOWN) or re.search(MAY_BE_NO_ORDINARY_ONE, text)


def test_a_word_in_a_tags_name_makes_a_file_no_other_pipelines_input():
    assert kinds_in([sample(0, record_number=1, **{"spBv1.0/": 2}).encode()]) == {LineKind.PLANT}
    assert kinds_in([birth().encode(), (NODE + json.dumps(RECORD)).encode()]) == {
        LineKind.PLANT,
        LineKind.SPARKPLUG,
        LineKind.BATTERY,
    }


def test_the_json_decoder_leaves_sparkplug_lines_alone_wherever_their_topic_stands():
    resaved = json.dumps(json.loads(NODE) | {"payloadBase64": "A" * 500}, sort_keys=True) + "\n"
    assert process([birth(), resaved, sample(0, level=1)]).rejected.is_empty()


def test_a_line_that_the_json_decoder_takes_at_a_glance_is_the_plants():
    for text in (sample(0, record_number=1), sample(0, **{'"record_number":': 1, "spBv1.0/": 2})):
        assert Shapes().learn(text.strip()) and kind_of(text) is LineKind.PLANT


def test_under_raw_battery_no_line_is_left_to_another_pipeline(tmp_path):
    result = process_battery(tmp_path, "".join([*LINES, sample(0, level=1)]))
    assert result.quarantine["line"].to_list() == [len(LINES) + 1]
