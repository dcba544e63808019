"""Collect until stopped. Beside that, keep the results up to date, look in them for news, and send the alerts."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from threading import Event, Thread

from scripts.errors import Refusal
from scripts.live.alerts.broker import BrokerWatch
from scripts.live.alerts.destinations import URLS_VARIABLE, destinations
from scripts.live.alerts.heartbeat import BEAT_SECONDS, Heartbeat, heartbeat_url
from scripts.live.alerts.ledger import LOG, Ledger
from scripts.live.alerts.outbox import Outbox
from scripts.live.alerts.results import Results
from scripts.live.alerts.tail import Landed
from scripts.live.builds import Builds, BuildStatus
from scripts.live.clock import Clock
from scripts.live.collector import Collecting, Collector
from scripts.live.liveness import Liveness
from scripts.live.refresh import Refresher, logged
from scripts.live.server import serving
from scripts.reporting.prose import count
from scripts.workflow.broker_url import Address
from scripts.workflow.container import in_container
from scripts.workflow.job import Job, run, typed
from scripts.workflow.listen_address import ListenAddress
from scripts.workflow.locks import hold
from scripts.workflow.signals import Stop
from scripts.workflow.terminal import say

FIRST_SECONDS = 5  # for the first messages to come
CHECK_SECONDS, SEND_SECONDS = 10, 0.1
# To end the work that is under way. Docker and Podman kill a container 10 s after they ask it to stop.
ENDING_SECONDS, CONTAINER_ENDING_SECONDS = 20, 5


@dataclass(frozen=True, kw_only=True)
class Watching(Collecting):
    watch_seconds: float
    watch_listen: str | None
    timezone: str
    site_name: str | None
    storage_url: str | None

    def __post_init__(self) -> None:
        if self.storage_url:
            raise Refusal(
                "`watch` collects into raw/, but with `storage_url` the builds read the object store instead. "
                "Unset `storage_url`, or give each of the two a working folder of its own."
            )


def every(seconds: float, work: Callable[[], None], stopping: Event, first: float = 0) -> Thread:
    """From one start to the next, or as soon as the last is over. No fault of its own ends it."""

    def repeat() -> None:
        due, has_failed = time.monotonic() + min(first, seconds), False
        while not stopping.wait(max(due - time.monotonic(), 0)):
            due = time.monotonic() + seconds
            try:
                work()
                has_failed = False
            except Exception as error:
                if not has_failed:
                    say(f"the watch met a fault, and goes on. {logged(error)}")
                has_failed = True

    (thread := Thread(target=repeat, daemon=True)).start()
    return thread


def send(outboxes: Sequence[Outbox]) -> None:
    for outbox in outboxes:
        outbox.step()


def wind_up(threads: Sequence[Thread], outboxes: Sequence[Outbox], seconds: float) -> None:
    """An answer that is not waited for would be taken for a failure, and its alert sent again at the next start."""
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(deadline - seconds / 2 - time.monotonic(), 0))
    send(outboxes)
    while any(outbox.is_busy for outbox in outboxes) and time.monotonic() < deadline:
        time.sleep(SEND_SECONDS)
        send(outboxes)


def last_build(builds: Builds) -> None:
    """It takes in the last messages too."""
    time.sleep(SEND_SECONDS)  # in which the signal that stopped the watch comes again from Snakemake
    if again := Stop():
        return
    say("bringing all the results up to date. Stop the watch again to leave that to the next build.")
    if (outcome := builds.run("all", again.__bool__)).ending is BuildStatus.FAILED:
        say(f"the last build failed. {outcome.cause}")


def main(job: Job) -> None:
    hold("watch", "another watch")
    settings, stopping, clock = typed(Watching, job.params.settings), Event(), Clock()
    ledger, landed, overrides = Ledger(clock, settings.timezone), Landed(), job.params.overrides
    recipients, switch = destinations(ledger.state.salt), heartbeat_url()
    broker = BrokerWatch(ledger, str(Address.parse(settings.mqtt_url)), landed)
    collector = Collector(settings, Stop(), broker, clock)
    ledger.begin([each.name for each in recipients])
    site = settings.site_name or collector.identity.folder_name
    builds, outboxes = Builds(overrides, job.threads), [Outbox(each, ledger, site) for each in recipients]
    refresher, seconds = (
        Refresher(partial(builds.refresh, stopping.is_set), Results(landed, overrides), ledger, broker),
        settings.watch_seconds,
    )
    sent = f"and to {count(len(recipients), 'URL')}" if recipients else f"only, since {URLS_VARIABLE} is not set"
    say(f"the results are refreshed every {seconds:g} s. Alerts go to {LOG} {sent}.")
    threads = [
        every(seconds, partial(refresher.refresh, seconds), stopping, first=FIRST_SECONDS),
        every(min(seconds, CHECK_SECONDS), refresher.check, stopping),
        every(SEND_SECONDS, partial(send, outboxes), stopping),
    ]
    liveness, listen = partial(Liveness.of, collector, refresher), settings.watch_listen
    if switch:
        heartbeat = Heartbeat(switch, ledger, lambda: bool(liveness().stalled))
        every(min(seconds, BEAT_SECONDS), heartbeat.beat, stopping, first=FIRST_SECONDS)
    try:
        with serving(ListenAddress.parse(listen), LOG.parent, liveness) if listen else nullcontext():
            collector.run()
    except Refusal as refusal:
        if collector.has_connected_before:
            broker.given_up(str(refusal))
        raise
    finally:
        stopping.set()
        wind_up(threads, outboxes, CONTAINER_ENDING_SECONDS if in_container() else ENDING_SECONDS)
        ledger.end()
    if not in_container():  # where it would be killed first, and would keep its successor waiting
        last_build(builds)


if __name__ == "__main__":
    run(main)
