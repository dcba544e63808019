import base64
import gzip
import json
import os
import subprocess
import time
import zlib
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.formats.sparkplug_payload_pb2 import Payload
from tests.live.live import Collecting, landed, put
from tests.plant.made import at, birth, line, process, review_of, stamp, steady
from tests.plant.reports import valid_report
from tests.plant.site import export
from tests.waiting import wait_for

DOUBLE = 10


def ms(minute):
    return round(at(minute).timestamp() * 1000)


def sent(minute, kind, seq, *metrics):
    payload = Payload(timestamp=ms(minute), seq=seq, metrics=[{"timestamp": ms(minute)} | metric for metric in metrics])
    encoded = base64.b64encode(payload.SerializeToString()).decode()
    return (
        json.dumps(
            {"receivedAt": stamp(minute), "topic": f"spBv1.0/g/{kind}/n", "payload": None, "payloadBase64": encoded}
        )
        + "\n"
    )


def born(minute, number=0, **values):
    metrics = [
        {"name": name.encode(), "alias": alias, "datatype": DOUBLE, "double_value": value}
        for alias, (name, value) in enumerate(values.items())
    ]
    return sent(minute, "NBIRTH", 0, *metrics, {"name": b"bdSeq", "datatype": 8, "long_value": number})


def data(minute, seq, alias, value, **more):
    return sent(minute, "NDATA", seq, {"alias": alias, "double_value": value} | more)


def died(minute, number):
    return sent(minute, "NDEATH", None, {"name": b"bdSeq", "long_value": number})


def causes(result, tag):
    return [
        (time.minute, cause)
        for time, cause in result.fills.filter(tag=f"g/n/{tag}").select("event_time", "cause").rows()
    ]


@pytest.mark.parametrize(
    ("datatype", "field", "wire", "value"),
    [
        (1, "int_value", 251, -5),
        (1, "int_value", 2**32 - 5, -5),
        (2, "int_value", 2**16 - 5, -5),
        (3, "int_value", 2**32 - 5, -5),
        (4, "long_value", 2**64 - 5, -5),
        (5, "int_value", 251, 251),
        (7, "int_value", 2**32 - 5, 2**32 - 5),
        (7, "long_value", 2**32 - 5, 2**32 - 5),
        (8, "long_value", 2**63, 2**63),
        (9, "float_value", 1.5, 1.5),
        (11, "boolean_value", True, 1),
    ],
)
def test_each_type_is_read_by_the_births_datatype(datatype, field, wire, value):
    lines = [
        sent(0, "NBIRTH", 0, {"name": b"a", "alias": 7, "datatype": datatype, field: wire}),
        sent(1, "NDATA", 1, {"alias": 7, field: wire}),
    ]
    assert process(sparkplug=lines).tidy["value"].to_list() == [value, value]


def test_silence_is_a_held_value_until_a_gap_or_a_death():
    lines = [
        born(0, a=0, b=1),
        data(1, 1, 0, 1),
        data(2, 2, 0, 2),
        data(5, 4, 0, 5),
        data(6, 5, 1, 2),
        died(6.5, 9),
        died(7.5, 0),
    ]
    result = process(sparkplug=[*lines, born(10, 1, b=3, a=10), data(11, 1, 1, 11)])
    lost, dead = [(minute, "lost message") for minute in (3, 4, 5)], [(minute, "after a death") for minute in (8, 9)]
    assert causes(result, "b") == [
        (1, "unchanged"),
        (2, "unchanged"),
        *lost,
        (7, "unchanged"),
        *dead,
        (11, "unchanged"),
    ]
    assert result.grid["g/n/a"].to_list()[-2:] == [10, 11]


def test_a_live_nodes_long_silence_is_no_gap():
    result = process(sparkplug=[born(0, a=0), data(1, 1, 0, 1), data(2, 2, 0, 2), data(600, 3, 0, 3)])
    assert result.grid["g/n/a"].to_list() == [0, 1] + [2] * 598 + [3]


def test_what_cannot_be_named_or_trusted_is_quarantined():
    def quality(code):
        return {"properties": {"keys": [b"Quality"], "values": [{"int_value": code}]}}

    lines = [
        data(0, 7, 0, 1),
        born(1, a=0),
        data(2, 1, 5, 1),
        data(3, 2, 0, 1, is_null=True),
        data(4, 3, 0, 1, **quality(0)),
    ]
    lines += [
        data(5, 4, 0, 1, **quality(500)),
        data(7, 5, 0, 7, **quality(192)),
        data(8, 6, 0, 2, is_historical=True, timestamp=ms(2)),
    ]
    result = process(
        sparkplug=[*lines, died(9, 0), data(10, 7, 0, 1), data(11, 8, 0, 1).replace('Base64": "', 'Base64": "////')]
    )
    assert result.quarantine["reason"].to_list() == [
        *[
            "no birth in force",
            "not a measurement",
            "undeclared tag",
            "missing value",
            "bad status",
            "uncertain status",
            "no birth in force",
        ]
    ]
    assert result.tidy.select("value", "is_historical", "lateness_min").rows() == [
        (0, False, 0),
        (2, True, 5),
        (7, False, 0),
    ]
    assert causes(result, "a") == [(minute, "quarantined") for minute in (3, 4, 5, 6)]
    assert result.rejected["reason"].to_list() == ["not a Sparkplug B payload"]


LIFE = [data(0, 7, 0, 1), born(1, a=0, b=1), data(2, 1, 0, 2), data(2, 1, 0, 2), data(3, 2, 0, 3), data(6, 4, 0, 6)]
LIFE += [died(7.5, 0), born(10, 1, c=4, b=3, a=10), data(11, 1, 2, 11), data(12, 2, 2, 12), data(13, 3, 2, 13)]


@pytest.mark.parametrize("cut", range(1, len(LIFE)))
def test_a_capture_goes_on_where_the_one_before_left_off(cut):
    whole = process(sparkplug=LIFE, sample_interval_seconds=60)
    parted = process(sparkplug=LIFE[:cut], more_sparkplug=[LIFE[cut:]], sample_interval_seconds=60)
    assert parted.plant.sessions == whole.plant.sessions
    assert parted.quarantine["reason"].equals(whole.quarantine["reason"])
    assert parted.grid.equals(whole.grid) and parted.fills.equals(whole.fills)


def test_a_new_capture_is_decoded_alone(folder):
    folder.write("raw/stream-a.ndjson", LIFE[:3])
    folder.write("raw/stream-b.ndjson", LIFE[3:8])
    folder.build("processed/tidy.parquet")
    folder.write("raw/stream-c.ndjson", LIFE[8:])
    own = {f"{rule}:sparkplug/stream-c.ndjson" for rule in ("decode_sparkplug", "validate")}
    assert folder.jobs(folder.build("processed/tidy.parquet")) == own | {"contract", "tidy_join", "deduplicate"}
    assert folder.read("processed/tidy.parquet").filter(tag="g/n/a")["value"].to_list() == [0, 2, 3, 6, 10, 11, 12, 13]


def test_data_with_no_birth_at_all_names_the_remedy():
    with pytest.raises(Refusal, match="sparkplug_rebirth=true"):
        process(sparkplug=[data(0, 1, 0, 1)])
    beside_others = process(sparkplug=[data(0, 1, 0, 1)], exports=[export(a=[1.5, 2.5])])
    assert beside_others.counts["quarantined_by_reason"] == {"no birth in force": 1}


@pytest.mark.parametrize("ask", [False, True])
def test_the_collector_publishes_only_when_told_to(folder, amqtt, ask):
    url = amqtt().url
    with Collecting(folder, url, "mqtt_topic=spBv1.0/#", f"sparkplug_rebirth={ask}"):
        for count, topic in enumerate(["NDATA/n", "DDATA/n/d", "NBIRTH/m", "NDATA/m"], 1):
            put(url, (f"spBv1.0/g/{topic}", b"\x18\x01"))
            wait_for(lambda count=count: len(landed(folder)) >= count + ask)
    commands = [
        (topic, Payload.FromString(payload).metrics[0].name) for topic, payload in landed(folder) if "CMD" in topic
    ]
    assert commands == [("spBv1.0/g/NCMD/n", b"Node Control/Rebirth")] * ask


def test_a_devices_life_from_the_capture_to_the_report(folder):
    """It is born, reports, dies with its node, and is born again under other aliases, which come compressed."""

    def message(minute, topic, seq, *metrics, pack=None):
        envelope = json.loads(sent(minute, "", seq, *metrics)) | {"topic": f"spBv1.0/site/{topic}"}
        if pack:
            wrapper = Payload(uuid=b"SPBV1.0_COMPRESSED", body=pack(base64.b64decode(envelope["payloadBase64"])))
            envelope["payloadBase64"] = base64.b64encode(wrapper.SerializeToString()).decode()
        return json.dumps(envelope) + "\n"

    unit = {"keys": [b"engUnit"], "values": [{"string_value": b"rpm"}]}
    speed, on = {"name": b"speed", "datatype": DOUBLE, "properties": unit}, {"name": b"on", "datatype": 11}
    session = {"name": b"bdSeq", "datatype": 8, "long_value": 0}
    first = [speed | {"alias": 1, "double_value": 5}, on | {"alias": 2, "boolean_value": True}]
    second = [on | {"alias": 1, "boolean_value": False}, speed | {"alias": 2, "double_value": 7}]
    messages = [
        message(0, "NBIRTH/edge", 0, session),
        message(0, "DBIRTH/edge/pump", 1, *first),
        *(message(n, "DDATA/edge/pump", n + 1, {"alias": 1, "double_value": 5 + n}) for n in (1, 2, 3)),
        message(3.5, "NDEATH/edge", None, session),
        message(8, "NBIRTH/edge", 0, session),
        message(8, "DBIRTH/edge/pump", 1, *second, pack=gzip.compress),
        message(9, "DDATA/edge/pump", 2, {"alias": 2, "double_value": 9}, pack=zlib.compress),
    ]
    folder.write("raw/stream-a.ndjson", messages)
    folder.build()
    grid = folder.read("processed/grid.parquet")
    assert grid["site/edge/pump/speed"].to_list() == [5, 6, 7, 8, 8, 8, 8, 8, 7, 9]
    assert grid["site/edge/pump/on"].to_list() == [1] * 8 + [0] * 2
    units = {tag["name"]: tag["unit"] for tag in folder.read("processed/contract.json")["tags"]}
    assert units["site/edge/pump/speed"] == "rpm"
    fills = folder.read("processed/fills.parquet").filter(tag="site/edge/pump/on")
    assert fills["cause"].to_list() == ["unchanged"] * 3 + ["after a death"] * 4 + ["unchanged"]
    assert "The sensors have data for" in valid_report(folder)


def test_eclipse_tahus_client_through_mosquitto(folder, mosquitto):
    if not Path(os.environ.get("NODE_PATH", ""), "sparkplug-client").is_dir():
        pytest.skip("NODE_PATH does not hold the npm package sparkplug-client")
    url = mosquitto.url
    with Collecting(folder, url, "mqtt_topic=spBv1.0/#"):
        subprocess.run(
            ["node", Path(__file__).with_name("tahu_node.js"), url, str(int(time.time()) * 1000)],
            check=True,
            timeout=30,
        )
        wait_for(lambda: len(landed(folder)) >= 10)
    folder.build()
    grid = folder.read("processed/grid.parquet")
    assert grid["site/edge/pump/speed"].to_list() == [-5, -6, -7, -8, -8, -8, -8, -8, 7, 9]
    assert grid["site/edge/pump/on"].to_list() == [1] * 8 + [0] * 2
    on = folder.read("processed/fills.parquet").filter(tag="site/edge/pump/on")
    assert on["cause"].to_list() == ["unchanged"] * 3 + ["after a death"] * 4 + ["unchanged"]


def values(result):
    return {tag: own["value"].to_list() for (tag,), own in result.tidy.partition_by("tag", as_dict=True).items()}


@pytest.mark.parametrize("order", [(0, 1, 3, 2, 4, 5), (0, 3, 2, 1, 5, 4), (1, 0, 2, 3, 4, 5), (0, 1, 2, 3, 1, 4, 5)])
def test_reordered_messages_are_not_lost_ones(order):
    lines = [born(0, a=0, b=7), *(data(minute, minute, 0, minute) for minute in range(1, 6))]
    result = process(sparkplug=[lines[index] for index in order])
    assert result.grid["g/n/a"].to_list() == list(range(6))
    assert set(result.fills["cause"]) == {"unchanged"}


def test_data_that_a_rebirth_overtook_keep_their_own_aliases():
    lines = [born(0, a=0, b=9), data(1, 1, 0, 1), born(3, b=9, a=3), data(2, 2, 0, 2), data(4, 1, 1, 4)]
    assert values(process(sparkplug=lines)) == {"g/n/a": [0, 1, 2, 3, 4], "g/n/b": [9, 9]}


def test_a_changed_unit_is_another_tag():
    def birth_in(unit, minute, value):
        about = {"keys": [b"engUnit"], "values": [{"string_value": unit}]}
        metric = {"name": b"p", "alias": 0, "datatype": DOUBLE, "double_value": value, "properties": about}
        return sent(minute, "NBIRTH", 0, metric)

    lines = [birth_in(b"bar", 0, 5), data(1, 1, 0, 6), birth_in(b"kPa", 2, 500), data(3, 1, 0, 600)]
    result = process(sparkplug=[*lines, birth_in(b"bar", 4, 7)])
    assert values(result) == {"g/n/p": [5, 6, 7], "g/n/p [kPa]": [500, 600]}
    assert [tag.unit for tag in result.plant.tags] == ["bar", "kPa"]


def test_a_templates_members_take_its_timestamp_and_flags():
    def motor(value, **own):
        member = {"name": b"speed", "datatype": DOUBLE, "double_value": value}
        return {"name": b"motor", "datatype": 19, "template_value": {"metrics": [member]}} | own

    bad = {"keys": [b"Quality"], "values": [{"int_value": 0}]}
    lines = [sent(0, "NBIRTH", 0, motor(1)), sent(5, "NDATA", 1, motor(2, timestamp=ms(2), is_historical=True))]
    result = process(sparkplug=[*lines, sent(6, "NDATA", 2, motor(3, properties=bad))])
    assert result.tidy.select("event_time", "is_historical").rows() == [(at(0), False), (at(2), True)]
    assert result.quarantine["reason"].to_list() == ["bad status"]


@pytest.mark.parametrize(("minute", "seq", "trusted"), [(6, 5, True), (6, 1, False), (600, 9, False)])
def test_aliases_are_not_trusted_across_a_gap_that_may_hide_a_birth(minute, seq, trusted):
    lines = [born(0, a=0, b=0), *(data(each, each, 0, each) for each in (1, 2, 3))]
    by_name = sent(minute + 1, "NDATA", seq + 1, {"name": b"b", "double_value": 8})
    result = process(sparkplug=[*lines, data(minute, seq, 0, 9), by_name, born(700, a=4), data(701, 1, 0, 5)])
    assert values(result) == {"g/n/a": [0, 1, 2, 3, *[9] * trusted, 4, 5], "g/n/b": [0, 8]}
    assert ("alias in doubt" in result.quarantine["reason"]) != trusted


def test_ignitions_quality_codes():
    def with_code(minute, code):
        return data(minute, minute, 0, minute, properties={"keys": [b"Quality"], "values": [{"int_value": code}]})

    codes = [200, 203, 257, 1073742081, 516, 2**32 - 2147483132]
    result = process(sparkplug=[born(0, a=0), *(with_code(*each) for each in enumerate(codes, 1))])
    assert values(result) == {"g/n/a": [0, 1, 2]}
    assert result.quarantine["reason"].to_list()[1:] == ["uncertain status"] * 2 + ["bad status"] * 2


def test_one_burst_does_not_set_the_interval():
    burst = [data(1 + step / 6000, step, 1, step) for step in range(1, 100)]
    calm = [data(minute, 98 + minute, 0, minute) for minute in range(2, 40)]
    assert len(process(sparkplug=[born(0, a=0, b=0), *burst, *calm]).grid) == 40


def test_a_hosts_state_message_is_no_telemetry(folder):
    state = line(0, "spBv1.0/STATE/scada", {"online": True})
    folder.write("raw/stream-a.ndjson", [birth(), state, *steady(0, 5)])
    folder.write("raw/stream-b.ndjson", [state])
    folder.build("results/counts.json")
    assert folder.read("results/counts.json").items() >= {"messages": 5, "other_messages": 2}.items()


def test_a_string_metric_is_a_tag_only_if_it_is_a_state():
    def text(name, word):
        return {"name": name, "datatype": 12, "string_value": word}

    lines = [sent(0, "NBIRTH", 0, text(b"mode", b"RUN"), text(b"firmware", b"v1.2"))]
    lines += [
        sent(minute, "NDATA", seq, text(b"mode", word)) for seq, minute, word in [(1, 30, b"STOP"), (2, 45, b"RUN")]
    ]
    result = process(sparkplug=[*lines, died(60, 0)])
    assert result.quarantine.select("tag", "reason", "value_text").rows() == [
        ("g/n/firmware", "not a measurement", "v1.2")
    ]
    assert review_of(result).states.filter(period="day").select("state", "hours").rows() == [
        ("RUN", 0.75),
        ("STOP", 0.25),
    ]
