"""Each cycle's charge and discharge, whether both are whole, and which cycles were run under the same conditions."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from scripts.battery.accounts import Cycling
from scripts.battery.analysis.trace import Trace
from scripts.battery.repair.cycles import opens_short
from scripts.battery.repair.halves import CHARGE, DISCHARGE, HALF_CYCLE, PULSE_SECONDS, Half, halves

WAYS = {CHARGE: "charge", DISCHARGE: "discharge"}
# No cell gives back this much more than it took, unless it held some before. A test's first half is the likeliest to.
MOST_RETURNED, MOST_RETURNED_AT_FIRST = 1.05, 1.02
LEAST_RETURNED = 0.9  # below which a half must have reached its limit
OTHER_LIMIT, SAME_LIMIT = 0.1, 0.005  # of the voltage window
OTHER_RATE = 1.15
TAPERED = 0.7  # of a half's usual current: one that ends below this ended in a hold, or in a slower stage
NEIGHBOURS = 2
KEPT_CONDITIONS = 50  # the latest, among which a cycle's like is sought
PAIRS = pl.Schema(
    {"cycle_number": pl.Int32(), "vendor_cycle": pl.Int64(), "start_time": pl.Datetime("us", "UTC")}
    | {f"{way}_{name}": pl.Float64() for name in ("capacity__Ah", "energy__Wh", "current__A") for way in WAYS.values()}
    | {"moved__Ah": pl.Float64(), "paired": pl.Boolean(), "partial": pl.String()}
    | {"conditions": pl.Int64(), "regular": pl.Boolean(), "check_up": pl.Boolean()}
)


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


def _measured(trace: Trace, half: Half) -> Side:
    gains = trace.gains(half, trace.capacity)
    amps = trace.current[trace.rows(half)] * half.direction
    flowing = (amps > 0) & (gains > 0)
    usual = np.quantile(amps[flowing], 0.5, weights=gains[flowing], method="inverted_cdf") if flowing.any() else 0
    tapered = bool(flowing.any() and amps[flowing][-1] < TAPERED * usual)
    return Side(half, float(gains.sum()), float(trace.gains(half, trace.energy).sum()), float(usual), tapered)


def _largest_pair(candidates: Sequence[Half], lead: int) -> tuple[Half, Half] | None:
    pairs = [(first, second) for first, second in pairwise(candidates) if first.direction == lead]
    return max(pairs, key=lambda pair: min(half.size for half in pair), default=None)


def _within(ordered: Sequence[Half], start: int, stop: int) -> list[Half]:
    first, last = (bisect_left(ordered, place, key=lambda half: half.first) for place in (start, stop))
    return [half for half in ordered[first:last] if half.last < stop]


def cycles(trace: Trace, cycling: Cycling) -> list[Cycle]:
    lead, found, start = DISCHARGE if cycling.discharge_first else CHARGE, [], 0
    for length, number in trace.steps["cycle_number"].rle().struct.unnest().iter_rows():
        own = _within(trace.halves, start, start + length)
        if not _largest_pair(own, lead):  # beside the test's largest, a shallow cycle is only a pulse
            own = halves(_within(trace.flows, start, start + length))
        paired = _largest_pair(own, lead)
        sides = [_measured(trace, half) for half in paired or sorted(own, key=lambda half: half.size)]
        found.append(Cycle(number, Pair(*sides) if paired else None, {side.half.direction: side for side in sides}))
        start += length
    return found


def _shortfall(side: Side, others: Sequence[Pair]) -> float:
    """By how many volts it ended before the farthest of its like in these cycles."""
    way = side.half.direction
    return max((way * (other.sides[way].half.end_volts - side.half.end_volts) for other in others), default=0)


def is_round(volts: float) -> bool:
    """As a limit in a schedule is."""
    return abs(volts - round(volts * 20) / 20) < 1.5e-3


def _finished(pair: Pair, before: Pair | None, is_followed: bool) -> bool:
    """Whether the test's last half ran to its end. `is_followed` is by another step."""
    first, last = pair.first, pair.second
    if before:
        reached = _shortfall(last, [before]) <= SAME_LIMIT * before.window and last.tapered >= before.second.tapered
        return reached or last.capacity >= (1 - SAME_LIMIT) * before.second.capacity
    is_back_at_start = last.half.direction * (last.half.end_volts - first.half.start_volts) >= 0
    share = last.capacity / first.capacity
    return is_back_at_start or share > 0.98 or (share > 0.6 and (is_followed or is_round(last.half.end_volts)))


def _why_partial(place: int, pairs: Sequence[Pair], trace: Trace, cycling: Cycling, largest: float) -> str | None:
    pair, returning = pairs[place], CHARGE if cycling.charge_returns else DISCHARGE
    stored, returned = pair.sides[-returning], pair.sides[returning]
    if min(stored.capacity, returned.capacity) <= 0:
        return "no charge came back"
    if all(side.half.seconds <= PULSE_SECONDS and side.capacity < HALF_CYCLE * largest for side in (stored, returned)):
        return "it holds only pulses"
    opens_test = pair.first.half.first <= trace.halves[0].first
    if opens_test and opens_short(trace.halves):
        return f"the test began part of the way through its {WAYS[pair.first.half.direction]}"
    ends_test, is_followed = (
        pair.second.half.last >= trace.halves[-1].last,
        pair.second.half.last + 1 < len(trace.steps),
    )
    if ends_test and not _finished(pair, pairs[place - 1] if place else None, is_followed):
        return f"the test ends before its {WAYS[pair.second.half.direction]} does"
    share = returned.capacity / stored.capacity
    if share > (MOST_RETURNED_AT_FIRST if opens_test else MOST_RETURNED):
        return f"its {WAYS[-returning]} was partial"
    near = pairs[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS + 1]
    if share < LEAST_RETURNED and _shortfall(returned, near) > OTHER_LIMIT * max(each.window for each in near):
        return f"its {WAYS[returning]} stopped short"
    return None


def _alike(one: Pair, other: Pair) -> bool:
    return all(
        max(mine.amps, theirs.amps) <= OTHER_RATE * min(mine.amps, theirs.amps)
        and abs(mine.half.end_volts - theirs.half.end_volts) <= OTHER_LIMIT * max(one.window, other.window)
        for mine, theirs in [(one.first, other.first), (one.second, other.second)]
    )


def _by_conditions(complete: Sequence[Cycle]) -> list[list[Cycle]]:
    """Each is held against the latest of a group, since a cell's voltages and a schedule's currents drift."""
    groups: list[list[Cycle]] = []
    for cycle in complete:
        recent = (group for group in groups[-KEPT_CONDITIONS:] if _alike(_pair(group[-1]), _pair(cycle)))
        if (group := next(recent, None)) is None:
            groups.append(group := [])
        group.append(cycle)
    return groups


def _pair(cycle: Cycle) -> Pair:
    return Pair(cycle.sides[CHARGE], cycle.sides[DISCHARGE])


def _is_check_up(cycle: Cycle, regular: Cycle, returning: int) -> bool:
    """Slower than the regular cycles, or no faster and over a wider window."""
    amps, regular_amps = cycle.sides[returning].amps, regular.sides[returning].amps
    is_wider = _pair(cycle).window > (1 + OTHER_LIMIT) * _pair(regular).window
    return amps * OTHER_RATE < regular_amps or (is_wider and amps <= OTHER_RATE * regular_amps)


def table(trace: Trace, found: Sequence[Cycle], cycling: Cycling) -> pl.DataFrame:
    """A row for each cycle. One without a pair has all that flowed in it."""
    paired = [cycle for cycle in found if cycle.pair]
    pairs, largest = [cycle.pair for cycle in found if cycle.pair], max((half.size for half in trace.halves), default=0)
    partial = {cycle.number: _why_partial(place, pairs, trace, cycling, largest) for place, cycle in enumerate(paired)}
    groups = _by_conditions([cycle for cycle in paired if not partial[cycle.number]])
    regular, returning = max(groups, key=len, default=[]), CHARGE if cycling.charge_returns else DISCHARGE
    group_of = {cycle.number: group for group in groups for cycle in group}
    totals = trace.steps.group_by("cycle_number", maintain_order=True).agg(
        pl.col("vendor_cycle", "start_time").first(), pl.col("^(dis)?charge_(capacity|energy)__.*$").sum()
    )
    rows = []
    for cycle, row in zip(found, totals.iter_rows(named=True), strict=True):
        row["moved__Ah"] = row["charge_capacity__Ah"] + row["discharge_capacity__Ah"]
        for way, side in cycle.sides.items():
            row[f"{WAYS[way]}_current__A"] = side.amps
            if cycle.pair:
                row |= {f"{WAYS[way]}_capacity__Ah": side.capacity, f"{WAYS[way]}_energy__Wh": side.energy}
        lacking = " or ".join(name for way, name in WAYS.items() if way not in cycle.sides)
        unpaired = f"it has no {lacking}" if lacking else "its charge and discharge come in the other order"
        row |= {"paired": bool(cycle.pair), "partial": partial.get(cycle.number, unpaired)}
        if group := group_of.get(cycle.number):
            is_check_up = group is not regular and _is_check_up(group[0], regular[0], returning)
            row |= {"conditions": group[0].number, "regular": group is regular, "check_up": is_check_up}
        rows.append(row)
    return pl.DataFrame(rows, PAIRS).with_columns(pl.col("regular", "check_up").fill_null(False))
