import asyncio
import socket

from tests.live.brokers import Embedded, Strict, listening


def test_a_broker_whose_shutdown_hangs_is_stopped_all_the_same(monkeypatch):
    monkeypatch.setattr("scripts.live.embedded.SHUTDOWN_SECONDS", 0.3)
    monkeypatch.setattr(Strict, "shutdown", lambda _: asyncio.Event().wait())
    broker = Embedded()
    with socket.create_connection(("127.0.0.1", broker.port), timeout=10) as client:
        broker.stop()
        assert client.recv(1) == b"" and not listening(broker.port)
