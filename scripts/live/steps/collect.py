"""Land a live MQTT stream in raw/, for a time or until stopped."""

from scripts.live.collector import Collecting, Collector
from scripts.workflow.job import Job, run, typed
from scripts.workflow.signals import Stop


def main(job: Job) -> None:
    Collector(typed(Collecting, job.params.settings), Stop()).run()


if __name__ == "__main__":
    run(main)
