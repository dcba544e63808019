"""Which keys tell a topic's series apart, where their names do not say so. Some of its messages must show it.

An `id` names a thing if its values come back, and else the message. Any other text names a thing if its values take
turns nearly always, or often while the numbers beside it jump with them or share their time.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby, islice, pairwise
from operator import or_
from statistics import fmean
from typing import NamedTuple

from scripts.formats.sheets import name_key
from scripts.plant.ingest.payloads import keys
from scripts.plant.ingest.payloads.options import StatedTopic
from scripts.plant.ingest.payloads.roles import KeyRole, KnownKeys, Mark, guess, is_a_name, is_time, marks_of

MOST_OBJECTS = 5000
COME_BACK = 0.1  # the share of the ids that must have come before
WRAPS = (100, 128, 256, 1000, 1024)
DISTINCT = 0.75  # the most of a text's values, if they name things
FEW = 20  # messages, which may all be of different things
LEAST_TURNS, TURNS, NEARLY_ALWAYS, JUMPS = 6, 0.4, 0.85, 3
A_MESSAGES = re.compile(r"(?i)[0-9a-f-]{16,}|\d+|(?:msg|message|evt|event)\W?\d+")
Path = tuple[str, ...]
Node = Mapping[str, object]


class TopicKeyEvidence(NamedTuple):
    sure: set[str]
    likely: set[str]  # by their look, while there are too few messages to tell


def evidence_in(payloads: Sequence[object], stated: StatedTopic) -> TopicKeyEvidence | None:
    """None where no key could name anything."""
    shapes = {
        tuple(each) if isinstance(each, dict) else len(each): each for each in payloads if isinstance(each, dict | list)
    }
    if not any(_may_name(node) for payload in shapes.values() for _, _, node in _objects(payload)):
        return None
    by_path: dict[tuple[Path, bool], list[Node]] = defaultdict(list)
    for path, is_item, node in islice((each for payload in payloads for each in _objects(payload)), MOST_OBJECTS):
        by_path[path, is_item].append(node)
    found = TopicKeyEvidence(set(), set())
    for (_, are_items), nodes in by_path.items():
        for key in dict.fromkeys(key for node in nodes for key in node):
            _weigh(key, [node for node in nodes if node.get(key) is not None], are_items, stated, found)
    return found


def _may_name(node: Node) -> bool:
    return any(
        keys.AN_ID.fullmatch(key)
        or name_key(key) in (*keys.IDS, *keys.COUNTED)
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


def _weigh(key: str, nodes: Sequence[Node], are_items: bool, stated: StatedTopic, found: TopicKeyEvidence) -> None:
    """`nodes` are the objects in one place that have this key."""
    name, value = name_key(key), nodes[0][key] if nodes else None
    if (name in keys.IDS and type(value) in (str, int)) or (are_items and name in keys.COUNTED and type(value) is int):
        ids = [str(node[key]) for node in nodes]
        if _come_back(ids):
            found.sure.add(key)
        elif _look_like_names(ids, are_items):
            found.likely.add(key)
        return
    is_text = isinstance(value, str) and not _is_a_number(value) and not is_time(value)
    is_a_number = type(value) is int and (keys.AN_ID.fullmatch(key) or name in keys.COUNTED)
    if (is_text or is_a_number) and not keys.STATES.fullmatch(name):
        beside = reduce(or_, (marks_of(each, stated) for each in nodes[0]), Mark(0))
        role = guess(key, beside, KnownKeys(stated)).role
        is_free = role in (KeyRole.CONTENT, KeyRole.ABOUT, KeyRole.NOTHING) or (
            role is KeyRole.UNIT and Mark.NAME not in beside
        )
        if is_free and _takes_turns(nodes, key):
            found.sure.add(key)


def _is_a_number(value: object) -> bool:
    return bool(re.fullmatch(r"[-+]?\d*[.,]?\d+(?:\s.*|[%°].*)?", str(value)))


def _come_back(ids: Sequence[str]) -> bool:
    """A message that is delivered twice brings its own again, and so does a count that wraps."""
    distinct, spells = set(ids), len([each for each, _ in groupby(ids)])
    if len(distinct) in WRAPS and distinct == set(map(str, range(len(distinct)))):
        return False
    is_constant = len(ids) >= LEAST_TURNS and len(distinct) <= len(ids) / 2
    return is_constant or spells - len(distinct) >= max(2, COME_BACK * len(ids))


def _look_like_names(ids: Sequence[str], are_items: bool) -> bool:
    if len(ids) > 1 and len(set(ids)) == 1:
        return True
    is_few, is_spelt_as_one = len(ids) < FEW, not any(map(A_MESSAGES.fullmatch, ids))
    return (is_spelt_as_one and (are_items or is_few)) or (are_items and is_few)


def _takes_turns(nodes: Sequence[Node], key: str) -> bool:
    labels = [str(node[key]) for node in nodes]
    turns = sum(one != next_one for one, next_one in pairwise(labels))
    if turns < max(LEAST_TURNS, TURNS * len(labels)) or len(set(labels)) > DISTINCT * len(labels):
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
    return turns >= NEARLY_ALWAYS * (len(labels) - 1)


def _steps(nodes: Sequence[Node], key: str) -> list[float]:
    numbers = [value for node in nodes if isinstance(value := node.get(key), int | float) and abs(value) < 1e300]
    return [abs(later - earlier) for earlier, later in pairwise(numbers)]
