"""Our side of MQTT 5, which the embedded broker does not speak, against scripted peers and Mosquitto."""

import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from scripts.errors import Refusal
from scripts.formats.captures import Recorded
from scripts.live import sending
from scripts.live.connection import Broker, Connection, exchange
from scripts.live.sending import send

pytestmark = pytest.mark.system
SUCCESS, NOT_AUTHORIZED, SHUTTING_DOWN, TOO_MANY, OVER_QUOTA, UNAVAILABLE = 0, 0x87, 0x8B, 0x93, 0x97, 0x88
CLEAN_START, PUBLISH = 0b10, 3


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 10)


def packet(kind, start, **values):
    properties = Properties(kind)
    for name, value in values.items():
        setattr(properties, name, value)
    body = bytes(start) + properties.pack()
    return bytes([kind << 4, len(body)]) + body


def connack(reason=SUCCESS, **properties):
    return packet(PacketTypes.CONNACK, [0, reason], **properties)


def disconnect(reason, **properties):
    return packet(PacketTypes.DISCONNECT, [reason], **properties)


def read(wire):
    """The type and the body of a short packet."""
    first, length = wire.recv(2, socket.MSG_WAITALL) or (0, 0)
    return first >> 4, wire.recv(length, socket.MSG_WAITALL) if length else b""


def answering(*answers):
    def serve(wire, heard):
        for answer in answers:
            heard.append(read(wire)[1])
            wire.sendall(answer)
        read(wire)  # the client's goodbye

    return serve


def strict(receive_maximum, lasts=None, farewell=b""):
    """It confirms only when the client pauses, and ends the connection at one message too many, as HiveMQ does."""

    def serve(wire, heard):
        read(wire)
        wire.sendall(connack(ReceiveMaximum=receive_maximum))
        unconfirmed = []
        while (received := read(wire))[0] == PUBLISH:
            unconfirmed.append(received[1][2 + received[1][1] :])  # after the topic: id, no properties, payload
            if len(unconfirmed) > receive_maximum:
                return wire.sendall(disconnect(TOO_MANY))
            if not select.select([wire], [], [], 0.05)[0]:
                if lasts and len(heard) >= lasts:
                    return wire.sendall(farewell)
                heard.extend(each[3:] for each in unconfirmed)
                wire.sendall(b"".join(b"\x40\x02" + each[:2] for each in unconfirmed))
                unconfirmed.clear()

    return serve


def version_5(url):
    return Broker(url, Connection(mqtt_version="5"))


@contextmanager
def peer(*connections):
    """Gives a broker that serves each connection in its own way, and a list of what it hears."""
    heard = []

    def serve():
        with server:
            for connection in connections:
                with server.accept()[0] as wire:
                    connection(wire, heard)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(10)
        broker = version_5(f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        pool.submit(serve)
        yield broker, heard


def numbered(total):
    return [str(number).encode() for number in range(total)]


def publish(broker, payloads, topic="plant/a"):
    now = datetime.now(UTC)
    return send(broker, ((now, Recorded(now, topic, payload)) for payload in payloads), False)


def test_a_session_is_resumed_and_asked_to_last_thirty_days():
    with peer(answering(connack())) as (broker, heard):
        broker.connect("line4").client.disconnect()
    [connect] = heard
    assert connect.startswith(b"\x00\x04MQTT\x05") and connect.endswith(b"line4")
    assert connect[7] & CLEAN_START == 0
    properties, _ = Properties(PacketTypes.CONNECT).unpack(connect[10:])
    assert properties.json() == {"SessionExpiryInterval": 30 * 24 * 3600, "ReceiveMaximum": 1000}


def test_a_refused_login():
    refusing = answering(connack(NOT_AUTHORIZED, ReasonString="token expired"))
    with peer(refusing) as (broker, _), pytest.raises(Refusal, match=r"the login \(Not authorized: token expired\)"):
        broker.connect("line4")


@pytest.mark.parametrize(
    ("reason", "said"),
    [(NOT_AUTHORIZED, "Not authorized: no.*right to write"), (OVER_QUOTA, "exceeded: no.*`publish_speed`")],
)
def test_a_refused_message(reason, said):
    refusing = answering(connack(), packet(PacketTypes.PUBACK, [0, 1, reason], ReasonString="no"))
    with peer(refusing) as (broker, _), pytest.raises(Refusal, match=f"refused a message .*{said}"):
        publish(broker, [b"1"])


@pytest.mark.parametrize("limit", [1, 10])
def test_the_receive_maximum_is_kept(limit):
    with peer(strict(limit)) as (broker, heard):
        assert publish(broker, numbered(25)) == 25
    assert heard == numbered(25)


@pytest.mark.parametrize("farewell", [b"", b"\xe0\x00", disconnect(SHUTTING_DOWN)], ids=["silent", "empty", "polite"])
def test_a_restart_is_ridden_out_within_the_new_receive_maximum(farewell):
    def starting(wire, _heard):
        answering(connack(UNAVAILABLE))(wire, [])

    with peer(strict(20, 20, farewell), starting, strict(3)) as (broker, heard):
        assert publish(broker, numbered(60)) == 60
    assert heard == numbered(60)


FAREWELLS = [
    (b"\xe0\x01\x93", "(Receive maximum exceeded)"),
    (b"\xe0\x02\x93\x00", "(Receive maximum exceeded)"),
    (disconnect(OVER_QUOTA, ReasonString="100 a day.\nPay more"), "(Quota exceeded: 100 a day. Pay more)"),
]


@pytest.mark.parametrize(("farewell", "said"), FAREWELLS, ids=range(3))
def test_publish_tells_why_the_broker_ended_the_connection(farewell, said):
    with peer(answering(connack(), farewell)) as (broker, _), pytest.raises(Refusal) as refusal:
        publish(broker, [b"1"])
    assert f"ended the connection {said}. " in str(refusal.value)


@pytest.mark.parametrize(("farewell", "said"), FAREWELLS, ids=range(3))
def test_the_collector_is_told_why_too(farewell, said):
    with peer(answering(connack() + farewell)) as (broker, _):
        link = broker.connect("line4")
        while not (lost := exchange(link.client, 1)):
            pass
    assert link.why_lost(lost) == f"the broker ended it {said}"


def test_a_refused_reconnection_is_told():
    refusing = answering(connack(OVER_QUOTA, ReasonString="no"))
    with peer(strict(5, 5), refusing) as (broker, _), pytest.raises(Refusal, match=r"accept .*\(Quota exceeded: no\)"):
        publish(broker, numbered(20))


def test_a_broker_that_stays_away_is_given_up(monkeypatch):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", 3)
    with peer(strict(1, 2)) as (broker, _), pytest.raises(Refusal, match=r"after 2 messages.*cannot be reached"):
        publish(broker, numbered(5))


def test_mosquitto_is_restarted_with_a_lower_receive_maximum(mosquitto):
    def payloads():
        yield from numbered(1000)
        mosquitto.restart_with("max_inflight_messages 2")
        yield from numbered(1000)

    assert publish(version_5(mosquitto.url), payloads()) == 2000


@pytest.mark.parametrize(
    ("setting", "version", "said"),
    [
        ("max_qos 0", "5", "takes only QoS 0"),
        ("max_packet_size 200", "5", "at most 200 bytes, and a message to plant/a needs 201"),
        ("max_packet_size 100", "3.1.1", "3 connections in a row"),
    ],
)
def test_a_limit_of_mosquitto_that_cannot_be_kept_is_named(mosquitto, setting, version, said):
    mosquitto.restart_with(setting)
    with pytest.raises(Refusal, match=said):
        publish(Broker(mosquitto.url, Connection(mqtt_version=version)), [bytes(186)])


def test_a_packet_of_the_greatest_size_is_sent(mosquitto):
    mosquitto.restart_with("max_packet_size 200")
    assert publish(version_5(mosquitto.url), [bytes(185)]) == 1


def test_a_birth_is_sent_unretained_where_nothing_is_retained(mosquitto, capsys):
    mosquitto.restart_with("retain_available false")
    assert publish(version_5(mosquitto.url), [b"{}", b"{}"], "plant/birth") == 2
    assert "".join(capsys.readouterr()).count("retains nothing") == 1
