"""The fields of many objects as one long table, each with the part that it plays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import cast

import numpy as np

from scripts.plant.ingest.payloads.items import Items, Objects, mapped, objects
from scripts.plant.ingest.payloads.roles import MARKS, Guess, KeyRole, KnownKeys, Mark, guess, marks_of, precedence
from scripts.plant.model.arrays import Ints


@dataclass(frozen=True)
class Fields:
    of_object: Ints
    key: Ints  # a place among `spelt`
    value: Objects
    role: Ints
    spelt: Sequence[str]

    def having(self, *roles: KeyRole) -> Ints:
        return np.flatnonzero(np.isin(np.arange(len(KeyRole) + 1), roles)[self.role])

    def keys_with(self, role: KeyRole) -> list[int]:
        found: list[int] = np.flatnonzero(np.bincount(self.key[self.having(role)])).tolist()
        return found

    def by_key(self, role: KeyRole) -> Iterator[tuple[str, Ints, Objects]]:
        """Each key that has this role, by its precedence, with those objects and their values."""
        own = self.having(role)
        keys = self.key[own]
        for key in sorted(self.keys_with(role), key=lambda key: precedence(self.spelt[key], role)):
            chosen = own[keys == key]
            yield self.spelt[key], self.of_object[chosen], self.value[chosen]


class Codes(dict[str, int]):
    def __missing__(self, key: str) -> int:
        return self.setdefault(key, len(self))


class FieldRoles:
    """For the topics of which the same is known. A publisher has few keys, so each is worked out once."""

    def __init__(self, known: KnownKeys) -> None:
        self._known, self._codes, self._marks = known, Codes(), list[int]()
        self._guesses: dict[tuple[str, int], Guess] = {}

    def __getstate__(self) -> dict[str, object]:
        """A guess may hold a function, which cannot be pickled, and is quickly made again."""
        return vars(self) | {"_guesses": {}}

    @property
    def keys(self) -> list[str]:
        """All that have come."""
        return list(self._codes)

    def fields_of(self, items: Items) -> Fields:
        nodes = items.value.tolist()
        sizes = np.fromiter(map(len, nodes), np.int64, len(nodes))
        of_object, count = np.repeat(np.arange(len(nodes)), sizes), int(sizes.sum())
        key = np.fromiter(map(self._codes.__getitem__, chain.from_iterable(nodes)), np.int64, count)
        value, spelt = objects(chain.from_iterable(map(dict.values, nodes)), count), list(self._codes)
        self._marks += [marks_of(new, self._known.stated) for new in spelt[len(self._marks) :]]

        beside = items.are_fields * Mark.AMONG_FIELDS.value
        beside[sizes > 0] |= np.bitwise_or.reduceat(
            np.array(self._marks, np.int64)[key], (sizes.cumsum() - sizes)[sizes > 0]
        )
        companies = np.flatnonzero(np.bincount(beside, minlength=MARKS))
        case = np.searchsorted(companies, beside)[of_object] * len(spelt) + key
        guesses: dict[Guess, int] = {}
        by_case = np.zeros(len(companies) * len(spelt), np.int64)
        for each in np.flatnonzero(np.bincount(case)).tolist():
            company, code = divmod(each, len(spelt))
            by_case[each] = guesses.setdefault(self._guess(spelt[code], int(companies[company])), len(guesses))
        return Fields(of_object, key, value, _roles(list(guesses), by_case[case], value), spelt)

    def _guess(self, key: str, beside: int) -> Guess:
        if (key, beside) not in self._guesses:
            self._guesses[key, beside] = guess(key, Mark(beside), self._known)
        return self._guesses[key, beside]


def _roles(guesses: Sequence[Guess], chosen: Ints, values: Objects) -> Ints:
    roles = np.array([each.role for each in guesses], np.int64)[chosen]
    for number, first in enumerate(guesses):
        own, tried = np.flatnonzero(chosen == number) if first.test else chosen[:0], cast(Guess | KeyRole, first)
        while isinstance(tried, Guess) and tried.test and len(own):
            own, tried = own[~np.frombuffer(bytes(mapped(tried.test, values[own].tolist())), bool)], tried.otherwise
            roles[own] = tried.role if isinstance(tried, Guess) else tried
    return roles
