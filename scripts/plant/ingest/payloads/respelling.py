"""Payloads and times in a few formats of their own, put in the forms that the walk reads."""

import json
import re
from contextlib import suppress
from typing import Any

from scripts.plant.ingest.payloads.items import Objects, Type, types_of
from scripts.plant.ingest.payloads.roles import is_time

SENML_VALUES = ("v", "vb", "vs", "s")
# Those of AWS SiteWise, and of protobuf
SECONDS_AND_NANOSECONDS = (("timeInSeconds", "offsetInNanos"), ("seconds", "nanos"))
# .NET's, and IEC 61131's
TIME_SPELLINGS = {r"^/Date\((\d+)[-+\d]*\)/$": "$1", r"^(?i:L?DT|DATE_AND_TIME)#(\d+-\d+-\d+)-": "$1 "}
A_DOCUMENT = re.compile(r'\{\s*"|\[\s*[{\[]')


def respell(payloads: Objects) -> None:
    types = types_of(payloads)
    for place in (types == Type.TEXT).nonzero()[0].tolist():
        if A_DOCUMENT.match(payloads[place]):  # it was encoded twice
            with suppress(ValueError, RecursionError):
                payloads[place] = leniently(payloads[place])
    for place in (types == Type.LIST).nonzero()[0].tolist():
        if _is_senml(payloads[place]):
            with suppress(TypeError, OverflowError):  # it only looked so
                payloads[place] = _resolved(payloads[place])


def leniently(text: str) -> object:
    """Python's parser also reads NaN, and half of a surrogate pair, which becomes `?` since UTF-8 has none."""
    return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))


def _is_senml(records: list[Any]) -> bool:
    first = records[0] if records else None
    return isinstance(first, dict) and ("bn" in first or "bt" in first) and all(type(each) is dict for each in records)


def _resolved(records: list[dict[str, Any]]) -> list[dict[str, object]]:
    """By RFC 8428, a base name, time, unit or value holds for the records after it. A small time is from now."""
    base: dict[str, Any] = {"bn": "", "bt": 0, "bu": None, "bv": 0}
    found = []
    for record in records:
        base |= {key: record[key] for key in base if key in record}
        if key := next((key for key in SENML_VALUES if key in record), None):
            reading = {"name": base["bn"] + record.get("n", ""), "unit": record.get("u", base["bu"])}
            reading["value"] = record[key] + base["bv"] if key == "v" else record[key]
            time = base["bt"] + record.get("t", 0)
            found.append(reading | ({"timestamp": time} if is_time(time) else {}))
    return found


def single_time(time: object) -> object:
    """Of one that is an object or a list."""
    for seconds, nanoseconds in SECONDS_AND_NANOSECONDS:
        with suppress(TypeError, KeyError, ValueError, OverflowError):
            return int(time[seconds]) + int(time.get(nanoseconds, 0)) / 1e9  # type: ignore[index, attr-defined]
    return str(time)
