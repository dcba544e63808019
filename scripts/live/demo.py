"""The whole live path, offline: a broker, the collector, a publisher and a build, in a folder of their own."""

import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

from scripts.errors import Refusal
from scripts.live.connection import Broker, Connection
from scripts.live.embedded import embedded_broker
from scripts.live.sending import EXAMPLE, capture_at, play
from scripts.workflow.job import Job, run
from scripts.workflow.nested import build_in, snakemake_in
from scripts.workflow.terminal import PREFIX, say

PLANT_DAY_IN_FIVE_SECONDS = 120
PATIENCE_SECONDS = 60


def landed(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in folder.glob("raw/*.ndjson"))


def main(job: Job) -> None:
    folder = Path("results", f"demo-{datetime.now(UTC):%Y%m%d-%H%M%S}")
    folder.mkdir(parents=True)
    with embedded_broker() as url:
        say(f"a broker is listening on {url}")
        command = [*snakemake_in(folder, 1), "collect", "--config", f"mqtt_url={url}", "collect_minutes=0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as collector:
            said = (line.strip().removeprefix(PREFIX) for line in collector.stderr or [] if line.startswith(PREFIX))
            try:
                if not (first := next(said, "")).startswith("connected"):
                    raise Refusal(f"the demo's collector did not start. {first}")
                say(f"the collector is {first}")
                sent = play(capture_at(EXAMPLE), Broker(url, Connection()), PLANT_DAY_IN_FIVE_SECONDS)
                deadline = time.monotonic() + PATIENCE_SECONDS
                while landed(folder) < sent and time.monotonic() < deadline:
                    time.sleep(0.1)
            finally:
                # On Windows this ends Snakemake at once. Its job then sees that it is gone, and stops too.
                collector.terminate()
                collector.communicate()
    say(f"the collector landed {landed(folder):,} messages in {folder}/raw. Building.")
    build_in(folder, job.threads, "the demo's build")
    say(f"read {folder.absolute()}/REPORT.md")


if __name__ == "__main__":
    run(main)
