"""Which steps make a cycle: a charge and the discharge after it, or in some tests the other way round.

The vendor's index is kept wherever it agrees with that. docs/battery-analysis.md has the rules in words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scripts.battery.accounts import Counting, Cycling
from scripts.battery.repair.halves import CHARGE, DISCHARGE, WAYS, Half

FULL_OPENING = 0.95  # of the halves that follow it
ANODE_VOLTS = 1.2  # against lithium or sodium, an anode's discharge ends below this
NOT_AN_ANODE = 1.03  # a cell at so low a voltage whose charges are this much the larger is another kind, such as NiMH
FRESH_VOLTS = 0.5  # only a fresh anode starts so far above where its charge ends
CLEAR_LOSS = 0.995
JUDGED_CYCLES = 3
Numbers = NDArray[np.int64]  # a cycle's for each step


@dataclass(frozen=True)
class Counted:
    numbers: Numbers
    cycling: Cycling
    reason: str = ""  # why they are not the vendor's


def opens_short(halves: Sequence[Half]) -> bool:
    """Whether the test began part of the way. A fresh electrode starts from beyond where a charge later ends."""
    if len(halves) < 2:
        return False
    first, second = halves[:2]
    is_fresh = first.direction == DISCHARGE and first.start_volts > second.end_volts
    return not is_fresh and first.size < FULL_OPENING * min(half.size for half in halves[1:3])


def discharge_stores(halves: Sequence[Half]) -> bool:
    """Whether the test opens with a discharge, and its charges give back less than its discharges took in."""
    if halves[0].direction != DISCHARGE:
        return False
    is_short = opens_short(halves)
    pairs = list(zip(halves[::2], halves[1::2], strict=False))
    if len(pairs) > 2 and pairs[-1][1] is halves[-1]:  # it may be unfinished
        pairs.pop()
    pairs = pairs[1 if is_short else 0 :][:JUDGED_CYCLES]
    if not pairs:
        return False
    if pairs[0][0].end_volts < ANODE_VOLTS:
        discharged, charged = (sum(half.size for half in side) for side in zip(*pairs, strict=True))
        is_fresh = halves[0].start_volts > halves[1].end_volts + FRESH_VOLTS
        return is_fresh or charged < (1 if is_short else NOT_AN_ANODE) * discharged
    # At a full cell's voltage one smaller charge shows nothing: it may be for storage, or lack the hold.
    return not is_short and len(pairs) > 1 and all(back.size < CLEAR_LOSS * into.size for into, back in pairs)


@dataclass(frozen=True)
class VendorsIndex:
    """How it lies over a test's halves."""

    numbers: Numbers  # they never fall, and are all the same where the file has no working index
    halves: Sequence[Half]

    @property
    def moves(self) -> bool:
        return bool(self.numbers[0] != self.numbers[-1])

    def of(self, half: Half) -> int:
        return int(self.numbers[half.first])

    def parts(self, before: Half, half: Half) -> bool:
        return bool(self.numbers[before.last] != self.of(half))

    @cached_property
    def merged(self) -> set[int]:
        """Its cycles that hold several charges and several discharges."""
        return {number for number, held in Counter(map(self.of, self.halves)).items() if held >= 4}

    @cached_property
    def openers(self) -> Counter[int]:
        """How many of its cycles open with each direction."""
        return Counter(half.direction for before, half in pairwise(self.halves) if self.parts(before, half))

    @property
    def lead(self) -> int | None:
        """The direction with which most of its cycles open, if there is one."""
        return next((way for way in WAYS if self.openers[way] > 2 * self.openers[-way]), None)

    def cuts_pairs(self, lead: int) -> bool:
        """Whether its cycles mostly open in the middle of ours. An index that counts pulses does neither."""
        changes = np.count_nonzero(np.diff(self.numbers[self.halves[0].first :]))
        return bool(self.openers[-lead] >= max(self.openers[lead], changes / 3, 1))


def _lead(halves: Sequence[Half], vendor: VendorsIndex, asked: Counting) -> int:
    """The direction with which a cycle opens."""
    if asked in ("charge_first", "discharge_first"):
        return CHARGE if asked == "charge_first" else DISCHARGE
    is_half_cell = discharge_stores(halves)
    has_opening_discharge = halves[0].direction == DISCHARGE and opens_short(halves) and not is_half_cell
    natural = CHARGE if has_opening_discharge else halves[0].direction
    counts_loops = vendor.lead == DISCHARGE and bool(vendor.merged)  # and so says nothing of where a cycle opens
    if asked == "auto" and (is_half_cell or has_opening_discharge or counts_loops):
        return natural
    return vendor.lead or natural


def _with_starts(numbers: Numbers, places: Sequence[int], change: int = 1) -> Numbers:
    """With one cycle more, or one fewer, from each of these steps on."""
    return numbers + change * np.cumsum(np.bincount(np.array(places, np.int64), minlength=len(numbers)))


def _mended(vendor: VendorsIndex, lead: int, restarts: Sequence[int]) -> tuple[Numbers, str]:
    """The vendor's cycles, but split where they hold several, and joined where a test was resumed within one."""
    halves = vendor.halves
    splits = [
        half.first
        for before, half in pairwise(halves)
        if half.direction == lead and not vendor.parts(before, half) and vendor.of(half) in vendor.merged
    ]
    resumed = {place: next((half for half in halves if half.last >= place), None) for place in restarts}
    joins = [place for place, half in resumed.items() if half and (half.first < place or half.direction != lead)]
    numbers = _with_starts(_with_starts(vendor.numbers, splits), joins, change=-1)
    if not splits:
        return numbers, "The test was resumed within a cycle"
    others = f", as do {len(vendor.merged) - 1:,} more" if len(vendor.merged) > 1 else ""
    return numbers, f"The vendor's cycle {min(vendor.merged)} holds several charges and discharges{others}"


def count(halves: Sequence[Half], numbers: Numbers, restarts: Sequence[int], asked: Counting) -> Counted:
    """`numbers` are the vendor's, carried on past the steps at which it `restarts`."""
    if not halves:
        return Counted(numbers, Cycling())
    vendor = VendorsIndex(numbers, halves)
    lead = _lead(halves, vendor, asked)
    cycling = Cycling(discharge_first=lead == DISCHARGE, charge_returns=discharge_stores(halves))
    if asked == "vendor":
        return Counted(numbers, cycling)
    starts = [half.first for half in halves[1:] if half.direction == lead]
    if asked != "auto":
        reason = f"`battery_files` asks for {WAYS[lead]} first"
    elif not vendor.moves:
        reason = "The file has no cycle index that moves"
    elif vendor.cuts_pairs(lead):
        reason = f"The vendor's cycles part each {WAYS[lead]} from the {WAYS[-lead]} that follows it"
        opening, following = halves[:2]
        if (
            opening.direction != lead
            and not vendor.parts(opening, following)
            and vendor.of(opening) not in vendor.merged
        ):
            starts = starts[1:]  # the vendor gave the opening half no cycle of its own
    else:
        mended, reason = _mended(vendor, lead, restarts)
        return Counted(mended, cycling, reason)
    return Counted(_with_starts(np.minimum(numbers, vendor.of(halves[0])), starts), cycling, reason)
