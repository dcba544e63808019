"""Which pipeline a line of a capture belongs to."""

import json
import re

import pytest

from scripts.formats.captures import MAY_BE_NO_ORDINARY_ONE, Kind, kind_of, kinds_in
from scripts.plant.ingest.shapes import Shapes
from tests.battery.made import process as process_battery
from tests.battery.test_messages import LINES
from tests.plant.made import birth, line, process, sample

RECORD = {"test_id": "a", "record_number": 1}
NODE = line(0, "spBv1.0/g/NDATA/n", None)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (birth(), Kind.PLANT),
        (sample(0, level=1), Kind.PLANT),
        (sample(0, level=1)[:180], Kind.IRREGULAR),
        (sample(0, record_number=1), Kind.PLANT),
        (birth(tags=[{"name": "spBv1.0/g/n"}]), Kind.PLANT),
        (NODE, Kind.SPARKPLUG),
        (json.dumps({"payloadBase64": "A" * 500, "topic": "spBv1.0/g/NDATA/n"}), Kind.SPARKPLUG),
        (line(0, "plant/lab/telemetry", RECORD), Kind.BATTERY),
        (json.dumps(RECORD | {"metadata": {"metrics": ["soc"]}}), Kind.BATTERY),
        (line(0, "plant/tank/event", {}), Kind.PLANT_EVENT),
        (line(0, "site/pump", 4.2), Kind.MQTT),
        (line(0, "plant/line/pump", {"record_number": 4, "metrics": []}), Kind.MQTT),
        (line(0, "plant/line/telemetry", {"flow": 4.2}), Kind.IRREGULAR),
        (line(0, "site/pump", 4.2)[:50], Kind.UNKNOWN),
        ("", Kind.UNKNOWN),
    ],
    ids=range(15),
)
def test_a_lines_kind(text, kind):
    assert kind_of(text) is kind
    assert kind in (Kind.MQTT, Kind.UNKNOWN) or re.search(MAY_BE_NO_ORDINARY_ONE, text)


def test_a_word_in_a_tags_name_makes_a_file_no_other_pipelines_input():
    assert kinds_in([sample(0, record_number=1, **{"spBv1.0/": 2}).encode()]) == {Kind.PLANT}
    assert kinds_in([birth().encode(), (NODE + json.dumps(RECORD)).encode()]) == {
        Kind.PLANT,
        Kind.SPARKPLUG,
        Kind.BATTERY,
    }


def test_the_json_decoder_leaves_sparkplug_lines_alone_wherever_their_topic_stands():
    resaved = json.dumps(json.loads(NODE) | {"payloadBase64": "A" * 500}, sort_keys=True) + "\n"
    assert process([birth(), resaved, sample(0, level=1)]).rejected.is_empty()


def test_a_line_that_the_json_decoder_takes_at_a_glance_is_the_plants():
    for text in (sample(0, record_number=1), sample(0, **{'"record_number":': 1, "spBv1.0/": 2})):
        assert Shapes().learn(text.strip()) and kind_of(text) is Kind.PLANT


def test_under_raw_battery_no_line_is_left_to_another_pipeline(tmp_path):
    result = process_battery(tmp_path, "".join([*LINES, sample(0, level=1)]))
    assert result.quarantine["line"].to_list() == [len(LINES) + 1]
