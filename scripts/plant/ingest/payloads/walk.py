"""Walk through payloads, one depth after another. A name, a time or a quality holds for all that lies below it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.fields import FieldRoles, Fields
from scripts.plant.ingest.payloads.items import NOT_LISTED, Items, Objects, Type, mapped, objects, types_of
from scripts.plant.ingest.payloads.lists import inside_lists, named_by_place
from scripts.plant.ingest.payloads.roles import KeyRole, KnownKeys, is_among, is_time
from scripts.plant.ingest.payloads.statuses import status_in, tells_quality
from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.quality import ANY_QUALITY, GOOD, UA_STATUS

HAS_NONE, IS_A_QUALITY = -1, -2
BAD_STATUS_CODES = range(0x8000_0000, 0x8200_0000, 0x1_0000)  # with no flags set
HOLDING = (KeyRole.CONTENT, KeyRole.WRAPPER, KeyRole.VALUE, KeyRole.FIELDS, KeyRole.ABOUT, KeyRole.AT_ITS_KEY)


class Walker:
    """For the topics of which the same is known."""

    def __init__(self, known: KnownKeys, label_keys: dict[str, list[str]]) -> None:
        self._label_keys = label_keys
        self.known, self.stated, self._roles = known, known.stated, FieldRoles(known)
        self.unread: set[str] = set()  # the keys that were passed over
        paths = (path for own in (self.stated.time, self.stated.name, self.stated.quality) for path in own or ())
        self._deep = [path.split(".") for path in paths if "." in path]

    @property
    def fields_found(self) -> set[str]:
        """Those that are stated, and have come."""
        paths = (self.stated.time, self.stated.name, self.stated.value, self.stated.quality)
        return {path for own in paths for path in own or () if any(is_among(key, (path,)) for key in self._roles.keys)}

    def readings(self, payloads: Items) -> Items:
        items, found = payloads, []
        while len(items):
            types = types_of(items.value)
            found.append(named_by_place(items[types < Type.OBJECT]))
            inside = {Type.OBJECT: self._inside_objects, Type.LIST: inside_lists}
            deeper = [open_up(items[types == kind]) for kind, open_up in inside.items() if kind.value in types]
            items = Items.joined([*deeper, items[np.zeros(0, np.int64)]])
        readings = Items.joined([*found, items])
        return _without_bare_statuses(readings) if "Payload" in self._roles.keys else readings

    def _inside_objects(self, items: Items) -> Items:
        if self._deep:
            items = replace(items, value=objects(map(self._with_deep_fields, items.value)))
        fields = self._roles.fields_of(items)
        self.unread.update(fields.spelt[key] for key in fields.keys_with(KeyRole.NOTHING))
        statuses = _statuses_for_values(fields)
        own = self._with_quality(self._with_names_and_time(items, fields), fields, statuses)
        is_data = ~_among(len(items), fields.of_object[fields.having(KeyRole.NO_DATA)])
        held = fields.having(*HOLDING)
        marks = _qualities_of_fields(fields)
        held = held[is_data[fields.of_object[held]] & (marks[held] != IS_A_QUALITY)]
        held = np.setdiff1d(held, statuses, assume_unique=True) if len(statuses) else held
        counts = np.bincount(fields.of_object[held], minlength=len(items))
        has_value = _among(len(items), fields.of_object[fields.having(KeyRole.VALUE)])
        own = replace(own, unit=_overlaid(own.unit, fields, KeyRole.UNIT), place=np.full(len(own), NOT_LISTED))

        inside, role = own[fields.of_object[held]], fields.role[held]
        is_named = (role == KeyRole.CONTENT) | (role == KeyRole.ABOUT)
        suffixes = objects(f"/{key}" for key in fields.spelt)
        inside.name[is_named] += suffixes[fields.key[held[is_named]]]
        inside.unit[is_named & (has_value | (counts > 1))[fields.of_object[held]]] = None  # it is another reading's
        is_timed, is_marked = role == KeyRole.AT_ITS_KEY, marks[held] >= 0
        inside.time[is_timed] = objects(fields.spelt)[fields.key[held[is_timed]]]
        _mark(inside.status, np.flatnonzero(is_marked), fields.value[marks[held[is_marked]]], self._reader(False))
        inside = replace(inside, value=fields.value[held], are_fields=role == KeyRole.FIELDS)
        # OPC UA leaves out the value of a bad reading.
        empty = own[is_data & (counts == 0)]
        lacking = empty[empty.status != GOOD]
        return Items.joined([inside, replace(lacking, value=np.full(len(lacking), None))])

    def _with_names_and_time(self, items: Items, fields: Fields) -> Items:
        """Those of a header count as the object's own. In a list, one with neither goes by its place."""
        name, time = items.name.copy(), items.time.copy()
        for _, which, headers in fields.by_key(KeyRole.ABOUT):
            which, headers = which[is_object := types_of(headers) == Type.OBJECT], headers[is_object]
            about = replace(items[which], value=headers, name=name[which], time=time[which])
            about = self._with_names_and_time(about, self._roles.fields_of(about))
            name[which], time[which] = about.name, about.time
        for role, extended in ((KeyRole.NAME, lru_cache(None)(_with_part)), (KeyRole.LABELS, self._with_labels)):
            for _, which, parts in fields.by_key(role):
                name[which] = objects(
                    map(extended, *(each.tolist() for each in (name[which], parts, items.topic[which]))), len(which)
                )
        time = _overlaid(time, fields, KeyRole.TIME)
        for _, which, days in fields.by_key(KeyRole.DAY):
            time[which] = objects(map(_with_day, days, time[which]))
        is_told_apart = _among(
            len(items), fields.of_object[fields.having(KeyRole.NAME, KeyRole.LABELS, KeyRole.TIME, KeyRole.ABOUT)]
        )
        return named_by_place(
            replace(items, name=name, time=time, place=np.where(is_told_apart, NOT_LISTED, items.place))
        )

    def _with_labels(self, name: str, labels: Mapping[str, object], topic: str) -> str:
        """By their values. Where those have come under other keys, as `line=1` and `tank=1` do, by their keys too."""
        own_keys, plain = sorted(labels), name
        for key in own_keys:
            plain = _with_part(plain, labels[key], topic)
        if self._label_keys.setdefault(plain, own_keys) == own_keys:
            return plain
        return "/".join([name, *(f"{key}={labels[key]}" for key in own_keys)])

    def _with_quality(self, items: Items, fields: Fields, statuses: Ints) -> Items:
        status = items.status.copy()
        _mark(status, fields.of_object[statuses], fields.value[statuses], self._reader(is_opc_ua=True))
        for key, which, codes in fields.by_key(KeyRole.QUALITY):
            _mark(status, which, codes, self._reader(is_opc_ua=name_key(key).startswith("status")))
        for _, which, faults in fields.by_key(KeyRole.FAULT):
            _mark(status, which, faults, lambda is_bad: "Bad_error" if is_bad else GOOD)
        return replace(items, status=status)

    def _reader(self, is_opc_ua: bool) -> Callable[[object], str]:
        return partial(
            status_in, classifier=(UA_STATUS if is_opc_ua else ANY_QUALITY).with_good(self.stated.good_quality)
        )

    def _with_deep_fields(self, payload: object) -> object:
        """With each stated field that lies deeper as a key of its own."""
        found = {}
        for path in self._deep:
            node = payload
            for key in path:
                node = node.get(key) if isinstance(node, dict) else None
            if node is not None:
                found[".".join(path)] = node
        return payload | found if isinstance(payload, dict) else payload


def _mark(status: Objects, places: Ints, codes: Objects, read: Callable[[object], str]) -> None:
    """What is not good stays so, whatever lies below it."""
    own = objects(mapped(read, codes.tolist()), len(places))
    status[places[own != GOOD]] = own[own != GOOD]


def _without_bare_statuses(readings: Items) -> Items:
    """In OPC UA's messages, a number that is exactly one of its bad StatusCodes is no value."""
    large = np.flatnonzero(types_of(readings.value) == Type.NUMBER)
    large = large[readings.value[large] > BAD_STATUS_CODES.start]
    codes = (
        large[[type(value) is int and value in BAD_STATUS_CODES for value in readings.value[large]]]
        if len(large)
        else large
    )
    if len(codes):
        readings = replace(readings, value=readings.value.copy(), status=readings.status.copy())
        _mark(readings.status, codes, readings.value[codes], partial(status_in, classifier=UA_STATUS))
        readings.value[codes] = None
    return readings


def _statuses_for_values(fields: Fields) -> Ints:
    """The places of the values that their objects declare to be StatusCodes."""
    if not len(declared := fields.having(KeyRole.IS_A_STATUS)):
        return declared
    values = fields.having(KeyRole.VALUE)
    return values[np.isin(fields.of_object[values], fields.of_object[declared])]


def _qualities_of_fields(fields: Fields) -> Ints:
    """For each field, the place of its own quality, as `flow_quality` is of `flow`."""
    places, codes = np.full(len(fields.key), HAS_NONE), {key: code for code, key in enumerate(fields.spelt)}
    for code in fields.keys_with(KeyRole.CONTENT):
        if (match := keys.OF_A_FIELD.fullmatch(fields.spelt[code])) and match[1] in codes:
            qualities, readings = (np.flatnonzero(fields.key == each) for each in (code, codes[match[1]]))
            if any(map(tells_quality, fields.value[qualities])):
                _, own, its = np.intersect1d(
                    fields.of_object[qualities], fields.of_object[readings], return_indices=True
                )
                places[readings[its]], places[qualities[own]] = qualities[own], IS_A_QUALITY
    return places


def _among(count: int, places: Ints) -> Mask:
    return np.asarray(np.bincount(places, minlength=count) > 0)


def _overlaid(inherited: Objects, fields: Fields, role: KeyRole) -> Objects:
    """With each object's own, and of several the one with precedence."""
    found = inherited.copy()
    for _, which, values in reversed(list(fields.by_key(role))):
        found[which] = values
    return found


def _with_part(name: str, part: object, topic: str) -> str:
    """A device that the topic names is not named again straight after it. A number there may be another thing's."""
    part = int(part) if isinstance(part, float) and part.is_integer() else part
    is_named = name == topic and isinstance(part, str) and not part.isdigit() and f"/{part}/" in f"/{topic}/"
    return name if is_named or part is None or part == "" else f"{name}/{part}"


def _with_day(day: object, time: object) -> object:
    return f"{day} {time}" if isinstance(time, str | int) and not is_time(time) else time
