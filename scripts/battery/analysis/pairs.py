"""Each cycle's charge and discharge, and whether both are whole."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise

import numpy as np

from scripts.battery.accounts import Cycling
from scripts.battery.analysis.trace import Trace
from scripts.battery.repair.cycles import opens_short
from scripts.battery.repair.halves import (
    CHARGE,
    DISCHARGE,
    HALF_CYCLE,
    PULSE_SECONDS,
    WAYS,
    Half,
    halves,
    weighted_median,
)

# No cell gives back this much more than it took, unless it held some before. A test's first half is the likeliest to.
MOST_RETURNED, MOST_RETURNED_AT_FIRST = 1.05, 1.02
LEAST_RETURNED = 0.9  # below which a half must have reached its limit
OTHER_LIMIT, SAME_LIMIT = 0.1, 0.005  # of the voltage window
TAPERED = 0.7  # of a half's usual current: one that ends below this ended in a hold, or in a slower stage
NEIGHBOURS = 2


@dataclass(frozen=True)
class Side:
    """A half, measured from its records."""

    half: Half
    capacity: float
    energy: float
    amps: float  # the current above which half of its charge passed
    tapered: bool


@dataclass(frozen=True)
class Pair:
    """A cycle's two halves. Whatever else the cycle holds, such as an opening discharge, is no part of it."""

    first: Side
    second: Side

    @property
    def sides(self) -> dict[int, Side]:
        return {side.half.direction: side for side in (self.first, self.second)}

    @property
    def window(self) -> float:
        return abs(self.first.half.end_volts - self.second.half.end_volts)


@dataclass(frozen=True)
class Cycle:
    number: int
    pair: Pair | None
    sides: dict[int, Side]  # the pair's, or else the largest of each direction
    partial: str | None = None  # why it is not complete
    returned_all: bool = False  # its capacity is the cell's, even if the half before it was only a topping up


def _measured(trace: Trace, half: Half) -> Side:
    gains = trace.gains(half, trace.capacity)
    amps = trace.current[trace.rows(half)] * half.direction
    flowing, energy = np.flatnonzero((amps > 0) & (gains > 0)), float(trace.gains(half, trace.energy).sum())
    if not len(flowing):
        return Side(half, float(gains.sum()), energy, 0, False)
    usual, last = weighted_median(amps[flowing], gains[flowing]), flowing[-1]
    # It ends at the last record under load, which no spike before it can move.
    half = replace(half, end_volts=float(trace.voltage[trace.rows(half)][last]))
    return Side(half, float(gains.sum()), energy, usual, bool(amps[last] < TAPERED * usual))


def _largest_pair(candidates: Sequence[Half], lead: int) -> tuple[Half, Half] | None:
    pairs = [(first, second) for first, second in pairwise(candidates) if first.direction == lead]
    return max(pairs, key=lambda pair: min(half.size for half in pair), default=None)


def _within(ordered: Sequence[Half], start: int, stop: int) -> list[Half]:
    first, last = (bisect_left(ordered, place, key=lambda half: half.first) for place in (start, stop))
    return [half for half in ordered[first:last] if half.last < stop]


def _why_unpaired(sides: dict[int, Side], holds_several: bool) -> str:
    if lacking := " or ".join(name for way, name in WAYS.items() if way not in sides):
        return f"it has no {lacking}"
    return "it holds several cycles" if holds_several else "its charge and discharge come in the other order"


def _unjudged(trace: Trace, cycling: Cycling) -> list[Cycle]:
    lead, found, start = DISCHARGE if cycling.discharge_first else CHARGE, [], 0
    for length, number in trace.steps["cycle_number"].rle().struct.unnest().iter_rows():
        own = _within(trace.halves, start, start + length)
        holds_several = len(own) >= 4  # only where the vendor's cycles were asked for
        if not _largest_pair(own, lead):  # beside the test's largest, a shallow cycle is only a pulse
            own = halves(_within(trace.flows, start, start + length))
        paired = None if holds_several else _largest_pair(own, lead)
        measured = [_measured(trace, half) for half in paired or sorted(own, key=lambda half: half.size)]
        sides = {side.half.direction: side for side in measured}
        if paired:
            found.append(Cycle(number, Pair(*measured), sides))
        else:
            found.append(Cycle(number, None, sides, _why_unpaired(sides, holds_several)))
        start += length
    return found


def _shortfall(side: Side, others: Sequence[Pair]) -> float:
    """By how many volts it ended before the farthest of its like in these cycles."""
    way = side.half.direction
    return max((way * (other.sides[way].half.end_volts - side.half.end_volts) for other in others), default=0)


def is_round(volts: float) -> bool:
    """As a limit in a schedule is."""
    return abs(volts - round(volts * 20) / 20) < 1.5e-3


def _finished(pair: Pair, before: Pair | None) -> bool:
    """Whether the test's last half ran to its end."""
    first, last = pair.first, pair.second
    if before:
        reached = _shortfall(last, [before]) <= SAME_LIMIT * before.window and last.tapered >= before.second.tapered
        return reached or last.capacity >= (1 - SAME_LIMIT) * before.second.capacity
    is_back_at_start = last.half.direction * (last.half.end_volts - first.half.start_volts) >= 0
    share = last.capacity / first.capacity
    return is_back_at_start or share > 0.98 or (share > 0.6 and is_round(last.half.end_volts))


def _judged(cycle: Cycle, place: int, pairs: Sequence[Pair], trace: Trace, returning: int) -> Cycle:
    """With why it is partial, if it is. `place` is that of its pair among the test's."""
    pair = pairs[place]
    stored, returned = pair.sides[-returning], pair.sides[returning]
    near = pairs[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS + 1]
    leeway = OTHER_LIMIT * max(each.window for each in near)
    opens_test = pair.first.half.first <= trace.halves[0].first
    ends_test = pair.second.half.last >= trace.halves[-1].last
    if min(stored.capacity, returned.capacity) <= 0:
        return replace(cycle, partial="no charge came back")
    if not (stored.half.is_sweep and returned.half.is_sweep) and all(
        side.half.seconds <= PULSE_SECONDS and side.capacity < HALF_CYCLE * trace.largest for side in (stored, returned)
    ):
        return replace(cycle, partial="it holds only pulses")
    if trace.has_hole[pair.first.half.first : pair.second.half.last + 1].any():
        return replace(cycle, partial="records are missing, and no counter bridges them")
    if ends_test and not _finished(pair, pairs[place - 1] if place else None):
        return replace(cycle, partial=f"the test ends before its {WAYS[pair.second.half.direction]} does")
    share, is_topped_up = (
        returned.capacity / stored.capacity,
        stored is pair.first and _shortfall(stored, near) <= leeway,
    )
    if opens_test and opens_short(trace.halves):
        began = f"the test began part of the way through its {WAYS[pair.first.half.direction]}"
        return replace(cycle, partial=began, returned_all=is_topped_up)
    if share > (MOST_RETURNED_AT_FIRST if opens_test else MOST_RETURNED):
        return replace(cycle, partial=f"its {WAYS[-returning]} was partial", returned_all=is_topped_up)
    if share < LEAST_RETURNED and _shortfall(returned, near) > leeway:
        return replace(cycle, partial=f"its {WAYS[returning]} stopped short")
    return replace(cycle, returned_all=True)


def cycles(trace: Trace, cycling: Cycling) -> list[Cycle]:
    found = _unjudged(trace, cycling)
    pairs, places = [cycle.pair for cycle in found if cycle.pair], count()
    returning = CHARGE if cycling.charge_returns else DISCHARGE
    return [_judged(cycle, next(places), pairs, trace, returning) if cycle.pair else cycle for cycle in found]
