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
LOOK_SECONDS, FIRST_WAIT_SECONDS, LONGEST_WAIT_SECONDS = 0.2, 1, 60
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
    failures = 0
    while not stopping.wait(
        min(FIRST_WAIT_SECONDS * 2 ** (failures - 1), LONGEST_WAIT_SECONDS) if failures else LOOK_SECONDS
    ):
        if alert := ledger.next_for(destination.name):
            if destination.send(alert):
                ledger.delivered(alert, destination.name)
                failures = 0
            else:
                if not failures:
                    say(f"URL {destination.number} did not take alert {alert.number}. It is tried until it does.")
                failures = min(failures + 1, 10)
