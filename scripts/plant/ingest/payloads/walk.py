"""Walk through payloads, one depth after another. A name, a time or a quality holds for all that lies below it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads.fields import Fields, Roles
from scripts.plant.ingest.payloads.items import NOT_LISTED, Items, Objects, Type, Waveform, mapped, objects, types_of
from scripts.plant.ingest.payloads.roles import Known, Role, is_time
from scripts.plant.ingest.payloads.statuses import GOOD, status_of
from scripts.plant.model.arrays import Ints, Mask

MOST_ITEMS = 32  # of a list of bare values. A longer one is a waveform.
HOLDING = (Role.CONTENT, Role.WRAPPER, Role.VALUE, Role.FIELDS, Role.ABOUT)


class Walker:
    """For the topics of which the same is known."""

    def __init__(self, known: Known) -> None:
        self.known, self.stated, self._roles = known, known.stated, Roles(known)
        self.unread: set[str] = set()  # the keys that were passed over
        paths = (path for own in (self.stated.time, self.stated.name, self.stated.quality) for path in own or ())
        self._deep = [path.split(".") for path in paths if "." in path]

    def readings(self, payloads: Items) -> Items:
        items, found = payloads, []
        if self._deep:
            items = replace(items, value=objects(map(self._with_deep_fields, items.value)))
        while len(items):
            types = types_of(items.value)
            found.append(_named_by_place(items[types < Type.OBJECT]))
            inside = {Type.OBJECT: self._inside_objects, Type.LIST: _inside_lists}
            deeper = [open_up(items[types == kind]) for kind, open_up in inside.items() if kind.value in types]
            items = Items.joined([*deeper, items[np.zeros(0, np.int64)]])
        return Items.joined([*found, items])

    def _inside_objects(self, items: Items) -> Items:
        fields = self._roles.fields_of(items)
        self.unread.update(fields.spelt[key] for key in fields.keys_with(Role.NOTHING))
        own = self._with_quality(self._with_names_and_time(items, fields), fields)
        is_data = ~_among(len(items), fields.of_object[fields.having(Role.NO_DATA)])
        held = fields.having(*HOLDING)
        held = held[is_data[fields.of_object[held]]]
        counts = np.bincount(fields.of_object[held], minlength=len(items))
        has_value = _among(len(items), fields.of_object[fields.having(Role.VALUE)])
        own = replace(own, unit=_overlaid(own.unit, fields, Role.UNIT), place=np.full(len(own), NOT_LISTED))

        inside, role = own[fields.of_object[held]], fields.role[held]
        is_named = (role == Role.CONTENT) | (role == Role.ABOUT)
        suffixes = objects(f"/{key}" for key in fields.spelt)
        inside.name[is_named] += suffixes[fields.key[held[is_named]]]
        inside.unit[is_named & (has_value | (counts > 1))[fields.of_object[held]]] = None  # it is another reading's
        inside = replace(inside, value=fields.value[held], are_fields=role == Role.FIELDS)
        # OPC UA leaves out the value of a bad reading.
        empty = own[is_data & (counts == 0)]
        lacking = empty[empty.status != GOOD]
        return Items.joined([inside, replace(lacking, value=np.full(len(lacking), None))])

    def _with_names_and_time(self, items: Items, fields: Fields) -> Items:
        """Those of a header count as the object's own. In a list, one with neither goes by its place."""
        name, time = items.name.copy(), items.time.copy()
        for _, which, headers in fields.by_key(Role.ABOUT):
            which, headers = which[is_object := types_of(headers) == Type.OBJECT], headers[is_object]
            about = replace(items[which], value=headers, name=name[which], time=time[which])
            about = self._with_names_and_time(about, self._roles.fields_of(about))
            name[which], time[which] = about.name, about.time
        for role, extended in ((Role.NAME, lru_cache(None)(_with_part)), (Role.LABELS, _with_labels)):
            for _, which, parts in fields.by_key(role):
                name[which] = objects(
                    map(extended, *(each.tolist() for each in (name[which], parts, items.topic[which]))), len(which)
                )
        time = _overlaid(time, fields, Role.TIME)
        for _, which, days in fields.by_key(Role.DAY):
            time[which] = objects(map(_with_day, days, time[which]))
        is_told_apart = _among(
            len(items), fields.of_object[fields.having(Role.NAME, Role.LABELS, Role.TIME, Role.ABOUT)]
        )
        return _named_by_place(
            replace(items, name=name, time=time, place=np.where(is_told_apart, NOT_LISTED, items.place))
        )

    def _with_quality(self, items: Items, fields: Fields) -> Items:
        """What is not good stays so, whatever lies below it."""
        status = items.status.copy()
        for key, which, codes in fields.by_key(Role.QUALITY):
            read = partial(status_of, is_opc_ua=name_key(key).startswith("status"), good=self.stated.good_quality)
            own = objects(mapped(read, codes.tolist()), len(which))
            status[which[own != GOOD]] = own[own != GOOD]
        return replace(items, status=status)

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


def _inside_lists(items: Items) -> Items:
    is_pair = np.array([_is_time_and_value(each) for each in items.value], bool)
    pairs, others = items[is_pair], _named_by_place(items[~is_pair])
    pairs = replace(pairs, place=np.full(len(pairs), NOT_LISTED), time=objects(time for time, _ in pairs.value))
    is_waveform = np.array(
        [len(each) > MOST_ITEMS and not isinstance(each[0], dict | list) for each in others.value], bool
    )
    waveforms, others = others[is_waveform], others[~is_waveform]
    sizes = np.array([len(each) for each in others.value], np.int64)
    of_list = np.repeat(np.arange(len(others)), sizes)
    places = np.arange(len(of_list)) - (sizes.cumsum() - sizes)[of_list]
    return Items.joined(
        [
            replace(others[of_list], value=objects(chain.from_iterable(others.value)), place=places),
            replace(pairs, value=objects(value for _, value in pairs.value)),
            replace(waveforms, value=objects(Waveform(f"a list of {len(each):,} values") for each in waveforms.value)),
        ]
    )


def _is_time_and_value(items: list[Any]) -> bool:
    return len(items) == 2 and is_time(items[0]) and not is_time(items[1]) and not isinstance(items[1], dict | list)


def _named_by_place(items: Items) -> Items:
    if not (is_listed := items.place != NOT_LISTED).any():
        return items
    name = items.name.copy()
    name[is_listed] += objects(f"/{place}" for place in items.place[is_listed].tolist())
    return replace(items, name=name, place=np.full(len(items), NOT_LISTED))


def _among(count: int, places: Ints) -> Mask:
    return np.asarray(np.bincount(places, minlength=count) > 0)


def _overlaid(inherited: Objects, fields: Fields, role: Role) -> Objects:
    """With each object's own, and of several the one with precedence."""
    found = inherited.copy()
    for _, which, values in reversed(list(fields.by_key(role))):
        found[which] = values
    return found


def _with_part(name: str, part: object, topic: str) -> str:
    """A device that the topic names is not named again straight after it. A number there may be another thing's."""
    is_named = name == topic and isinstance(part, str) and not part.isdigit() and f"/{part}/" in f"/{topic}/"
    return name if is_named or part is None or part == "" else f"{name}/{part}"


def _with_labels(name: str, labels: Mapping[str, object], topic: str) -> str:
    for key in sorted(labels):
        name = _with_part(name, labels[key], topic)
    return name


def _with_day(day: object, time: object) -> object:
    return f"{day} {time}" if isinstance(time, str | int) and not is_time(time) else time
