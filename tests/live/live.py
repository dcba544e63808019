"""A running `snakemake collect`, and messages to feed it."""

import os
import signal
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from scripts.formats.captures import Recorded, recorded
from scripts.live.connection import Broker, Connection
from scripts.live.sending import send
from tests.waiting import wait_for


class Collecting:
    def __init__(self, folder, url, *overrides, target="collect", **options):
        self.output = Path(tempfile.mkstemp(dir=folder.path.parent)[1])
        command = folder.command(target, "--config", f"mqtt_url={url}", "collect_minutes=0", *overrides)
        with self.output.open("wb") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
        wait_for(lambda: "connected to" in self.said or self.process.poll() is not None)
        assert "connected to" in self.said, self.said

    @property
    def said(self):
        return self.output.read_text()

    def kill(self, number=signal.SIGKILL):
        """Signal the whole process group, as a terminal or a service manager does."""
        os.killpg(self.process.pid, number)
        return self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill(signal.SIGINT)


def put(url, *messages):
    """Publish (topic, payload) pairs."""
    now = datetime.now(UTC)
    assert send(Broker(url, Connection()), [(now, Recorded(now, *message)) for message in messages], False) == len(
        messages
    )


def raw(folder):
    return b"".join(path.read_bytes() for path in sorted((folder / "raw").glob("stream-*.ndjson")))


def landed(folder):
    found = (recorded(line, folder / "raw") for line in raw(folder).decode(errors="replace").split("\n"))
    return [(message.topic, message.payload) for message in found if message]
