"""Send the alerts through Apprise, each destination's in their order, until they get there.

A URL holds a secret. So a destination goes by its number and a salted digest, and Apprise's own log is kept shut.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from apprise import Apprise, NotifyFormat, NotifyType

from scripts.errors import Refusal
from scripts.live.alerts.ledger import Alert, Ledger
from scripts.workflow.terminal import say

URLS_VARIABLE = "TAGMILL_ALERT_URLS"
BETWEEN_URLS = re.compile(r"[\s,]+(?=[\w+.-]+://)")
LOOK_SECONDS, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.2, 1.0, 30.0
PATIENCE, PAST_A_BAD_ONE = 20, 3  # failures, and alerts
MENTION = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#])")  # which a chat would take for a call to its members


@dataclass(frozen=True, repr=False)
class Destination:
    number: int
    name: str
    service: Apprise

    def send(self, alert: Alert) -> bool:
        title, body = (
            MENTION.sub("\\g<0>\u200b", text)
            for text in (alert.title, f"{alert.text}\nAlert {alert.number} from {Path.cwd().name}.")
        )
        kind = NotifyType.SUCCESS if alert.recovers else NotifyType.WARNING
        with suppress(Exception):  # whose text may hold the URL
            return bool(self.service.notify(body, title, kind, NotifyFormat.TEXT))
        return False


def destinations(salt: str) -> list[Destination]:
    """Those of the environment, which no process that this one starts will see."""
    logging.getLogger("apprise").disabled = True
    found, urls = [], BETWEEN_URLS.split(os.environ.pop(URLS_VARIABLE, "").strip(" ,\t\r\n"))
    for number, url in enumerate(dict.fromkeys(filter(None, urls)), 1):
        if not (service := Apprise()).add(url):
            raise Refusal(
                f"URL {number} in {URLS_VARIABLE} is not one that Apprise can use. Write each as its service's page "
                "shows, such as ntfy://topic or json://host/path, with spaces between them."
            )
        found.append(Destination(number, hashlib.sha256(f"{salt}{url}".encode()).hexdigest()[:16], service))
    return found


def deliver(destination: Destination, ledger: Ledger, stopping: Event) -> None:
    """One that fails again and again may be at fault itself, so the others are then tried past it."""
    failures, wait = 0, LOOK_SECONDS
    while not stopping.wait(wait):
        owed = ledger.owed_to(destination.name)[: PAST_A_BAD_ONE if failures >= PATIENCE else 1]
        if (sent := next(filter(destination.send, owed), None)) or not owed:
            if sent:
                ledger.delivered(sent, destination.name)
            failures, wait = 0 if not sent or sent is owed[0] else failures, LOOK_SECONDS
            continue
        if not failures:
            say(f"URL {destination.number} did not take alert {owed[0].number}. It is tried until it does.")
        failures, wait = failures + 1, min(max(2 * wait, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
