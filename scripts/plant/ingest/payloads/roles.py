"""The part that each key of a payload's object plays, by its name, the keys beside it and its value."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.options import Paths, Stated
from scripts.plant.ingest.payloads.statuses import tells_quality
from scripts.plant.model.states import FAMILIAR

A_TIME = re.compile(r"\d{10}|\d{8}T|.*\d\d.*[T _]\d\d?:\d\d")
A_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
FIRST_COUNT = 10**9  # seconds since 1970. A smaller number is a device's uptime.


class Role(Enum):
    CONTENT = auto()  # a reading, or more of them, named by its key
    WRAPPER = auto()  # the same, but the key adds nothing to the name
    VALUE = auto()  # the object's own
    FIELDS = auto()  # an object whose keys are all tags, as OPC UA's and Telegraf's
    LABELS = auto()  # Telegraf's `tags`
    NAME = auto()
    TIME = auto()
    DAY = auto()  # a date, whose time of day is under another key
    QUALITY = auto()
    UNIT = auto()
    NOTHING = auto()


class Guess(NamedTuple):
    """With a `test`, the role holds for a value that passes it."""

    role: Role
    test: Callable[[object], bool] | None = None
    otherwise: Role = Role.CONTENT


@dataclass(frozen=True)
class Known:
    """Of a topic: what is stated, and the keys that its messages show to tell series apart (turns.py)."""

    stated: Stated
    names: frozenset[str] = frozenset()


def is_time(value: object) -> bool:
    if isinstance(value, str):
        return A_TIME.match(value) is not None
    return isinstance(value, int | float) and value >= FIRST_COUNT


def is_time_of_day(value: object) -> bool:
    return isinstance(value, str) and A_TIME_OF_DAY.match(value) is not None


def _is_meant_as_a_time(value: object) -> bool:
    """A word in a timestamp costs its reading. A count since the start, or a time with no date, leaves the arrival."""
    return is_time(value) or (isinstance(value, str) and value[:1].isalpha())


@lru_cache(2**16)
def is_a_name(text: str) -> bool:
    return not (FAMILIAR.fullmatch(word := text.lower()) or word in keys.CONDITIONS or keys.DATA_TYPE.fullmatch(word))


def _is_named(value: object) -> bool:
    return isinstance(value, str) and is_a_name(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_text_or_whole(value: object) -> bool:
    return type(value) in (str, int)


def _holds_more(value: object) -> bool:
    return isinstance(value, dict | list)


def guesses(spelt: Collection[str], known: Known, are_fields: bool) -> list[Guess]:
    """For an object with these keys."""
    names = [name_key(key) for key in spelt]
    has_value = not are_fields and _has_value(spelt, names, known.stated)
    found = []
    for key, name in zip(spelt, names, strict=True):
        guess = _of_field(key, name) if are_fields else _recognised(key, name, names, has_value, known)
        found.append(_as_stated(key, guess, known.stated))
    return found


def _has_value(spelt: Collection[str], names: list[str], stated: Stated) -> bool:
    """Beside keys that are no reading's, `v` is a voltage. OPC UA leaves out the value of a bad reading."""
    if stated.value:
        return any(_is_among(key, stated.value) for key in spelt)
    if any(name in keys.VALUES[:-1] or keys.TYPED_VALUE.fullmatch(name) for name in names):
        return True
    usual = {*keys.ALL_TIMES, *keys.QUALITIES, *keys.VALUE_QUALITIES, *keys.UNITS, *keys.IDS, "v"}
    others = [name for name in names if name not in usual]
    return "v" in names and all(keys.NAMES.fullmatch(each) or keys.VALUE_NAMES.fullmatch(each) for each in others)


def _of_field(key: str, name: str) -> Guess:
    if name == "quality":  # Telegraf's, of an OPC UA node
        return Guess(Role.QUALITY, lambda value: isinstance(value, str) and tells_quality(value))
    return Guess(Role.NOTHING if keys.BOOKKEEPING.fullmatch(name) or keys.AN_ID.fullmatch(key) else Role.CONTENT)


def _recognised(key: str, name: str, beside: list[str], has_value: bool, known: Known) -> Guess:
    if key in known.names:
        return Guess(Role.NAME, _is_text_or_whole)
    if has_value and (name in keys.VALUES or keys.TYPED_VALUE.fullmatch(name)):
        return Guess(Role.VALUE)
    return (
        _as_time(key, name, beside)
        or _as_quality(name, beside, has_value)
        or _as_name(name, beside, has_value)
        or _as_content(key, name, beside, has_value)
    )


def _as_time(key: str, name: str, beside: list[str]) -> Guess | None:
    if name in keys.TIMES:
        return Guess(Role.TIME, _is_meant_as_a_time, Role.NOTHING)
    if name == "date":
        return Guess(Role.TIME, is_time, Role.DAY)
    if name == "time" and "date" in beside:
        return Guess(Role.TIME, lambda value: is_time(value) or is_time_of_day(value))
    if name in keys.MAYBE_TIMES:
        return Guess(Role.TIME, is_time, Role.NOTHING if "v" in beside and "id" in beside else Role.CONTENT)
    if name in keys.LATER_TIMES:
        return Guess(Role.TIME, is_time, Role.NOTHING)
    if keys.OTHER_TIME.fullmatch(name):
        return Guess(Role.NOTHING, lambda value: is_time(value) and ("time" in name or isinstance(value, str)))
    return None


def _as_quality(name: str, beside: list[str], has_value: bool) -> Guess | None:
    is_opc_ua = "payload" in beside or "sourcetimestamp" in beside
    if name == "status" and is_opc_ua:
        return Guess(Role.QUALITY, _is_ua_status)
    if name == "status":  # which may be a machine's
        return Guess(Role.QUALITY, tells_quality) if has_value else None
    if name in keys.QUALITIES:  # by itself, `quality` may be a yield
        return Guess(Role.QUALITY, None if has_value or is_opc_ua or name != "quality" else _may_be_quality)
    if name in keys.VALUE_QUALITIES and has_value:  # beside `v` alone, `q` may be a reactive power
        return Guess(Role.QUALITY, None if "v" not in beside or "id" in beside else _may_be_quality)
    return None


def _is_ua_status(value: object) -> bool:
    return isinstance(value, dict) or value == 0 or tells_quality(value)


def _may_be_quality(value: object) -> bool:
    return tells_quality(value) or (type(value) is int and value == 0)


def _as_name(name: str, beside: list[str], has_value: bool) -> Guess | None:
    if name == "datasetwriterid" and "datasetwritername" in beside:
        return Guess(Role.NOTHING)
    if name == "type" and has_value:  # OPC UA's is a number
        return Guess(Role.NAME, _is_named, Role.NOTHING)
    if keys.NAMES.fullmatch(name) or (has_value and keys.VALUE_NAMES.fullmatch(name)):
        if keys.NUMBERED.fullmatch(name):
            return Guess(Role.NAME, _is_text_or_whole)
        return Guess(Role.NAME, _is_text if has_value or name.endswith("name") else _is_named)
    return None


def _as_content(key: str, name: str, beside: list[str], has_value: bool) -> Guess:
    if name in keys.UNITS:  # `unit` may number a machine, and `u` be a voltage
        return Guess(Role.UNIT, _is_text, Role.NAME if name == "unit" and not has_value else Role.CONTENT)
    if keys.BOOKKEEPING.fullmatch(name) or keys.AN_ID.fullmatch(key):
        return Guess(Role.NOTHING)
    if name == "tags" and "fields" in beside:
        return Guess(Role.LABELS, lambda value: isinstance(value, dict), Role.NOTHING)
    if (name == "fields" and "name" in beside) or key == "Payload":
        return Guess(Role.FIELDS, lambda value: isinstance(value, dict))
    return Guess(Role.WRAPPER, _holds_more) if name in keys.WRAPPERS else Guess(Role.CONTENT)


def _as_stated(key: str, guess: Guess, stated: Stated) -> Guess:
    """A role that is stated is given to no other key."""
    by_role = {Role.TIME: stated.time, Role.NAME: stated.name, Role.QUALITY: stated.quality}
    for role, paths in by_role.items():
        if _is_among(key, paths):
            is_the_date = role is Role.TIME and len(paths or ()) > 1 and _is_among(key, (paths or ())[:1])
            return Guess(Role.DAY if is_the_date else role)
    if stated.value:
        if _is_among(key, stated.value):
            is_the_value = guess.role is Role.VALUE or (len(stated.value) == 1 and bool(stated.name))
            return Guess(Role.VALUE if is_the_value else Role.CONTENT)
        may_lead_there = any("." not in path or key in path.split(".") for path in stated.value)
        if guess.role in (Role.CONTENT, Role.WRAPPER, Role.VALUE):
            return Guess(guess.role, _holds_more, Role.NOTHING) if may_lead_there else Guess(Role.NOTHING)
        if guess.otherwise is Role.CONTENT:
            guess = guess._replace(otherwise=Role.NOTHING)
    if by_role.get(guess.role) is not None:
        may_be_a_reading = guess.role is Role.QUALITY and not stated.value
        return Guess(Role.CONTENT) if may_be_a_reading else guess._replace(role=Role.NOTHING)
    return guess


def _is_among(key: str, paths: Paths | None) -> bool:
    return any(key.casefold() in (path.casefold(), path.rpartition(".")[2].casefold()) for path in paths or ())
