"""The part that each key of a payload's object plays, by its name, the keys beside it and its value."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, IntFlag, auto
from functools import lru_cache
from typing import NamedTuple

from scripts.formats.date_fields import is_time_of_day, spelling_of_text
from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.options import Paths, StatedTopic
from scripts.plant.ingest.payloads.statuses import tells_quality
from scripts.plant.model.quality import GOOD, OPC_UA
from scripts.plant.model.states import FAMILIAR

A_COUNT = re.compile(r"(?:/Date\()?\d{10}")
STATUS_CODE_TYPE = 19  # among OPC UA's built-in types
FIRST_COUNT = 10**9  # seconds since 1970. A smaller number is a device's uptime.


class KeyRole(IntEnum):
    CONTENT = auto()  # a reading, or more of them, named by its key
    WRAPPER = auto()  # the same, but the key adds nothing to the name
    VALUE = auto()  # the object's own
    FIELDS = auto()  # an object whose keys are all tags, as OPC UA's and Telegraf's
    ABOUT = auto()  # a header, whose names and time are those of the object around it
    LABELS = auto()  # Telegraf's `tags`
    NAME = auto()
    TIME = auto()
    DAY = auto()  # a date, whose time of day is under another key
    AT_ITS_KEY = auto()  # a reading whose key is its time
    QUALITY = auto()
    IS_A_STATUS = auto()  # it says that its object's value is a StatusCode, which OPC UA sends in place of a bad one
    FAULT = auto()  # a quality the other way round
    UNIT = auto()
    NO_DATA = auto()  # it says that its object has no readings
    NOTHING = auto()


class Mark(IntFlag):
    """What an object's keys show of it. The first are such a key itself."""

    V = auto()
    ID = auto()
    NAME = auto()
    DATE = auto()
    FIELDS = auto()
    PAYLOAD = auto()
    SOURCETIMESTAMP = auto()
    DATASETWRITERNAME = auto()
    A_VALUE = auto()
    A_STRANGER = auto()  # a key that a single reading would not have
    AMONG_FIELDS = auto()


MARKS = 2 * max(Mark)
KEY_MARKS = {"v": Mark.V, "id": Mark.ID, "name": Mark.NAME, "date": Mark.DATE, "fields": Mark.FIELDS}
KEY_MARKS |= {
    "payload": Mark.PAYLOAD,
    "sourcetimestamp": Mark.SOURCETIMESTAMP,
    "datasetwritername": Mark.DATASETWRITERNAME,
}


class Guess(NamedTuple):
    """With a `test`, the role holds for a value that passes it."""

    role: KeyRole
    test: Callable[[object], bool] | None = None
    otherwise: "KeyRole | Guess" = KeyRole.CONTENT


@dataclass(frozen=True)
class KnownKeys:
    """Of a topic: what is stated, and the keys that its messages show to tell series apart (series_keys.py)."""

    stated: StatedTopic
    names: frozenset[str] = frozenset()


def is_time(value: object) -> bool:
    if isinstance(value, str):
        return bool(A_COUNT.match(value) or ((spelling := spelling_of_text(value)) and spelling.has_time_of_day))
    return isinstance(value, int | float) and value >= FIRST_COUNT


def _is_time_of_day(value: object) -> bool:
    return isinstance(value, str) and is_time_of_day(value)


def _is_meant_as_a_time(value: object) -> bool:
    """A word in a timestamp costs its reading. A count since the start, or a time with no date, leaves the arrival."""
    if isinstance(value, str):
        return (
            is_time(value)
            or value[:1].isalpha()
            or (len(value) > len("2026-03-17") and not _is_time_of_day(value) and not value.isdigit())
        )
    return is_time(value) or holds_more(value)


@lru_cache(2**16)
def is_a_name(text: str) -> bool:
    return not (FAMILIAR.fullmatch(word := text.lower()) or word in keys.CONDITIONS or keys.DATA_TYPE.fullmatch(word))


def _is_named(value: object) -> bool:
    return isinstance(value, str) and is_a_name(value)


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_text_or_whole(value: object) -> bool:
    return type(value) in (str, int) or (isinstance(value, float) and value.is_integer())


def holds_more(value: object) -> bool:
    return isinstance(value, dict | list)


def _is_an_object(value: object) -> bool:
    return isinstance(value, dict)


def _is_single(value: object) -> bool:
    return not holds_more(value)


def _is_time_or_times(value: object) -> bool:
    return is_time(value[0] if isinstance(value, list) and value else value)


def _is_switch(value: object) -> bool:
    return isinstance(value, bool)


# An uptime or an id is a whole number. Total solids, `TS`, and a motor's `Id` are not.
UNLESS_A_FRACTION = Guess(KeyRole.NOTHING, lambda value: not isinstance(value, float))


def marks_of(key: str, stated: StatedTopic) -> Mark:
    name = name_key(key)
    marks = KEY_MARKS.get(name, Mark(0))
    if stated.value:
        return marks | (Mark.A_VALUE if is_among(key, stated.value) else Mark.A_STRANGER)
    if name != "v" and (name in keys.VALUES or keys.TYPED_VALUE.fullmatch(name)):
        return marks | Mark.A_VALUE
    is_usual = name in keys.OF_A_READING or keys.NAMES.fullmatch(name) or keys.VALUE_NAMES.fullmatch(name)
    return marks if is_usual else marks | Mark.A_STRANGER


def guess(key: str, beside: Mark, known: KnownKeys) -> Guess:
    """`beside` has the marks of all the object's keys. Among strangers, `v` is a voltage."""
    name, is_lone_v = name_key(key), Mark.V in beside and Mark.A_STRANGER not in beside
    if Mark.AMONG_FIELDS in beside:
        return _as_stated(key, _of_field(key, name), known.stated)
    return _as_stated(key, _recognised(key, name, beside, Mark.A_VALUE in beside or is_lone_v, known), known.stated)


def precedence(key: str, role: KeyRole) -> tuple[int, str]:
    """Among an object's keys with one role. It does not depend on their order, which may vary."""
    name = name_key(key)
    if role is KeyRole.NAME:
        is_of_a_value = name in ("name", "displayname", *keys.IDS) or keys.VALUE_NAMES.fullmatch(name)
        return (2 if is_of_a_value else int(name not in keys.WIDEST)), key
    return (keys.ALL_TIMES.index(name) if name in keys.ALL_TIMES else -1), key


def _of_field(key: str, name: str) -> Guess:
    if name == "quality":  # Telegraf's, of an OPC UA node
        return Guess(KeyRole.QUALITY, lambda value: isinstance(value, str) and tells_quality(value))
    return _as_bookkeeping(key, name) or Guess(KeyRole.CONTENT)


def _recognised(key: str, name: str, beside: Mark, has_value: bool, known: KnownKeys) -> Guess:
    if key in known.names:
        return Guess(KeyRole.NAME, _is_text_or_whole)
    if keys.A_TIME.fullmatch(key):
        return Guess(KeyRole.AT_ITS_KEY)
    if key == "MessageType":
        return Guess(KeyRole.NO_DATA, _has_no_data, KeyRole.NOTHING)
    if has_value and key in ("Type", "UaType"):
        return Guess(
            KeyRole.IS_A_STATUS, lambda kind: kind == STATUS_CODE_TYPE, Guess(KeyRole.NAME, _is_named, KeyRole.NOTHING)
        )
    if key in ("Code", "Symbol") and not has_value:
        return Guess(KeyRole.QUALITY, _is_not_good_in_opc_ua)
    if has_value and (name in keys.VALUES or keys.TYPED_VALUE.fullmatch(name)):
        return Guess(KeyRole.VALUE)
    return (
        _as_header(name)
        or _as_time(key, name, beside)
        or _as_quality(key, name, beside, has_value)
        or _as_name(name, beside, has_value)
        or _as_content(key, name, beside, has_value)
    )


def _is_not_good_in_opc_ua(value: object) -> bool:
    """As a number, or as its symbol, such as `BadNoCommunication`."""
    if isinstance(value, str):
        return bool(re.fullmatch(r"(?:Bad|Uncertain)(?:_?[A-Z]\w+)?", value))
    return type(value) is int and OPC_UA.is_told_by(value) and OPC_UA.severity(value) != GOOD


def _has_no_data(message_type: object) -> bool:
    return isinstance(message_type, str) and message_type.startswith("ua-") and message_type not in keys.UA_DATA


def _as_header(name: str) -> Guess | None:
    if name == "device":
        return Guess(KeyRole.NAME, _is_text_or_whole, KeyRole.ABOUT)
    return Guess(KeyRole.ABOUT) if name in keys.ABOUT else None


def _as_time(key: str, name: str, beside: Mark) -> Guess | None:
    if name in keys.TIMES:
        return Guess(KeyRole.TIME, _is_meant_as_a_time, UNLESS_A_FRACTION)
    if name == "date":
        return Guess(KeyRole.TIME, is_time, KeyRole.DAY)
    if name == "time" and Mark.DATE in beside:
        return Guess(KeyRole.TIME, lambda value: is_time(value) or _is_time_of_day(value))
    if name in keys.MAYBE_TIMES:
        return Guess(
            KeyRole.TIME,
            _is_time_or_times,
            KeyRole.NOTHING if Mark.V in beside and Mark.ID in beside else KeyRole.CONTENT,
        )
    if name in keys.LATER_TIMES:
        return Guess(KeyRole.TIME, is_time, KeyRole.NOTHING)
    if keys.OTHER_STAMP.fullmatch(key):
        return Guess(KeyRole.NOTHING, is_time)
    return Guess(KeyRole.NOTHING, _is_a_date) if keys.OTHER_TIME.fullmatch(name) else None


def _is_a_date(value: object) -> bool:
    return isinstance(value, str) and is_time(value)


def _as_quality(key: str, name: str, beside: Mark, has_value: bool) -> Guess | None:
    is_opc_ua = Mark.PAYLOAD in beside or Mark.SOURCETIMESTAMP in beside
    if name == "status" and is_opc_ua:
        return Guess(KeyRole.QUALITY, _is_ua_status)
    if name in ("status", "properties"):  # which may be a machine's
        return Guess(KeyRole.QUALITY, tells_quality) if has_value else None
    if name in keys.QUALITIES:  # by itself, `quality` may be a yield
        return Guess(KeyRole.QUALITY, None if has_value or is_opc_ua or name != "quality" else _may_be_quality)
    if name in keys.FAULTS and has_value:
        return Guess(KeyRole.FAULT, _is_switch)
    if has_value and name in (*keys.VALUE_QUALITIES, *keys.FLAGS):
        may_be_power = name == "q" and Mark.V in beside and Mark.ID not in beside
        return Guess(KeyRole.QUALITY, _may_be_quality if may_be_power else None)
    if name in keys.FLAGS and key != "Q":  # which is a flow, or a controller's output
        return Guess(KeyRole.QUALITY, lambda value: isinstance(value, bool | str) and tells_quality(value))
    return None


def _is_ua_status(value: object) -> bool:
    return isinstance(value, dict) or value == 0 or tells_quality(value)


def _may_be_quality(value: object) -> bool:
    return tells_quality(value) or (type(value) is int and value == 0)


def _as_name(name: str, beside: Mark, has_value: bool) -> Guess | None:
    if name == "datasetwriterid" and Mark.DATASETWRITERNAME in beside:
        return Guess(KeyRole.NOTHING)
    if name == "type" and has_value:  # OPC UA's is a number
        return Guess(KeyRole.NAME, _is_named, KeyRole.NOTHING)
    if keys.NAMES.fullmatch(name) or (has_value and keys.VALUE_NAMES.fullmatch(name)):
        if keys.NUMBERED.fullmatch(name):
            return Guess(KeyRole.NAME, _is_text_or_whole)
        return Guess(KeyRole.NAME, _is_text if has_value or name.endswith("name") else _is_named)
    return None


def _as_bookkeeping(key: str, name: str) -> Guess | None:
    if keys.BOOKKEEPING.fullmatch(name) or keys.A_VERSION.fullmatch(key):
        return Guess(KeyRole.NOTHING)
    if name in keys.IDS or keys.AN_ID.fullmatch(key):
        return UNLESS_A_FRACTION if name == "id" else Guess(KeyRole.NOTHING)
    return Guess(KeyRole.NOTHING, _is_text) if keys.DESCRIPTIONS.fullmatch(name) else None


def _as_content(key: str, name: str, beside: Mark, has_value: bool) -> Guess:
    if name in keys.UNITS:  # `u` may be a voltage
        return Guess(KeyRole.UNIT, _is_text, KeyRole.CONTENT if name == "u" else KeyRole.NOTHING)
    if bookkeeping := _as_bookkeeping(key, name):
        return bookkeeping
    if name == "tags" and Mark.FIELDS in beside:
        return Guess(KeyRole.LABELS, _is_an_object, KeyRole.NOTHING)
    if (name == "fields" and Mark.NAME in beside) or key == "Payload":
        return Guess(KeyRole.FIELDS, _is_an_object)
    return Guess(KeyRole.WRAPPER, holds_more) if name in keys.WRAPPERS else Guess(KeyRole.CONTENT)


def _as_stated(key: str, guess: Guess, stated: StatedTopic) -> Guess:
    """A role that is stated is given to no other key."""
    by_role = {KeyRole.TIME: stated.time, KeyRole.NAME: stated.name, KeyRole.QUALITY: stated.quality}
    for role, paths in by_role.items():
        if is_among(key, paths):
            is_the_date = role is KeyRole.TIME and len(paths or ()) > 1 and is_among(key, (paths or ())[:1])
            return Guess(
                KeyRole.DAY if is_the_date else role, _is_single if role is KeyRole.NAME or is_the_date else None
            )
    if stated.value:
        if is_among(key, stated.value):
            is_the_value = guess.role is KeyRole.VALUE or (len(stated.value) == 1 and bool(stated.name))
            return Guess(KeyRole.VALUE if is_the_value else KeyRole.CONTENT)
        may_lead_there = any("." not in path or key in path.split(".") for path in stated.value)
        if guess.role in (KeyRole.CONTENT, KeyRole.WRAPPER, KeyRole.VALUE):
            return Guess(guess.role, holds_more, KeyRole.NOTHING) if may_lead_there else Guess(KeyRole.NOTHING)
        if guess.otherwise is KeyRole.CONTENT or isinstance(guess.otherwise, Guess):
            guess = guess._replace(otherwise=KeyRole.NOTHING)
    if by_role.get(guess.role) is not None:
        may_be_a_reading = guess.role is KeyRole.QUALITY and not stated.value
        return Guess(KeyRole.CONTENT) if may_be_a_reading else guess._replace(role=KeyRole.NOTHING)
    return guess


def is_among(key: str, paths: Paths | None) -> bool:
    return any(key.casefold() in (path.casefold(), path.rpartition(".")[2].casefold()) for path in paths or ())
