"""Open one connection to an MQTT broker, or say why that cannot be done."""

import os
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from scripts.common.errors import Refusal
from scripts.stream.address import Address

KEEPALIVE_SECONDS = 20
ANSWER_SECONDS = 10
SESSION_SECONDS = 30 * 86400
# How many unacknowledged messages an MQTT 5 broker may send, and so how many can share one fsync.
IN_FLIGHT = 1000
LOGIN_REFUSALS = ("Bad user name or password", "Not authorized", "Banned")


class Unreachable(Refusal):
    """A failure that may pass."""


class NoAnswer(Unreachable):
    """The socket opened, but the broker did not accept this version of MQTT."""


def credentials(address: Address) -> tuple[str | None, str | None]:
    """From the environment. The public plant needs none, and never gets those meant for another broker."""
    if address.live_plant:
        return None, None
    return os.environ.get("TAGMILL_MQTT_USERNAME") or None, os.environ.get("TAGMILL_MQTT_PASSWORD")


def tls_context(settings: dict[str, Any]) -> ssl.SSLContext:
    name = "mqtt_ca_file"
    try:
        context = ssl.create_default_context(cafile=settings[name])
        if settings[name := "mqtt_cert_file"]:
            password = os.environ.get("TAGMILL_MQTT_KEY_PASSWORD", "")
            context.load_cert_chain(settings[name], settings["mqtt_key_file"], password)
    except OSError as error:
        raise Refusal(
            f"`{name}` ({settings[name]}) cannot be used: {error.strerror}. Name PEM files. A client certificate needs "
            "its key in `mqtt_key_file`, and a locked key its password in TAGMILL_MQTT_KEY_PASSWORD."
        ) from None
    return context


class Broker:
    def __init__(self, url: str, settings: dict[str, Any]) -> None:
        self.address = Address.parse(url)
        self._tls = tls_context(settings) if self.address.tls else None
        self._protocol: MQTTProtocolVersion | None = None

    def connect(self, session: str = "", receive: Callable[[MQTTMessage], None] | None = None) -> Client:
        """A connected client. With `session` as its id, the broker keeps its messages while it is away."""
        if self._protocol:
            return self._connect(self._protocol, session, receive)
        try:
            return self._connect(MQTTv5, session, receive)
        except NoAnswer:
            return self._connect(MQTTv311, session, receive)

    def _connect(
        self, protocol: MQTTProtocolVersion, session: str, receive: Callable[[MQTTMessage], None] | None
    ) -> Client:
        address, answers = self.address, list[ReasonCode]()
        client = Client(
            CallbackAPIVersion.VERSION2,
            session or f"tagmill{os.urandom(8).hex()}",
            clean_session=None if protocol == MQTTv5 else not session,
            protocol=protocol,
            transport="websockets" if address.websocket else "tcp",
            manual_ack=True,
        )
        client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
        if receive:
            client.on_message = lambda _client, _data, message: receive(message)
        client.username_pw_set(*credentials(address))
        client.ws_set_options(address.path)
        client.max_inflight_messages = 20
        if self._tls:
            client.tls_set_context(self._tls)
        options: dict[str, Any] = {}
        if protocol == MQTTv5 and session:
            # Without both of these, an MQTT 5 session ends with its connection.
            options = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = SESSION_SECONDS
            options["properties"].ReceiveMaximum = IN_FLIGHT
        try:
            client.connect(address.host, address.port, KEEPALIVE_SECONDS, **options)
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
        while not answers and time.monotonic() < deadline and not client.loop(0.1):
            pass
        if answers and not answers[0].is_failure:
            self._protocol = protocol
            return client
        client.disconnect()
        raise self._failure(str(answers[0]) if answers else None)

    def _failure(self, answer: str | None) -> Refusal:
        if answer in LOGIN_REFUSALS:
            return Refusal(
                f"{self.address} refused the login ({answer}). Set TAGMILL_MQTT_USERNAME and TAGMILL_MQTT_PASSWORD."
            )
        if answer in ("Server unavailable", "Server busy"):
            return Unreachable(f"{self.address} refused the connection ({answer}). Try again later.")
        return NoAnswer(
            f"{self.address} did not accept an MQTT connection ({answer or 'no answer'}). Check the URL's scheme and "
            "port, and whether it wants a login or a client certificate (`mqtt_cert_file`)."
        )
