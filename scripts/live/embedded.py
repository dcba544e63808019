"""An MQTT broker inside this process, on 127.0.0.1, for trying the live path offline."""

import asyncio
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from amqtt.broker import Broker

SHUTDOWN_SECONDS = 5


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Loop(asyncio.SelectorEventLoop):
    """It remembers its servers, which amqtt does not give out."""

    def __init__(self) -> None:
        super().__init__()
        self.servers: list[asyncio.Server] = []

    async def create_server(self, *arguments: Any, **options: Any) -> asyncio.Server:
        self.servers.append(server := await super().create_server(*arguments, **options))
        return server


async def _stop(broker: Broker, loop: Loop) -> None:
    """amqtt's own shutdown now and then waits for ever."""
    _, unfinished = await asyncio.wait([shutdown := asyncio.create_task(broker.shutdown())], timeout=SHUTDOWN_SECONDS)
    if not unfinished:
        shutdown.result()
        return
    for server in loop.servers:
        server.close()
    for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
        task.cancel()
    await asyncio.wait(others, timeout=SHUTDOWN_SECONDS)


@contextmanager
def serving(make: Callable[[], Broker]) -> Iterator[None]:
    """Run a broker in a thread. It is made there, because it belongs to the event loop that it was made in."""
    # It logs a stack trace for every client that hangs up.
    for name in ("amqtt", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)

    async def start() -> Broker:
        broker = make()
        await broker.start()
        return broker

    loop = Loop()
    Thread(target=loop.run_forever, daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield
    finally:
        asyncio.run_coroutine_threadsafe(_stop(broker, loop), loop).result()
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Gives the broker's URL."""
    address = f"127.0.0.1:{free_port()}"
    anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    with serving(lambda: Broker({"listeners": {"default": {"type": "tcp", "bind": address}}, "plugins": anonymous})):
        yield f"mqtt://{address}"
