"""Play a capture, or a simulator, to a broker that the user names."""

from datetime import UTC, datetime
from pathlib import Path

from scripts.errors import Refusal
from scripts.live.connection import Broker, Connection
from scripts.live.sending import EXAMPLE, PlaybackSource, capture_at, play
from scripts.simulator.cycler import Cycler, capture
from scripts.simulator.plant import Simulation, simulate
from scripts.workflow.job import Job, run, typed


def source(job: Job) -> PlaybackSource:
    name = job.params.settings["publish_from"]
    if name == "simulator":
        lines = [line.rstrip("\n") for line in simulate(typed(Simulation, job.params.settings)).lines]
        return PlaybackSource(lambda: lines)
    if name == "cycler":
        cycler, start = typed(Cycler, job.params.settings), datetime.now(UTC)
        return PlaybackSource(lambda: (line.rstrip("\n") for line in capture(cycler, start)), has_births=False)
    path = EXAMPLE if name == "example" else Path(name)
    if not path.is_file():
        raise Refusal(
            f"`publish_from` names {path}, which is not a file. Give a capture, `example`, `simulator` or `cycler`."
        )
    return capture_at(path)


def destination(url: str | None, connection: Connection) -> Broker:
    if url is None:
        raise Refusal("name a broker of your own: snakemake publish --config publish_url=mqtt://127.0.0.1:1883")
    broker = Broker(url, connection)
    if broker.address.live_plant:
        raise Refusal("`publish_url` is the live plant's host, whose stream others rely on. Name a broker of your own.")
    return broker


def main(job: Job) -> None:
    broker = destination(job.params.settings["publish_url"], typed(Connection, job.params.settings))
    play(source(job), broker, job.params.settings["publish_speed"])


if __name__ == "__main__":
    run(main)
