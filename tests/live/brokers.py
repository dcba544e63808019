"""Brokers on 127.0.0.1, and a link to one that can be cut."""

import asyncio
import getpass
import socket
import ssl
import subprocess
import threading
from collections import defaultdict
from contextlib import ExitStack, closing, suppress

from amqtt.broker import Broker, RetainedApplicationMessage

from scripts.live.embedded import free_port, serving
from tests.waiting import wait_for

SUBSCRIPTION_REFUSED = 0x80


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Strict(Broker):
    """amqtt, with access rules, and keeping the promises of QoS 1 that it otherwise breaks.

    It forgets a message that a client never acknowledged, and those it has acknowledged but not yet passed on when
    their publisher leaves. It lets new messages overtake a backlog. Its sessions outlive a connection only if no plugin
    marks them as anonymous, so it has no plugins.
    """

    def __init__(self, listeners, login, readable):
        super().__init__({"listeners": listeners, "plugins": {}})
        self.login, self.readable = login, readable
        self.unacknowledged, self.turns = defaultdict(dict), defaultdict(asyncio.Lock)

    def _create_ssl_context(self, listener):
        context = super()._create_ssl_context(listener)
        context.verify_mode = ssl.CERT_REQUIRED
        return context

    async def stream_connected(self, reader, writer, listener_name):
        with closing(writer):  # or the garbage collector does, with a warning, during some later test
            await super().stream_connected(reader, writer, listener_name)

    async def _authenticate(self, session, _listener):
        return self.login in (None, (session.username, session.password))

    async def add_subscription(self, subscription, session):
        return await super().add_subscription(subscription, session) if self.readable else SUBSCRIPTION_REFUSED

    async def _handle_client_session(self, reader, writer, session, handler, *rest):
        publish, wait_disconnect = handler.mqtt_publish, handler.wait_disconnect
        owed = self.unacknowledged[session.client_id]

        async def deliver(key, *message):
            await publish(*message)
            owed.pop(key, None)

        def publish_and_remember(topic, data, qos, retain):
            """Not a coroutine, so that a message takes its place in the order at once."""
            if not handler.caught_up:
                session.retained_messages.put_nowait(RetainedApplicationMessage(None, topic, data, qos))
                return asyncio.sleep(0)
            owed[key := object()] = (topic, data, qos)
            return deliver(key, topic, data, qos, retain)

        async def pass_on_and_disconnect():
            packet = await wait_disconnect()
            while not session.delivered_message_queue.empty():
                await asyncio.sleep(0.01)
            return packet

        handler.mqtt_publish, handler.wait_disconnect = publish_and_remember, pass_on_and_disconnect
        handler.caught_up = False
        async with self.turns[session.client_id]:  # a client's last connection is wound up before its next is served
            session.inflight_out.clear()  # the few that amqtt would send again by itself, out of turn
            await super()._handle_client_session(reader, writer, session, handler, *rest)

    async def _publish_session_retained_messages(self, session):
        owed, handler = self.unacknowledged[session.client_id], self._get_handler(session)
        backlog = list(owed.values())
        owed.clear()
        while not session.retained_messages.empty():
            queued = session.retained_messages.get_nowait()
            backlog.append((queued.topic, queued.data, queued.qos))
        handler.caught_up = True
        self._tasks_queue.extend(asyncio.create_task(handler.mqtt_publish(*each, False)) for each in backlog)


class Embedded:
    """`other` is amqtt's settings for a second listener, on `other_port`. Nothing outlasts `stop`."""

    def __init__(self, login=None, readable=True, other=None):
        self.port, self.other_port = free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{self.port}"}}
        if other:
            listeners["other"] = other | {"bind": f"127.0.0.1:{self.other_port}"}
        self.make, self.running = lambda: Strict(listeners, login, readable), ExitStack()
        self.start()

    def start(self):
        self.running.enter_context(serving(self.make))

    def stop(self):
        self.running.close()


class Mosquitto:
    """It keeps its sessions and their messages in `folder` while it is stopped."""

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        self.config.write_text(
            f"user {getpass.getuser()}\nlog_dest none\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nset_tcp_nodelay true\nallow_anonymous true\nlistener {self.port} 127.0.0.1\n"
        )
        self.start()

    def restart_with(self, setting):
        self.stop()
        self.config.write_text(f"{self.config.read_text()}{setting}\n")
        self.start()

    def start(self):
        self.process = subprocess.Popen(["mosquitto", "-c", self.config])
        wait_for(lambda: listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()


class Link:
    """A TCP relay. While `swallowing`, bytes vanish; `cut` then ends its connections."""

    def __init__(self, port):
        self.server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self.server.getsockname()[1]}"
        self.sockets, self.swallowing, self.swallowed = [], False, 0
        threading.Thread(target=self._accept, args=[port], daemon=True).start()

    def _accept(self, port):
        while True:
            near, _ = self.server.accept()
            try:
                far = socket.create_connection(("127.0.0.1", port))
            except OSError:
                near.close()
                continue
            self.sockets += [near, far]
            for pair in ((near, far), (far, near)):
                threading.Thread(target=self._relay, args=pair, daemon=True).start()

    def _relay(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.swallowing:
                    self.swallowed += len(data)
                else:
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for end in self.sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self.swallowing = False
