"""Which steps make a cycle: a charge and the discharge after it, or in some tests the other way round.

The vendor's index is kept wherever it agrees with that. docs/battery.md has the rules in words.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scripts.battery.accounts import Counting, Cycling
from scripts.battery.repair.halves import CHARGE, DISCHARGE, Half

FULL_OPENING = 0.95  # of the next half of its direction
ANODE_VOLTS = 1.2  # against lithium or sodium, an anode's discharge ends below this
ANODE_RETURNS = 0.97  # a cell at so low a voltage that gives back less than this is another kind, such as NiMH
JUDGED_CYCLES = 5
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
    first, second, like = halves[0], halves[1], halves[:3][-1]
    is_fresh = first.direction * (second.end_volts - first.start_volts) > 0
    return not (is_fresh and first.direction == DISCHARGE) and first.size < FULL_OPENING * min(like.size, second.size)


def _discharge_stores(halves: Sequence[Half]) -> bool:
    """Whether the discharge is what stores, and less comes back on charge."""
    whole = halves[opens_short(halves) :]
    whole = whole[:-1] if len(whole) > 2 else whole  # the last may be unfinished
    charges = [place for place, half in enumerate(whole) if half.direction == CHARGE and place][:JUDGED_CYCLES]
    charged = sum(whole[place].size for place in charges)
    if charges and whole[charges[0] - 1].end_volts < ANODE_VOLTS:
        return sum(whole[place - 1].size for place in charges) > ANODE_RETURNS * charged
    # The discharges on both sides count, so that a full cell's fading does not look like a loss on discharge.
    return bool(sum(np.mean([half.size for half in whole[place - 1 : place + 2 : 2]]) for place in charges) > charged)


def _merged(halves: Sequence[Half], vendor: Numbers) -> set[int]:
    """The vendor's cycles that hold several charges and several discharges."""
    held = Counter(int(vendor[half.first]) for half in halves)
    return {number for number, count in held.items() if count >= 4}


def _openers(halves: Sequence[Half], vendor: Numbers) -> Counter[int]:
    """How many of the vendor's cycles open with each direction."""
    return Counter(half.direction for before, half in pairwise(halves) if vendor[before.last] != vendor[half.first])


def _lead(halves: Sequence[Half], vendor: Numbers, asked: Counting) -> int:
    """The direction with which a cycle opens."""
    if asked in ("charge_first", "discharge_first"):
        return CHARGE if asked == "charge_first" else DISCHARGE
    openers, first = _openers(halves, vendor), halves[0]
    vendors = next((way for way in (CHARGE, DISCHARGE) if openers[way] > 2 * openers[-way]), None)
    natural = CHARGE if opens_short(halves) else first.direction
    is_anode = natural == DISCHARGE and first.end_volts < ANODE_VOLTS and _discharge_stores(halves)
    # The last of these is an index that counts a schedule's loops, and so says nothing of where a cycle opens.
    overrules = is_anode or natural != first.direction or (vendors == DISCHARGE and _merged(halves, vendor))
    return natural if overrules and asked == "auto" else vendors or natural


def _cuts_pairs(halves: Sequence[Half], vendor: Numbers, lead: int) -> bool:
    """Whether the vendor's cycles mostly open in the middle of ours. An index that counts pulses does neither."""
    openers = _openers(halves, vendor)
    return openers[-lead] >= max(openers[lead], len(np.unique(vendor[halves[0].first :])[1:]) / 3, 1)


def _with_starts(numbers: Numbers, starts: Sequence[Half]) -> Numbers:
    """With one more cycle from each of these halves on."""
    return numbers + np.cumsum(np.bincount([half.first for half in starts], minlength=len(numbers)))


def count(halves: Sequence[Half], vendor: Numbers, asked: Counting) -> Counted:
    """`vendor` never falls, and is the same throughout where the file has no working index."""
    if not halves:
        return Counted(vendor, Cycling())
    lead = _lead(halves, vendor, asked)
    cycling = Cycling(lead == DISCHARGE, lead == DISCHARGE and _discharge_stores(halves))
    leading, other = ("charge", "discharge")[::lead]
    pairs = [(before, half) for before, half in pairwise(halves) if half.direction == lead]
    afresh, merged = np.minimum(vendor, vendor[halves[0].first]), _merged(halves, vendor)
    starts = [half for _, half in pairs]
    if asked == "vendor":
        return Counted(vendor, cycling)
    if asked != "auto":
        return Counted(_with_starts(afresh, starts), cycling, f"`battery_files` asks for {leading} first")
    if vendor[0] == vendor[-1]:
        return Counted(_with_starts(afresh, starts), cycling, "The cycle index never moves")
    if _cuts_pairs(halves, vendor, lead):
        opening = int(vendor[halves[0].first])
        if halves[0].direction != lead and vendor[halves[1].first] == opening and opening not in merged:
            starts = starts[1:]  # the vendor gave the opening half no cycle of its own
        reason = f"The vendor's cycles part each {leading} from the {other} that follows it"
        return Counted(_with_starts(afresh, starts), cycling, reason)
    inside = [half for before, half in pairs if vendor[before.last] == vendor[half.first] in merged]
    reason = f"The vendor's cycle {min(merged, default=0)} holds several charges and discharges"
    return Counted(
        _with_starts(vendor, inside), cycling, reason + f", as do {len(merged) - 1:,} more" * (len(merged) > 1)
    )
