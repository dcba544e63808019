"""Mosquitto on 127.0.0.1, and a link to it that can be cut."""

import getpass
import socket
import subprocess
import threading
import time
from contextlib import suppress

from scripts.live.embedded import free_port


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """`settings` are global lines, and `listener` those of a second listener, on `other_port`."""

    def __init__(self, folder, settings="allow_anonymous true", listener=""):
        self.port, self.other_port = free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        self.config.write_text(
            f"user {getpass.getuser()}\nlog_dest none\npersistence true\npersistence_location {folder}/\n"
            f"max_queued_messages 0\nset_tcp_nodelay true\n{settings}\nlistener {self.port} 127.0.0.1\n"
            + (f"listener {self.other_port} 127.0.0.1\nsocket_domain ipv4\n{listener}\n" if listener else "")
        )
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


def certificates(folder):
    """ca.pem, and server.pem and client.pem with their keys, signed by it."""
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    leaf = [
        "-CA",
        "ca.pem",
        "-CAkey",
        "ca.key",
        "-addext",
        "basicConstraints=CA:FALSE",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    for name, more in {"ca": ["-addext", "keyUsage=keyCertSign"], "server": leaf, "client": leaf}.items():
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *more], cwd=folder, check=True, capture_output=True)
    return (
        f"cafile {folder}/ca.pem\ncertfile {folder}/server.pem\nkeyfile {folder}/server.key\nrequire_certificate true"
    )
