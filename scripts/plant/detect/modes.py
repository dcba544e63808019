"""Tell a steady plant's recurring modes from its upsets."""

from collections.abc import Sequence

import numpy as np

from scripts.plant.detect.options import Note
from scripts.plant.detect.repeats import label_of
from scripts.plant.detect.signatures import Likeness
from scripts.plant.detect.upsets import Upset
from scripts.plant.detect.weeks import OPENING_WEEKS, WEEK
from scripts.plant.model.timeline import Span
from scripts.units import DAY

SAME_MODE = 0.9  # likeness
# A mode comes on so many days, takes this share of four weeks, and keeps its leading tag this near to one level.
MODE_DAYS, MODE_SHARE, SAME_LEVEL = 4, 0.05, 0.2


def are_modes(upsets: Sequence[Upset], record: Span, notes: Sequence[Note]) -> list[bool]:
    """Each is judged by the four weeks before it, or by the record's first four. What is like a noted one is none."""
    likeness, found = Likeness([upset.signature for upset in upsets]), []
    start, length = (
        np.array([getattr(each.span, name) for each in upsets], np.int64) for name in ("start_us", "length_us")
    )
    noted = np.flatnonzero([label_of(upset, notes) is not None for upset in upsets])
    for place, upset in enumerate(upsets):
        until = max(upset.span.start_us, min(record.start_us + OPENING_WEEKS * WEEK, record.end_us))
        since = max(until - OPENING_WEEKS * WEEK, record.start_us)
        near = np.flatnonzero((since <= start) & (start <= until))
        alike = near[likeness.of(place, near) >= SAME_MODE].tolist()
        spells = [other for other in alike if _reaches_the_level_of(upset, upsets[other])]
        recurs = len(set(start[spells] // DAY)) >= MODE_DAYS and length[spells].sum() >= MODE_SHARE * (until - since)
        found.append(bool(recurs and not upset.is_against_habit and not (likeness.of(place, noted) >= SAME_MODE).any()))
    return found


def _reaches_the_level_of(upset: Upset, other: Upset) -> bool:
    """And stays there. An upset that dies away, or swings, is no mode."""
    lead = upset.movers[0]
    shift = abs(lead.seen - lead.expected)
    own = (mover for mover in other.movers if mover.index == lead.index and mover.change == "shifted")
    return any(abs(mover.seen - lead.seen) <= SAME_LEVEL * shift and 2 * mover.spread <= shift for mover in own)
