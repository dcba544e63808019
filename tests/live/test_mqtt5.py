"""Our side of MQTT 5, which the embedded broker does not speak, against a peer that gives set answers."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from scripts.errors import Refusal
from scripts.formats.captures import Recorded
from scripts.live.connection import Broker, Connection
from scripts.live.sending import send

ACCEPTED, NOT_AUTHORIZED = b"\x00", b"\x87"
CLEAN_START = 0b10


def connack(reason):
    return b"\x20\x03\x00" + reason + b"\x00"


@contextmanager
def peer(*answers):
    """Gives a broker that answers each short packet in turn, and a list that gets their bodies."""
    heard = []

    def serve():
        with server.accept()[0] as wire, wire.makefile("rb") as incoming:
            wire.settimeout(30)
            for answer in answers:
                _kind, length = incoming.read(2)
                heard.append(incoming.read(length))
                wire.sendall(answer)
            incoming.read(1)  # the client's goodbye

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(30)
        pool.submit(serve)
        yield Broker(f"mqtt://127.0.0.1:{server.getsockname()[1]}", Connection(mqtt_version="5")), heard


def test_a_session_is_resumed_and_asked_to_last_thirty_days():
    with peer(connack(ACCEPTED)) as (broker, heard):
        broker.connect("line4").client.disconnect()
    [connect] = heard
    assert connect.startswith(b"\x00\x04MQTT\x05") and connect.endswith(b"line4")
    assert connect[7] & CLEAN_START == 0
    properties, _ = Properties(PacketTypes.CONNECT).unpack(connect[10:])
    assert properties.json() == {"SessionExpiryInterval": 30 * 24 * 3600, "ReceiveMaximum": 1000}


def test_a_refused_login():
    with peer(connack(NOT_AUTHORIZED)) as (broker, _), pytest.raises(Refusal, match="refused the login"):
        broker.connect("line4")


def test_a_refused_message():
    now, puback = datetime.now(UTC), b"\x40\x03\x00\x01" + NOT_AUTHORIZED
    with peer(connack(ACCEPTED), puback) as (broker, _), pytest.raises(Refusal, match="refused a message"):
        send(broker, [(now, Recorded(now, "plant/a", b"1"))], False)
