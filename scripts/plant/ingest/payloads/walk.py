"""Walk through a payload, and gather its readings. A name, a time or a quality holds for all that lies below it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.layouts import Form, Layout, Node
from scripts.plant.ingest.payloads.roles import Known, is_time
from scripts.plant.ingest.payloads.statuses import GOOD, status_of

MOST_FORMS = 10_000
MOST_ITEMS = 32  # of a list of bare values. A longer one is a waveform.
ARRIVAL = None  # in place of a time


class Waveform(str):
    """In place of a value."""


@dataclass
class Gathered:
    """`rows` has for each reading its message, tag, value, time, status and unit, in the payload's own types."""

    rows: list[tuple[int, str, object, object, str, object]] = field(default_factory=list)
    message: int = 0


class Walker:
    """For the topics of which the same is known."""

    def __init__(self, known: Known, gathered: Gathered) -> None:
        self.known, self._gathered, stated = known, gathered, known.stated
        self._forms: tuple[dict[tuple[str, ...], Form], ...] = ({}, {})  # of other objects, and of fields
        paths = (path for own in (stated.time, stated.name, stated.quality) for path in own or ())
        self._deep = [path.split(".") for path in paths if "." in path]

    def read(self, topic: str, payload: Any) -> None:
        if type(payload) is dict:
            self._object(self._with_deep_fields(payload) if self._deep else payload, topic, ARRIVAL, GOOD, None)
        elif type(payload) is list:
            self._list(payload, topic, ARRIVAL, GOOD, None)
        else:
            self._gathered.rows.append((self._gathered.message, topic, payload, ARRIVAL, GOOD, None))

    def _object(
        self, node: Node, name: str, time: object, status: str, unit: object, place: int = -1, are_fields: bool = False
    ) -> None:
        """`place` is that in a list."""
        form = self._forms[are_fields].get(tuple(node)) or self._new_form(node, are_fields)
        if form.message_type and _is_no_data(node[form.message_type]):
            return
        if form.about:
            node = self._with_what_is_about_it(node, form.about)
            form = self._form(node)
        layout = form.layout_of(node)
        for key in layout.names:
            name = _with_part(name, node[key])
        if layout.labels:
            name = _with_labels(name, node[layout.labels])
        if layout.time:
            time = _with_day(node[layout.day], node[layout.time]) if layout.day else node[layout.time]
        elif place >= 0 and not layout.names and not layout.labels:
            name = f"{name}/{place}"
        if layout.quality:
            own = status_of(node[layout.quality], layout.is_opc_ua, self.known.stated.good_quality)
            status = own if status == GOOD else status
        if layout.unit:
            unit = node[layout.unit]
        rows, message = self._gathered.rows, self._gathered.message
        for key, suffix, holds_fields in layout.content:
            value = node[key]
            if type(value) is dict:
                self._object(value, name + suffix, time, status, unit, are_fields=holds_fields)
            elif type(value) is list:
                self._list(value, name + suffix, time, status, unit)
            else:
                rows.append((message, name + suffix, value, time, status, unit))
        if layout.lacks_its_value and status != GOOD:
            rows.append((message, name, None, time, status, unit))

    def _list(self, items: list[Any], name: str, time: object, status: str, unit: object, place: int = -1) -> None:
        rows, message = self._gathered.rows, self._gathered.message
        if len(items) == 2 and is_time(items[0]) and not is_time(items[1]) and not isinstance(items[1], dict | list):
            rows.append((message, name, items[1], items[0], status, unit))
            return
        if len(items) > MOST_ITEMS and not isinstance(items[0], dict | list):
            rows.append((message, name, Waveform(f"a list of {len(items):,} values"), time, status, unit))
            return
        name = name if place < 0 else f"{name}/{place}"
        for own_place, item in enumerate(items):
            if type(item) is dict:
                self._object(item, name, time, status, unit, own_place)
            elif type(item) is list:
                self._list(item, name, time, status, unit, own_place)
            else:
                rows.append((message, f"{name}/{own_place}", item, time, status, unit))

    def _form(self, node: Node) -> Form:
        return self._forms[False].get(tuple(node)) or self._new_form(node, are_fields=False)

    def _new_form(self, node: Node, are_fields: bool) -> Form:
        if len(forms := self._forms[are_fields]) >= MOST_FORMS:
            forms.clear()
        return forms.setdefault(tuple(node), Form(tuple(node), self.known, are_fields))

    def _with_what_is_about_it(self, node: Node, about: tuple[str, ...]) -> Node:
        """The time and the names from a header, as its own."""
        lifted, rest = dict[str, object](), dict(node)
        for key in about:
            if isinstance(header := node[key], dict):
                layout: Layout = self._form(header).layout_of(header)
                moved = [own for own in (*layout.names, layout.time, layout.day) if own and own not in node]
                lifted |= {own: header[own] for own in moved}
                rest[key] = {own: value for own, value in header.items() if own not in moved}
        return lifted | rest

    def _with_deep_fields(self, payload: Node) -> Node:
        """With each stated field that lies deeper as a key of its own."""
        found = dict(payload)
        for path in self._deep:
            node: object = payload
            for key in path:
                node = node.get(key) if isinstance(node, dict) else None
            if node is not None:
                found[".".join(path)] = node
        return found


def _is_no_data(message_type: object) -> bool:
    return isinstance(message_type, str) and message_type.startswith("ua-") and message_type not in keys.UA_DATA


def _with_part(name: str, part: object) -> str:
    """A device that the topic names is not named again. A number there may be another thing's."""
    if part is None or part == "" or (isinstance(part, str) and not part.isdigit() and f"/{part}/" in f"/{name}/"):
        return name
    return f"{name}/{part}"


def _with_labels(name: str, labels: object) -> str:
    for _, part in sorted(labels.items()) if isinstance(labels, Mapping) else ():
        name = _with_part(name, part)
    return name


def _with_day(day: object, time: object) -> object:
    return time if is_time(time) else f"{day} {time}"
