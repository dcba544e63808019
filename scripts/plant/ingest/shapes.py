"""Lines of telemetry that Polars reads without failing or coercing, known at a glance by their shape.

A publisher writes every message alike: the same keys in the same order. So the shape of a line that has been parsed and
found valid becomes a regular expression, which passes all its like.
"""

import json
import re
from collections.abc import Mapping

import polars as pl

from scripts.plant.ingest.envelope import INTEGER, NUMBER

MOST_SHAPES = 4
LONGEST_PATTERN = 8000
_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})*"'
_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_TIME = rf'"[12][0-9]{{3}}-{_DAY}T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{{1,9}})?Z"'
# Under a key that is not read. The last kind of number is a time in nanoseconds.
_SCALAR = rf"(?:{_TEXT}|{NUMBER}|true|false|null|[1-8][0-9]{{18}})"

# What stands under each key that is read: a pattern, the keys of an object, or those of the objects in a list.
Known = Mapping[str, "str | Known | list[Known]"]
_METRIC: Known = {
    "name": _TEXT,
    "value": f"(?:{NUMBER}|null)",
    "statusCode": f"(?:{_TEXT}|{INTEGER})",
    "sourceTimestamp": _TIME,
}
_PAYLOAD: Known = {"seq": INTEGER, "timestamp": _TIME, "isHistorical": "(?:true|false)", "metrics": [_METRIC]}
_ENVELOPE: Known = {"receivedAt": _TIME, "topic": r'"[^"\\\x00-\x1f]*/telemetry"', "payload": _PAYLOAD}
_REQUIRED = ("receivedAt", "topic", "payload", "metrics")


def _object(sent: object, known: Known) -> str:
    if not isinstance(sent, dict) or any(key in known and key not in sent for key in _REQUIRED):
        return "(?:$^)"  # which nothing matches
    fields = (f"{_literal(key)}: ?{_value(value, known.get(key))}" for key, value in sent.items())
    return r"\{" + ", ?".join(fields) + r"\}"


def _value(sent: object, known: "str | Known | list[Known] | None") -> str:
    if isinstance(known, str):
        return known
    if isinstance(known, list):
        return _list([_object(each, known[0]) for each in (sent if isinstance(sent, list) and sent else [None])])
    if known is not None or isinstance(sent, dict):
        return _object(sent, known or {})
    if isinstance(sent, list):
        return rf"(?:\[\]|{_list([_value(each, None) for each in sent or [None]])})"
    return _SCALAR


def _list(items: list[str]) -> str:
    item = "(?:" + "|".join(dict.fromkeys(items)) + ")"
    return rf"\[{item}(?:, ?{item})*\]"


def _literal(key: str) -> str:
    return re.sub(r"[^\w\"]", lambda match: rf"\x{{{ord(match[0]):x}}}", json.dumps(key))


class Shapes:
    """Those that one capture has shown so far."""

    def __init__(self) -> None:
        self._patterns: list[str] = []

    def match(self, texts: pl.Series) -> pl.Series:
        matched = pl.repeat(False, len(texts), eager=True)
        for pattern in self._patterns:
            if not matched.any():
                matched = texts.str.contains(pattern)
            elif len(rest := (~matched).arg_true()):
                matched = matched.scatter(rest, texts.gather(rest).str.contains(pattern))
        return matched

    def learn(self, telemetry: str) -> bool:
        """Whether this line has a new shape that Polars can read, which is known from now on."""
        if len(self._patterns) == MOST_SHAPES:
            return False
        try:
            pattern = "^" + _object(json.loads(telemetry), _ENVELOPE) + r"\r?$"
        except (ValueError, RecursionError):
            return False
        if len(pattern) > LONGEST_PATTERN or not pl.Series([telemetry]).str.contains(pattern).item():
            return False
        self._patterns.append(pattern)
        return True
