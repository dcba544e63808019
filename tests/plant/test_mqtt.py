"""Ordinary MQTT messages, with no birth."""

import base64
import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from scripts.errors import Refusal
from tests.plant.made import birth, process, sample
from tests.plant.site import export

START, COUNT = datetime(2026, 3, 17, 8, tzinfo=UTC), 12
DELAY = timedelta(seconds=2)
FLOWS = [30.5 + row for row in range(COUNT)]


def at(row):
    return START + timedelta(seconds=10 * row)


def iso(row):
    return f"{at(row):%FT%TZ}"


def ms(row):
    return int(at(row).timestamp() * 1000)


def line(arrival, topic, payload, **more):
    sent = {"payload": None, "payloadBase64": base64.b64encode(payload).decode()} if isinstance(payload, bytes) else {}
    return json.dumps({"receivedAt": f"{arrival:%FT%T.%fZ}", "topic": topic, **more, "payload": payload} | sent) + "\n"


def capture(payload, topic="t"):
    return [line(at(row) + DELAY, topic, payload(row, FLOWS[row])) for row in range(COUNT)]


def read(*files, **changes):
    return process(mqtt=files, **{"max_gap_minutes": "auto"} | changes)


def series(result):
    tags = result.tidy.cast({"tag": pl.String}).partition_by("tag", as_dict=True)
    return {tag: own["value"].to_list() for (tag,), own in tags.items()}


def ua(row, fields, **more):
    message = {"DataSetWriterId": 7, "SequenceNumber": row, "MetaDataVersion": {"MajorVersion": 1}, "Payload": fields}
    return {"MessageId": str(row), "MessageType": "ua-data", "PublisherId": "skid", "Messages": [message | more]}


def telegraf(row, value, host="edge"):
    return {"fields": {"Flow": value}, "name": "modbus", "tags": {"host": host}, "timestamp": ms(row) // 1000}


UNTIMED = {
    "a bare number": ("t", lambda row, v: v),
    "in quotes": ("t", lambda row, v: str(v)),
    "as text with a unit": ("t", lambda row, v: f"+{v} m3/h\r\n".encode()),
    "encoded twice": ("t/flow", lambda row, v: json.dumps({"flow": v})),
    "total solids": ("t/TS", lambda row, v: {"TS": v, "serial": row, "created_at": iso(0)}),
    "flat, with ids": ("t/flow", lambda row, v: {"seq": row, "id": row, "messageId": f"m{row}", "flow": v}),
    "nested": ("t/a/b", lambda row, v: {"a": {"b": v}, "fw_version": 3}),
    "with an uptime": ("t/flow", lambda row, v: {"ts": 1000 * row, "flow": v}),
    "a voltage": ("t/v", lambda row, v: {"v": v, "batch_id": 4}),
}
TIMED = {
    "seconds": ("t/flow", lambda row, v: {"ts": ms(row) / 1000, "flow": v}),
    "nanoseconds as text": ("t", lambda row, v: {"timestamp": f"{ms(row)}000000", "value": v, "unit": "m3/h"}),
    "an offset": ("t/flow", lambda row, v: {"Time": f"{at(row) + timedelta(hours=1):%FT%T}+01:00", "flow": v}),
    "a date and a time": ("t/flow", lambda row, v: {"date": "17.03.2026", "time": f"{at(row):%T}", "flow": v}),
    "a header": ("t/p1/flow", lambda row, v: {"meta": {"ts": ms(row), "deviceId": "p1"}, "data": {"flow": v}}),
    "a pair": ("t", lambda row, v: [ms(row), v]),
    "a row": ("t", lambda row, v: [[ms(row), v, 192]]),
    "columns": ("t", lambda row, v: {"timestamps": [ms(row)], "values": [v]}),
    "by time": ("t/flow", lambda row, v: {"flow": {str(ms(row)): v}}),
    ".NET": ("t/flow", lambda row, v: {"time": f"/Date({ms(row)})/", "flow": v}),
    "SiteWise": ("t", lambda row, v: {"value": {"doubleValue": v}, "timestamp": {"timeInSeconds": ms(row) // 1000}}),
    "SenML": ("t/d:flow", lambda row, v: [{"bn": "d:", "bt": ms(row) / 1000 + 5}, {"n": "flow", "t": -5, "v": v}]),
    "ThingsBoard": ("t/flow", lambda row, v: [{"ts": ms(row), "values": {"flow": v}}]),
    "Kepware": (
        "t/A.Flow",
        lambda row, v: {"timestamp": ms(row) + 900, "values": [{"id": "A.Flow", "v": v, "q": True, "t": ms(row)}]},
    ),
    "Kepware's own template": ("t/Flow", lambda row, v: [{"tagname": "Flow", "timestamp": ms(row), "value": v}]),
    "OPC UA": ("t/skid/7/Flow", lambda row, v: ua(row, {"Flow": v}, Timestamp=iso(row), Status=0)),
    "a writer's id with a point": (
        "t/7/Flow",
        lambda row, v: {"DataSetWriterId": 7.0, "Timestamp": iso(row), "Payload": {"Flow": v}},
    ),
    "OPC UA's data values": (
        "t/skid/7/Flow",
        lambda row, v: ua(
            row,
            {"Flow": {"Value": {"Type": 11, "Body": v}, "SourceTimestamp": iso(row), "ServerTimestamp": iso(row + 1)}},
            Timestamp=iso(row + 1),
        ),
    ),
    "Telegraf": ("t/modbus/edge/Flow", telegraf),
    "Telegraf's batch": ("t/modbus/edge/Flow", lambda row, v: {"metrics": [telegraf(row, v)]}),
    "Telegraf's lines": (
        "t/mod bus/edge/Flow",
        lambda row, v: rf"mod\ bus,host=edge Flow={v} {ms(row)}000000".encode(),
    ),
}


def test_each_shape_gives_the_same_readings_and_says_whose_time_they_have():
    shapes = UNTIMED | TIMED
    result = read([each for name, (_, payload) in shapes.items() for each in capture(payload, name)])
    expected = {name + tag[1:]: name for name, (tag, _) in shapes.items()}
    assert series(result) == dict.fromkeys(expected, FLOWS) and result.quarantine.is_empty()
    for tag, name in expected.items():
        times = [at(row) + DELAY * (name in UNTIMED) for row in range(COUNT)]
        assert result.tidy.filter(tag=tag)["event_time"].to_list() == times, name
    assert dict(result.topics.select("topic", "time_from").rows()) == {
        name: "arrival" if name in UNTIMED else "payload" for name in shapes
    }
    assert result.plant.regimes[0].interval_seconds == 10
    assert {tag.unit for tag in result.plant.tags} == {"", "m3/h"}


@pytest.mark.parametrize("key", ["device_id", "id", "sensor", "whatever"])
def test_things_that_share_a_topic_are_never_blended(key):
    lines = [
        line(at(row), "t", {key: name, "flow": FLOWS[row] + shift})
        for row in range(COUNT)
        for name, shift in (("north", 0), ("south", 100))
    ]
    first = line(at(-1), "t", {"seq": 0})
    assert series(read([first, *lines[:-1]], lines[-1:])) == {
        "t/north/flow": FLOWS,
        "t/south/flow": [flow + 100 for flow in FLOWS],
    }


def test_names_of_equal_parts_stay_apart_and_a_conversion_is_no_version():
    pairs = [("A", "B"), ("B", "A"), ("B", "B")]
    lines = [
        line(at(0), "t", {"site": "A", "line_id": one, "tank_id": other, "conversion": 1.5}) for one, other in pairs
    ]
    assert set(series(read(lines))) == {f"t/A/{one}/{other}/conversion" for one, other in pairs}


def test_a_unit_that_changes_overnight_makes_another_tag():
    days = [
        [line(at(row), "t", {"value": value, "unit": unit})] for row, value, unit in [(0, 20, "°C"), (9000, 68, "°F")]
    ]
    assert series(read(*days)) == {"t": [20], "t [°F]": [68]}


def test_words_and_switches_are_states_and_other_text_is_no_tag():
    def payload(row, flow):
        return {"pump": ["RUN", "STOP"][row % 2], "door": row > 5, "site_note": "none", "wave": [1] * 50, "t": flow}

    result = read([*capture(payload), *capture(lambda row, _: [b"ON", b"OFF"][row // 6], "valve")])
    words = {tag.name: tag.words for tag in result.plant.tags}
    assert words == {"t/pump": ("RUN", "STOP"), "t/door": ("false", "true"), "t/t": (), "valve": ("OFF", "ON")}
    assert result.counts["quarantined_by_reason"] == {"not a measurement": 2 * COUNT}


@pytest.mark.parametrize(
    ("payload", "good", "bad"),
    [
        (lambda v, q: {"id": "a", "v": v, "q": q}, True, False),
        (lambda v, q: {"value": v, "quality": q}, 192, 0),
        (lambda v, q: {"flow": v, "quality": q}, "GOOD", "Bad"),
        (lambda v, q: {"Value": v, "StatusCode": q}, 0, {"Code": 0x80000000, "Symbol": "Bad"}),
        (lambda v, q: ua(0, {"Flow": v}, Status=q), 0, 0x80340000),
        (
            lambda v, q: telegraf(0, v) | {"fields": {"F": v, "Quality": q}, "timestamp": 0},
            "OK (0x0)",
            "x (0x808D0000)",
        ),
        (lambda v, q: {"Value": v, "Status": q}, {"Symbol": "Good"}, {"Code": 0x80000000}),
        (lambda v, q: {"value": v, "error": q}, False, True),
        (lambda v, q: {"flow": v, "is_valid": q}, True, False),
        (lambda v, q: {"flow": v, "flow_quality": q}, 192, 0),
        (lambda v, q: {"name": "a", "value": v, "properties": {"Quality": {"value": q}}}, 192, 0),
    ],
    ids=range(11),
)
def test_a_bad_quality_costs_its_reading(payload, good, bad):
    result = read(capture(lambda row, flow: payload(flow, bad if row == 3 else good)))
    assert list(series(result).values()) == [FLOWS[:3] + FLOWS[4:]]
    assert result.counts["quarantined_by_reason"] == {"bad status": 1}


def test_a_yield_is_no_quality():
    assert set(series(read(capture(lambda row, flow: {"quality": 0.9 + row / 1000, "rate": flow})))) == {
        "t/quality",
        "t/rate",
    }


def test_mqtt_tags_names_the_fields_or_ignores_a_topic():
    def payload(row, flow):
        return {
            "hdr": {"wann": f"{at(row):%d%m%y %H%M%S}"},
            "was": "Flow",
            "wert": flow,
            "ok": int(row != 3),
            "rssi": 1,
        }

    stated = {"time": "hdr.wann", "time_format": "%d%m%y %H%M%S", "name": "was", "value": "wert", "quality": "ok"}
    lines = capture(payload, "a/b") + capture(lambda row, flow: flow, "noise/1")
    result = read(lines, mqtt_tags={"#": "ignore", "a/+": stated | {"good_quality": [1]}})
    assert series(result) == {"a/b/Flow": FLOWS[:3] + FLOWS[4:]} and result.tidy["event_time"][0] == START
    assert (
        result.topics.filter("ignored")["topic"].to_list() == ["noise/1"] and result.counts["other_messages"] == COUNT
    )


def test_local_times_need_their_zone():
    lines = capture(lambda row, flow: {"Time": f"{at(row) - timedelta(hours=4):%FT%T}", "flow": flow})
    with pytest.raises(Refusal, match=r"`time in another zone`.*Set `timezone`"):
        read(lines)
    as_a_count = capture(lambda row, flow: {"ts": ms(row) - 4 * 3_600_000, "flow": flow}, "plug")
    beside_others = read(lines + as_a_count + capture(lambda row, flow: flow, "good"))
    assert series(beside_others) == {"good": FLOWS} and len(beside_others.quarantine) == 2 * COUNT
    assert read(lines, timezone="America/New_York").tidy["event_time"][0] == START
    assert read(lines, mqtt_tags={"t": {"time": None}}).tidy["event_time"][0] == START + DELAY


def test_the_arrival_settles_a_date_and_the_hour_that_comes_twice():
    times = [datetime(2026, 11, 1, 5, 30, tzinfo=UTC) + timedelta(minutes=20 * row) for row in range(4)]
    clocks = ["11/01/2026 01:30", "11/01/2026 01:50", "11/01/2026 01:10", "11/01/2026 01:30"]
    lines = [line(time, "t", {"time": clock, "value": 1.5}) for time, clock in zip(times, clocks, strict=True)]
    assert read(lines, timezone="America/New_York").tidy["event_time"].to_list() == times


def test_a_retained_value_is_new_only_if_it_differs_also_on_another_day():
    today = [
        line(at(0), "set", 4.5, retained=True),
        *capture(lambda row, flow: flow),
        line(at(20), "t", 41.5, retained=True),
    ]
    tomorrow = [
        line(at(9000), "set", 4.5, retained=True),
        line(at(9000), "t", 50, retained=True),
        line(at(9001), "t", 50),
    ]
    result = read(today, tomorrow)
    assert series(result) == {"set": [4.5], "t": [*FLOWS, 50, 50]} and result.duplicates == 2


def test_a_backlog_that_lands_at_one_instant_is_kept():
    lines = capture(lambda row, flow: flow) + [line(at(20), "t", value) for value in (1.5, 2.5, 2.5, 3.5)]
    result = read(lines)
    assert series(result) == {"t": [*FLOWS, 1.5, 2.5, 3.5]} and result.duplicates == 1
    backlog = [line(at(21) + timedelta(milliseconds=row // 5), "t", row + 0.5) for row in range(400)]
    assert read(lines + backlog).plant.regimes[0].interval_seconds == 10


def test_lateness_and_the_tag_table_apply():
    lines = capture(lambda row, flow: {"ts": ms(row), "flow": flow})
    late = line(at(20), "t", {"ts": ms(5), "flow": 35.5})
    result = read([*lines[:5], *lines[6:], late], tag_table="tag,unit,max\nt/flow,l/s,41\n")
    assert result.tidy["lateness_min"].max() == pytest.approx(5 / 6) and result.plant.tags[0].unit == "l/s"
    assert result.counts["quarantined_by_reason"] == {"out of range": 1}


def test_every_line_is_accounted_for():
    odd = [
        '{"receivedAt":"2026-03-17T08:05:00Z","topic":"t","payload":{"fl\n',
        line(at(30), "t", b"\xff\xd8"),
        line(at(31), "t", {"flow": 1}).replace("2026-03", "soon"),
        "\n",
        line(at(32), "t", b""),
        line(at(33), "t", {"MessageType": "ua-metadata", "MetaData": {"Count": 3}}),
        line(at(34), "$tagmill/session-lost", {}),
        line(at(35), "t", {"flow": float("nan")}),
        line(at(36), "t", {"flow": 10**400}),
        line(at(37), "t", {"flow": 1, "timestamp": "yesterday"}),
        line(at(38), "t", {"flow": "2 bar"}),
        line(at(39), "t", ("m " + ",".join(['a="b"'] * 60) + " ?").encode()),
    ]
    result = read(capture(lambda row, flow: {"flow": f"{flow} l/s"}) + odd)
    assert result.rejected["line"].to_list() == [13, 14, 15] and result.counts["other_messages"] == 3
    reasons = {"not a finite number": 2, "missing value": 1, "unreadable event time": 1}
    assert result.counts["quarantined_by_reason"] == reasons
    assert series(result) == {"t/flow": FLOWS, "t/flow [bar]": [2]}
    assert result.counts["sessions_lost"] == [at(34).isoformat()]


def test_a_file_of_two_formats_has_each_line_read_once():
    lines = [birth(), *(sample(minute, level=minute) for minute in range(5)), "torn\n"]
    lines += [line(datetime(2026, 3, 1, 0, minute, tzinfo=UTC), "site/pump", minute + 0.5) for minute in range(5)]
    result = process(lines, mqtt=[lines])
    assert series(result) == {"level": [0, 1, 2, 3, 4], "site/pump": [0.5, 1.5, 2.5, 3.5, 4.5]}
    assert len(result.rejected) == 1 and result.tidy["lateness_min"].max() == 0


def test_a_capture_with_no_readings_does_not_stop_an_export():
    pictures = capture(lambda row, flow: b"\xff\xd8")
    assert len(read(pictures, exports=[export(a=[1.5, 2.5, 3.5])]).tidy) == 3
    with pytest.raises(Refusal, match=r"no message has a number or a state.*\(line 1: the payload is neither"):
        read(pictures)


@pytest.mark.parametrize(
    ("key", "names"), [("mac", ["A4:01", "A4:02"]), ("ip", ["10.0.0.1", "10.0.0.2"]), ("slave", [1, 2])]
)
def test_things_that_read_alike_are_told_apart_by_their_turns(key, names):
    lines = [line(at(row), "t", {key: names[row % 2], "flow": 30.5 + row % 3}) for row in range(COUNT)]
    assert set(series(read(lines))) == {f"t/{name}/flow" for name in names}


def test_a_text_that_may_be_no_number_is_none():
    lines = [line(at(row), "t", text) for row, text in enumerate(["1.5", "20,55", "01E0", -9999, "1e+3"])]
    assert series(read(lines)) == {"t": [1.5, 1000]}
    assert series(read(lines, decimal_mark="comma")) == {"t": [1.5, 20.55, 1000]}


def test_a_stated_field_that_never_comes_is_refused():
    with pytest.raises(Refusal, match="no message on t has the field `slav`"):
        read(capture(lambda row, flow: {"slave": 1, "flow": flow}), mqtt_tags={"t": {"name": "slav"}})


@pytest.mark.parametrize("case", ["bare-number", "kepware", "opcua-pubsub", "telegraf"])
def test_the_reference_captures(reference, case):
    folder = reference / "inputs/mqtt" / case
    found = series(read((folder / "raw/stream-x.ndjson").read_bytes()))
    for tag, values in zip(json.loads((folder / "expected.json").read_bytes())["tags"], found.items(), strict=True):
        assert values[0].endswith(tag["name"]) and sum(values[1]) == pytest.approx(tag["sum"])


def test_large_counts_and_serial_numbers_are_no_times():
    def payload(row, flow):
        return {"counts": 2 * 10**9 + row, "runtime": 2 * 10**9 + row, "Q": row > 5, "356938035643809": {"a": flow}}

    found = series(read(capture(payload)))
    assert {tag: len(values) for tag, values in found.items()} == dict.fromkeys(
        ["t/counts", "t/runtime", "t/Q", "t/356938035643809/a"], COUNT
    )
