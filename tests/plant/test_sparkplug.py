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
from tests.live.brokers import wait_for
from tests.live.live import Collecting, landed, put
from tests.plant.made import at, process, stamp
from tests.plant.reports import sound_report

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
    assert folder.jobs(folder.build("processed/tidy.parquet")) == own | {"contract", "deduplicate"}
    assert folder.read("processed/tidy.parquet").filter(tag="g/n/a")["value"].to_list() == [0, 2, 3, 6, 10, 11, 12, 13]


def test_data_with_no_birth_at_all_names_the_remedy():
    with pytest.raises(Refusal, match="sparkplug_rebirth=true"):
        process(sparkplug=[data(0, 1, 0, 1)])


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
    assert "A live Sparkplug node's silence means that a value is unchanged" in sound_report(folder)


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
