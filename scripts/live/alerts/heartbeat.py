"""Call a dead man's switch for as long as this machine could raise an alert. Its URL is a secret, as the others are."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import requests

from scripts.errors import Refusal
from scripts.live.alerts.destinations import ANSWER_SECONDS
from scripts.live.alerts.ledger import Ledger
from scripts.units import MINUTE
from scripts.workflow.terminal import say

HEARTBEAT_VARIABLE = "TAGMILL_HEARTBEAT_URL"
BEAT_SECONDS = 60
UNDELIVERED_US = 5 * MINUTE


def heartbeat_url() -> str | None:
    """That of the environment, which no process that this one starts will see."""
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
    if not (url := os.environ.pop(HEARTBEAT_VARIABLE, "").strip()):
        return None
    with suppress(requests.RequestException, ValueError):
        if url.lower().startswith(("http://", "https://")) and len(url.split()) == 1:
            return requests.Request("GET", url).prepare().url
    raise Refusal(
        f"{HEARTBEAT_VARIABLE} is not one web address. Give the one that your monitor shows, from https:// on."
    )


class Heartbeat:
    def __init__(self, url: str, ledger: Ledger, has_stalled: Callable[[], bool]) -> None:
        self._url, self._ledger, self._has_stalled = url, ledger, has_stalled
        self._trouble: str | None = None

    def beat(self) -> None:
        if (trouble := self._reason_to_hold_back() or self._call()) != self._trouble:
            say(trouble or "the heartbeat is sent again.")
        self._trouble = trouble

    def _reason_to_hold_back(self) -> str | None:
        long_ago_us, alerts = self._ledger.clock.now_us() - UNDELIVERED_US, self._ledger.state.alerts
        if self._has_stalled():
            return "the heartbeat is held back, since the watch has stalled."
        newest_heard = max((alert.number for alert in alerts if alert.is_delivered), default=0)
        if any(alert.owed_to and alert.raised_us < long_ago_us for alert in alerts[newest_heard:]):
            return "the heartbeat is held back, since no URL takes the alerts."
        return None

    def _call(self) -> str | None:
        try:
            with requests.get(self._url, timeout=ANSWER_SECONDS, stream=True) as response:
                cause = None if response.status_code < HTTPStatus.BAD_REQUEST else f"HTTP {response.status_code}"
        except requests.RequestException as error:  # whose text holds the URL
            cause = type(error).__name__
        return cause and f"the URL in {HEARTBEAT_VARIABLE} did not take the heartbeat ({cause})."
