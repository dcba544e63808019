"""Notice a number that stands for no reading in an export, and that `historian_sentinels` does not list."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from scripts.errors import Refusal
from scripts.plant.model.arrays import Floats, Mask
from scripts.plant.model.by_tag import Readings
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import Header
from scripts.plant.model.read_as import misread, pasted

# What programs choose: a round negative number, all nines, a power of ten, or the largest that a register holds.
LEAST_NEGATIVE, NINES = 99, [999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999, -99.9, -99.99]
POWERS = [1e9, 1e10, 1e20]
REGISTERS = [6999, 7999, 32767, 65535, 3276.7, -3276.8, 327.67, -327.68, 6553.5, 655.35, 2**31 - 1, 2**32 - 1]
# It must recur, and lie further from a live tag's other values than so many times their range.
LEAST_TIMES, LEAST_OTHERS, FAR = 3, 10, 3
DEAD_FROM = -9999  # downwards, for a tag that has no other value


def are_codes(values: Floats) -> Mask:
    is_round = (values <= -LEAST_NEGATIVE) & (np.floor(values) == values)
    return np.asarray(is_round | np.isin(values, [*NINES, *POWERS, *REGISTERS]))


@dataclass
class Suspect:
    value: float
    times: int = 0
    others: int = 0  # the most distinct other values of its tag in one batch
    lowest: float = math.inf  # of those
    highest: float = -math.inf

    @property
    def nearest(self) -> float:
        return self.lowest if self.value < self.lowest else self.highest

    @property
    def stands_apart(self) -> bool:
        is_far = abs(self.value - self.nearest) > FAR * (self.highest - self.lowest) > 0
        return is_far and self.times >= LEAST_TIMES and self.others >= LEAST_OTHERS

    def fills_a_dead_tag(self, readings: int) -> bool:
        return self.value <= DEAD_FROM and LEAST_TIMES <= self.times == readings


@dataclass
class Sentinels:
    by_tag: dict[str, dict[float, Suspect]] = field(default_factory=dict)
    readings: Counter[str] = field(default_factory=Counter)

    def add(self, readings: Readings, names: Sequence[str]) -> None:
        """Only a tag's lowest and highest exported value can be one."""
        values, bounds = readings.value, readings.bounds
        if readings.runs.is_streamed.any():
            exported = np.flatnonzero(~readings.runs.is_streamed[readings.run])
            values, bounds = values[exported], np.searchsorted(exported, bounds)
        tags = np.flatnonzero(counts := np.diff(bounds))
        self.readings.update({names[tag]: int(counts[tag]) for tag in tags.tolist()})
        lowest, highest = (extreme.reduceat(values, bounds[tags]) for extreme in (np.minimum, np.maximum))
        for extremes, is_suspect in [(lowest, are_codes(lowest)), (highest, are_codes(highest) & (highest > lowest))]:
            for tag, value in zip(tags[is_suspect], extremes[is_suspect].tolist(), strict=True):
                own = values[bounds[tag] : bounds[tag + 1]]
                others = np.unique(own[own != value])
                low, high = float(others.min(initial=math.inf)), float(others.max(initial=-math.inf))
                self._note(names[tag], Suspect(value, int((own == value).sum()), len(others), low, high))

    def include(self, other: "Sentinels") -> None:
        self.readings.update(other.readings)
        for tag, suspects in other.by_tag.items():
            for suspect in suspects.values():
                self._note(tag, suspect)

    def _note(self, tag: str, seen: Suspect) -> None:
        suspect = self.by_tag.setdefault(tag, {}).setdefault(seen.value, Suspect(seen.value))
        suspect.times, suspect.others = suspect.times + seen.times, max(suspect.others, seen.others)
        suspect.lowest, suspect.highest = min(suspect.lowest, seen.lowest), max(suspect.highest, seen.highest)

    def require_none(self, plant: Contract, headers: Sequence[Header], given_ranges: Collection[str]) -> None:
        """A range that the user gives a tag says which of its values are readings."""
        for tag in (tag for tag in plant.tags if tag.name not in given_ranges and not tag.plausible_limits):
            for suspect in self.by_tag.get(tag.name, {}).values():
                if suspect.stands_apart or suspect.fills_a_dead_tag(self.readings[tag.name]):
                    raise _refusal(tag.name, suspect, headers)


def _refusal(tag: str, suspect: Suspect, headers: Sequence[Header]) -> Refusal:
    exports = [header for header in headers if header.read_as]
    export = next((header for header in exports if tag in header.numbers), exports[0])
    listed = [int(each) if each.is_integer() else each for each in [*export.sentinels, suspect.value]]
    otherwise = f"otherwise no nearer to that than {suspect.nearest:.4g}" if suspect.others else "never anything else"
    return misread(
        f"`{tag}`, as in raw/{export.file}, is exactly {suspect.value:.10g} in {suspect.times:,} readings, and "
        f"{otherwise}.",
        {},
        "If those are readings, give the tag its range in `tag_ranges`.",
        pasted("If they stand for no reading", {"historian_sentinels": listed}),
    )
