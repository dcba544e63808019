"""Which keys tell a topic's series apart, where their names do not say so. Some of its messages must show it.

An `id` names a thing if its values come back, and else the message. Any other text names a thing if its values take
turns, and the numbers beside it jump with them or share their time.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_
from statistics import fmean

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.options import Stated
from scripts.plant.ingest.payloads.roles import Known, Mark, Role, guess, is_a_name, is_time, marks_of

MOST_OBJECTS = 5000
COMES_BACK = 0.75  # it has at most this share of distinct values
FEW = 20  # messages, which may all be of different things
LEAST_TURNS, TURNS, JUMPS = 6, 0.4, 3
A_MESSAGES = re.compile(r"(?i)[0-9a-f-]{16,}|\d+|(?:msg|message|evt|event)\W?\d+")
Path = tuple[str, ...]
Node = Mapping[str, object]


def naming_keys(payloads: Sequence[object], stated: Stated) -> frozenset[str]:
    if stated.name is not None or not isinstance(payloads[0], dict | list):
        return frozenset()
    if not any(_may_name(node) for _, _, node in _objects(payloads[0])):
        return frozenset()
    by_path: dict[tuple[Path, bool], list[Node]] = defaultdict(list)
    for count, (path, is_item, node) in enumerate(each for payload in payloads for each in _objects(payload)):
        by_path[path, is_item].append(node)
        if count >= MOST_OBJECTS:
            break
    return frozenset(key for (_, are_items), nodes in by_path.items() for key in _naming(nodes, are_items, stated))


def _may_name(node: Node) -> bool:
    return any(
        keys.AN_ID.fullmatch(key)
        or key == "unit"
        or (isinstance(value, str) and name_key(key) not in keys.OF_A_READING)
        for key, value in node.items()
    )


def _objects(node: object, path: Path = (), is_item: bool = False) -> Iterator[tuple[Path, bool, Node]]:
    if isinstance(node, dict):
        yield path, is_item, node
        for key, value in node.items():
            if isinstance(value, dict | list):
                yield from _objects(value, (*path, key))
    elif isinstance(node, list):
        for item in node:
            yield from _objects(item, path, is_item=True)


def _naming(nodes: Sequence[Node], are_items: bool, stated: Stated) -> Iterator[str]:
    first = nodes[0]
    beside = reduce(or_, (marks_of(key, stated) for key in first), Mark(0))
    for key in first:
        name, role = name_key(key), guess(key, beside, Known(stated)).role
        if name in keys.IDS and type(first[key]) in (str, int):
            if _is_a_things([str(node[key]) for node in nodes if key in node], are_items):
                yield key
        elif role in (Role.CONTENT, Role.UNIT, Role.ABOUT, Role.NOTHING) and not keys.STATES.fullmatch(name):
            is_text = isinstance(first[key], str) and not _is_a_number(first[key]) and not is_time(first[key])
            is_a_tags_id = type(first[key]) is int and (keys.AN_ID.fullmatch(key) or name == "unit")
            if (is_text or is_a_tags_id) and _takes_turns([node for node in nodes if key in node], key, are_items):
                yield key


def _is_a_number(value: object) -> bool:
    return bool(re.match(r"[-+.]?\d", str(value)))


def _is_a_things(ids: Sequence[str], are_items: bool) -> bool:
    if len(set(ids)) <= COMES_BACK * len(ids):
        return True
    is_spelt_as_a_name = not any(map(A_MESSAGES.fullmatch, ids))
    return (is_spelt_as_a_name and (are_items or len(ids) < FEW)) or (are_items and len(ids) < FEW)


def _takes_turns(nodes: Sequence[Node], key: str, are_items: bool) -> bool:
    labels = [str(node[key]) for node in nodes]
    turns = sum(one != next_one for one, next_one in pairwise(labels))
    if turns < max(LEAST_TURNS, TURNS * len(labels)) or len(set(labels)) > COMES_BACK * len(labels):
        return False
    if not all(map(is_a_name, labels)):
        return False
    by_label: dict[str, list[Node]] = defaultdict(list)
    for label, node in zip(labels, nodes, strict=True):
        by_label[label].append(node)
    for other, value in nodes[0].items():
        if is_time(value) and sum(one.get(other) == two.get(other) for one, two in pairwise(nodes)) >= turns / 3:
            return True
        within = [step for own in by_label.values() for step in _steps(own, other)]
        if other != key and within and fmean(_steps(nodes, other)) > JUMPS * fmean(within):
            return True
    return are_items and turns == len(labels) - 1


def _steps(nodes: Sequence[Node], key: str) -> list[float]:
    numbers = [value for node in nodes if isinstance(value := node.get(key), int | float) and abs(value) < 1e300]
    return [abs(later - earlier) for earlier, later in pairwise(numbers)]
