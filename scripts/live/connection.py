"""Open one connection to an MQTT broker, or say why that cannot be done."""

import os
import select
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from paho.mqtt.client import (
    MQTT_CLEAN_START_FIRST_ONLY,
    MQTT_ERR_KEEPALIVE,
    MQTT_ERR_NO_CONN,
    MQTT_ERR_PROTOCOL,
    CleanStartOption,
    Client,
    ConnectFlags,
    DisconnectFlags,
    MQTTMessage,
    MQTTv5,
    MQTTv311,
)
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from scripts.errors import Refusal
from scripts.units import SECONDS_PER_DAY
from scripts.workflow.broker_url import Address

KEEPALIVE_SECONDS = 20
ANSWER_SECONDS = 10
SESSION_SECONDS = 30 * SECONDS_PER_DAY
# How many unacknowledged messages an MQTT 5 broker may send, and so how many can share one fsync.
IN_FLIGHT = 1000
LOGIN_REFUSALS = ("Bad user name or password", "Not authorized", "Banned")
# What a broker says as it restarts, or when it only wants a new connection.
PASSING_REASONS = (
    "Normal disconnection",
    "Server shutting down",
    "Server unavailable",
    "Server busy",
    "Connection rate exceeded",
    "Keep alive timeout",
    "Maximum connect time",
)
REASON_LETTERS = 200


@dataclass(frozen=True)
class Connection:
    mqtt_version: str = "3.1.1"
    mqtt_ca_file: str | None = None
    mqtt_cert_file: str | None = None
    mqtt_key_file: str | None = None


@dataclass(frozen=True)
class Reason:
    """A broker's reason code, by its name in MQTT 5, and any Reason String that came with it."""

    name: str
    text: str

    @classmethod
    def of(cls, code: ReasonCode, properties: Properties | None) -> Self:
        text = getattr(properties, "ReasonString", "")[:REASON_LETTERS]
        return cls(str(code), "".join(letter if letter.isprintable() else " " for letter in text))

    @property
    def is_passing(self) -> bool:
        return self.name in PASSING_REASONS

    def __str__(self) -> str:
        return f"{self.name}: {self.text}" if self.text else self.name


@dataclass(frozen=True)
class Limits:
    """What a broker takes from a client. An MQTT 5 broker states them in its CONNACK, and the defaults are MQTT's."""

    receive_maximum: int  # unconfirmed messages
    maximum_qos: int
    retain_available: bool
    maximum_packet_bytes: int | None

    @classmethod
    def of(cls, connack: Properties | None) -> Self:
        return cls(
            getattr(connack, "ReceiveMaximum", 65_535),
            getattr(connack, "MaximumQoS", 2),
            bool(getattr(connack, "RetainAvailable", True)),
            getattr(connack, "MaximumPacketSize", None),
        )


class Unreachable(Refusal):
    """A failure that may pass."""

    def __init__(self, message: str, reason: Reason | None = None) -> None:
        super().__init__(message)
        self.reason = reason

    @property
    def cause(self) -> str:
        """Less the remedy."""
        return str(self).rpartition(". Check")[0]


@dataclass
class Link:
    """One connection."""

    client: Client
    has_session: bool = False  # the broker had kept it
    is_accepted: bool = False
    limits: Limits = field(default_factory=lambda: Limits.of(None))
    farewell: Reason | None = None  # why the broker refused or ended it, if it said

    def why_lost(self, code: int) -> str:
        if self.farewell:
            return f"the broker ended it ({self.farewell})"
        causes: dict[int, str] = {
            MQTT_ERR_KEEPALIVE: f"the broker did not answer for {KEEPALIVE_SECONDS} s",
            MQTT_ERR_PROTOCOL: "the broker broke the protocol",
        }
        return causes.get(code, "the broker or the network closed it")


def credentials(address: Address) -> tuple[str | None, str | None]:
    """From the environment. The public plant needs none, and never gets those meant for another broker."""
    if address.live_plant:
        return None, None
    return os.environ.get("TAGMILL_MQTT_USERNAME") or None, os.environ.get("TAGMILL_MQTT_PASSWORD")


def tls_context(settings: Connection) -> ssl.SSLContext:
    name, path = "mqtt_ca_file", settings.mqtt_ca_file
    try:
        context = ssl.create_default_context(cafile=path)
        if settings.mqtt_cert_file:
            name, path = "mqtt_cert_file", settings.mqtt_cert_file
            context.load_cert_chain(path, settings.mqtt_key_file, os.environ.get("TAGMILL_MQTT_KEY_PASSWORD", ""))
    except OSError as error:
        raise Refusal(
            f"`{name}` ({path}) cannot be used: {error.strerror}. Name PEM files. A client certificate needs "
            "its key in `mqtt_key_file`, and a locked key its password in TAGMILL_MQTT_KEY_PASSWORD."
        ) from None
    return context


def exchange(client: Client, seconds: float) -> int:
    """One round of network traffic; an error code if the connection is lost.

    `Client.loop` would do, but it adds a write to a wake-up socket to every acknowledgement.
    """
    if (wire := client.socket()) is None:
        return MQTT_ERR_NO_CONN
    decrypted = hasattr(wire, "pending") and wire.pending()
    select.select([wire], [wire] if client.want_write() else [], [], 0 if decrypted else seconds)
    return client.loop_read() or client.loop_write() or client.loop_misc()


class Broker:
    def __init__(self, url: str, settings: Connection) -> None:
        self.address = Address.parse(url)
        self._tls = tls_context(settings) if self.address.tls else None
        self._protocol = MQTTv5 if settings.mqtt_version == "5" else MQTTv311

    def connect(self, session: str = "", receive: Callable[[MQTTMessage], None] | None = None) -> Link:
        """With `session` as the client's id, the broker keeps its messages while it is away."""
        address, protocol = self.address, self._protocol
        client = Client(
            CallbackAPIVersion.VERSION2,
            session or f"tagmill{os.urandom(8).hex()}",
            clean_session=None if protocol == MQTTv5 else not session,
            protocol=protocol,
            transport="websockets" if address.websocket else "tcp",
            manual_ack=True,
            reconnect_on_failure=not session,  # the collector reconnects by itself
        )
        link = Link(client)

        def on_connect(
            _client: Client, _data: object, flags: ConnectFlags, code: ReasonCode, properties: Properties | None
        ) -> None:
            if code.is_failure:
                link.farewell = Reason.of(code, properties)
            else:
                link.is_accepted, link.has_session, link.limits = True, flags.session_present, Limits.of(properties)

        def on_disconnect(
            _client: Client, _data: object, flags: DisconnectFlags, code: ReasonCode, properties: Properties | None
        ) -> None:
            if flags.is_disconnect_packet_from_server:
                link.farewell = Reason.of(code, properties)

        client.on_connect, client.on_disconnect = on_connect, on_disconnect
        if receive:
            client.on_message = lambda _client, _data, message: receive(message)
        client.username_pw_set(*credentials(address))
        client.ws_set_options(address.path)
        if self._tls:
            client.tls_set_context(self._tls)
        clean_start: CleanStartOption = MQTT_CLEAN_START_FIRST_ONLY
        properties = None
        if protocol == MQTTv5 and session:
            # Without both of these, an MQTT 5 session ends with its connection.
            clean_start, properties = False, Properties(PacketTypes.CONNECT)
            properties.SessionExpiryInterval = SESSION_SECONDS
            properties.ReceiveMaximum = IN_FLIGHT
        try:
            client.connect(
                address.host, address.port, KEEPALIVE_SECONDS, clean_start=clean_start, properties=properties
            )
        except ssl.SSLCertVerificationError as error:
            raise Unreachable(
                f"{address}: its certificate is not trusted ({error.verify_message}). "
                "Check the host name, or set `mqtt_ca_file` to your own CA."
            ) from None
        except OSError as error:
            raise Unreachable(
                f"{address} cannot be reached: {error.strerror or error}. Check the URL and the network."
            ) from None
        if isinstance(wire := client.socket(), socket.socket):
            wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deadline = time.monotonic() + ANSWER_SECONDS
        while not link.is_accepted and time.monotonic() < deadline and not exchange(client, 0.1):
            pass
        if link.is_accepted:
            return link
        client.disconnect()
        raise self._failure(link.farewell)

    def _failure(self, answer: Reason | None) -> Refusal:
        if answer and answer.name in LOGIN_REFUSALS:
            return Refusal(
                f"{self.address} refused the login ({answer}). Set TAGMILL_MQTT_USERNAME and TAGMILL_MQTT_PASSWORD."
            )
        return Unreachable(
            f"{self.address} did not accept an MQTT connection ({answer or 'no answer'}). Check the URL's scheme and "
            "port, `mqtt_version`, and whether it wants a login or a client certificate (`mqtt_cert_file`).",
            answer,
        )
