"""The URLs that alerts go to, through Apprise.

A URL holds a secret. So a destination and its targets go by salted digests, and Apprise's own log is kept shut.
"""

import hashlib
import logging
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode

from scripts.errors import Refusal

URLS_VARIABLE = "TAGMILL_ALERT_URLS"
BETWEEN_URLS = re.compile(r"[\s,]+(?=[\w+.-]+://)")
ANSWER_SECONDS = 60  # Apprise's own 4 would take a slow service's yes for a no
TIMEOUTS = {"cto": "socket_connect_timeout", "rto": "socket_read_timeout"}  # which a URL may state
MENTION = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#])")  # which a chat would take for a call to its members
MOST_BYTES = 3500  # of a text. Apprise counts letters, and some services 4,096 bytes.
MARKUP_LETTERS = 10  # that a service may put around a title in the body


@dataclass(frozen=True)
class Notification:
    title: str
    text: str
    signature: str  # its last line, which is never cut
    is_recovery: bool


class Answer(NamedTuple):
    targets: Collection[str]  # that have the message now
    is_whole: bool  # no other is left


class Destination:
    """Several threads may send at once."""

    def __init__(self, number: int, url: str, salt: str) -> None:
        self.number, self.name, self._url = number, _digest(salt, url), url
        self._idle = [self._service()]

    def send(self, message: Notification, reached: Collection[str]) -> Answer:
        """It passes over the targets that are `reached`, such as some of a mail's recipients."""
        targets = set(reached)
        try:
            service = self._idle.pop()
        except IndexError:
            service = self._service()
        # Each of Apprise's services asks these two of every target. Its own forget the answer after one call.
        service.is_delivered = lambda key, per_message=False: _digest(self.name, repr(key)) in targets
        service.mark_delivered = lambda key, per_message=False: targets.add(_digest(self.name, repr(key)))
        (title, body), is_whole = fitted(message, service), False
        kind = NotifyType.SUCCESS if message.is_recovery else NotifyType.WARNING
        with suppress(Exception):  # whose text may hold the URL
            is_whole = bool(service.notify(body=body, title=title, notify_type=kind, body_format=NotifyFormat.TEXT))
        self._idle.append(service)
        return Answer(targets, is_whole)

    def _service(self) -> Any:
        if not (services := Apprise()).add(self._url):
            raise Refusal(
                f"URL {self.number} in {URLS_VARIABLE} is not one that Apprise can use. Write each as its service's "
                "page shows, such as ntfy://topic or json://host/path, with spaces between them."
            )
        service = services[0]
        service.overflow_mode = OverflowMode.TRUNCATE  # for what its markup adds
        for option in TIMEOUTS.keys() - parse_qs(self._url.partition("?")[2]).keys():
            setattr(service, TIMEOUTS[option], ANSWER_SECONDS)
        return service


def destinations(salt: str) -> list[Destination]:
    """Those of the environment, which no process that this one starts will see."""
    logging.getLogger("apprise").disabled = True
    urls = BETWEEN_URLS.split(os.environ.pop(URLS_VARIABLE, "").strip(" ,\t\r\n"))
    return [Destination(number, url, salt) for number, url in enumerate(dict.fromkeys(filter(None, urls)), 1)]


def fitted(message: Notification, service: Any) -> tuple[str, str]:
    """A title and a body within the service's limits. In a text message, the title is part of the body."""
    title, text, signature = (
        MENTION.sub("\\g<0>\u200b", each) for each in (message.title, message.text, message.signature)
    )
    if len(text.encode()) > MOST_BYTES:
        text = text.encode()[:MOST_BYTES].decode(errors="ignore") + "..."
    room, shares_room = service.body_maxlen, service.title_maxlen <= 0 or service.overflow_amalgamate_title
    title = _cut(title, min(service.title_maxlen or room, room // 3 if shares_room else len(title)))
    signature = _cut(signature, room // 4)
    room -= len(signature) + 1 + (len(title) + MARKUP_LETTERS if shares_room else 0)
    return title, f"{_cut(text, room)}\n{signature}"


def _cut(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: max(letters - 3, 0)] + "..."


def _digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}{text}".encode()).hexdigest()[:16]
