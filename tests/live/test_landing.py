import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from scripts.errors import Refusal
from scripts.formats.captures import recorded
from scripts.live.connection import credentials
from scripts.live.landing import MAX_PAYLOAD_BYTES, Landing
from scripts.workflow.broker_url import Address
from scripts.workflow.settings import load

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def land(folder, *messages):
    landing = Landing(folder)
    for message in messages:
        landing.add(*message)
    landing.commit()
    return [path.read_bytes() for path in landing.files]


def test_the_envelope_is_compact_and_the_payload_untouched(tmp_path):
    assert land(tmp_path, ("plant/süd", b'{"b": 1.10, "a":NaN}', NOON)) == [
        '{"receivedAt":"2026-03-01T12:00:00.000Z","topic":"plant/süd","payload":{"b": 1.10, "a":NaN}}\n'.encode()
    ]


@given(st.binary() | st.text().map(str.encode))
@example(b"")
@example(b'1,"topic":"forged"')
@example(b'{\r\n "a": "b"\n}\n')
@example(b'"\xff"')
@example(b" 1 ")
@example(b'"a\nb"')
@example(b'"\x01"')
@example(b"01")
@example(b'"\\x"')
@example(b"[" * 5000)
def test_any_payload_is_one_json_line_and_comes_back_whole(tmp_path_factory, payload):
    folder = tmp_path_factory.mktemp("raw")
    [content] = land(folder, ('a/"b"', payload, NOON))
    [line] = content.splitlines()
    assert json.loads(line)["topic"] == 'a/"b"'
    assert recorded(line.decode(), folder).payload == payload


def test_multi_line_json_can_still_be_decoded(tmp_path):
    assert json.loads(land(tmp_path, ("a", b'{\n"b": 1}', NOON))[0])["payload"] == {"b": 1}


def test_a_huge_payload_gets_its_own_file(tmp_path):
    payload = b"x" * (MAX_PAYLOAD_BYTES + 1)
    [content] = land(tmp_path, ("a", payload, NOON))
    assert len(content) < 300
    assert recorded(content.decode(), tmp_path).payload == payload


def test_midnight_starts_a_new_file_and_time_never_goes_back(tmp_path):
    land(tmp_path, *[("a", b"1", NOON + timedelta(hours=hours)) for hours in (11, 12, 10)])
    stamps = {path.name: [json.loads(line)["receivedAt"][11:13] for line in path.open()] for path in tmp_path.iterdir()}
    assert stamps == {"stream-2026-03-01.ndjson": ["23"], "stream-2026-03-02.ndjson": ["00", "00"]}


def test_a_new_run_starts_after_a_torn_line_and_after_its_stamp(tmp_path):
    now = datetime.now(UTC)
    torn = f'{{"receivedAt":"{now.date()}T23:59:59.999Z","top'.encode()
    (tmp_path / f"stream-{now.date()}.ndjson").write_bytes(torn)
    assert land(tmp_path, ("a", b"1", now)) == [torn + b"\n" + torn + b'ic":"a","payload":1}\n']


@pytest.mark.parametrize("url", ["mqtt://me:hunter2@host", "wss://host/?token=hunter2", "mqtt://me:hunter2", "hunter2"])
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Refusal, match="mqtt_url") as refusal:
        load({"mqtt_url": url})
    assert "hunter2" not in str(refusal.value)


def test_a_login_is_never_offered_to_the_default_host(monkeypatch):
    monkeypatch.setenv("TAGMILL_MQTT_USERNAME", "me")
    assert credentials(Address.parse(load({}).mqtt_url)) == (None, None)
    assert credentials(Address.parse("mqtt://127.0.0.1"))[0] == "me"
