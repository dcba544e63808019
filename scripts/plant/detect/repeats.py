"""Which upsets are alike: a mode of the plant, a repeat of an earlier one, or one that a note explains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scripts.plant.detect.detectors import Note
from scripts.plant.detect.signatures import likeness
from scripts.plant.detect.upsets import Upset
from scripts.plant.detect.weeks import OPENING_WEEKS, WEEK
from scripts.plant.model.local_time import as_us
from scripts.units import DAY

SAME_MODE, A_REPEAT = 0.9, 0.8  # likeness
# That at which one label is offered. With each further label it falls, since the nearest is then more likely the right.
ONE_LABEL, EACH_LABEL, MANY_LABELS = 0.7, 0.04, 0.35
# A mode comes on so many days, takes this share of four weeks, and keeps its leading tag this near to one level.
MODE_DAYS, MODE_SHARE, SAME_LEVEL = 4, 0.05, 0.2
MOST_UPSETS = 10_000  # that are compared with one another, a run at a time


@dataclass(frozen=True)
class Kinship:
    repeat_of: int | None  # the place of the first of its kind
    label: str | None  # of the note that explains it
    suggested_label: str | None


def without_modes(upsets: Sequence[Upset], first_us: int, last_us: int) -> list[Upset]:
    """Each is judged by the four weeks before it, or by the record's first four."""
    kept = []
    for run in _runs(upsets):
        start, length = np.array([(each.span.start_us, each.span.length_us) for each in run]).T
        for upset, alike in zip(run, likeness([each.signature for each in run]), strict=True):
            until = max(upset.span.start_us, min(first_us + OPENING_WEEKS * WEEK, last_us))
            since = max(until - OPENING_WEEKS * WEEK, first_us)
            near = np.flatnonzero((alike >= SAME_MODE) & (since <= start) & (start <= until))
            spells = [place for place in near.tolist() if _reaches_the_level_of(upset, run[place])]
            is_mode = len(set(start[spells] // DAY)) >= MODE_DAYS and length[spells].sum() >= MODE_SHARE * (
                until - since
            )
            if upset.is_against_habit or not is_mode:
                kept.append(upset)
    return kept


def kinships(upsets: Sequence[Upset], notes: Sequence[Note]) -> list[Kinship]:
    """A repeat looks only back, so later data never change it."""
    labels = [_label_of(upset, notes) for upset in upsets]
    noted = [place for place, label in enumerate(labels) if label]
    least = max(ONE_LABEL - EACH_LABEL * (len({labels[place] for place in noted}) - 1), MANY_LABELS)
    firsts: list[int | None] = []
    suggested: list[str | None] = []
    for run in _runs(upsets):
        offset, compared = len(firsts), [*run, *(upsets[place] for place in noted)]
        for place, alike in enumerate(likeness([each.signature for each in compared])[: len(run)]):
            nearest = offset + int(alike[:place].argmax()) if alike[:place].max(initial=0) >= A_REPEAT else None
            firsts.append(nearest if nearest is None or firsts[nearest] is None else firsts[nearest])
            to_noted = alike[len(run) :]
            is_offered = to_noted.max(initial=0) >= least and not labels[offset + place]
            suggested.append(labels[noted[int(to_noted.argmax())]] if is_offered else None)
    return list(map(Kinship, firsts, labels, suggested))


def _runs(upsets: Sequence[Upset]) -> list[Sequence[Upset]]:
    return [upsets[first : first + MOST_UPSETS] for first in range(0, len(upsets), MOST_UPSETS)]


def _reaches_the_level_of(upset: Upset, other: Upset) -> bool:
    """And stays there. An upset that dies away, or swings, is no mode."""
    lead = upset.movers[0]
    shift = abs(lead.seen - lead.expected)
    own = (mover for mover in other.movers if mover.index == lead.index and mover.change == "shifted")
    return any(abs(mover.seen - lead.seen) <= SAME_LEVEL * shift and 2 * mover.spread <= shift for mover in own)


def _label_of(upset: Upset, notes: Sequence[Note]) -> str | None:
    """That of the note which covers most of it, or that it covers most of."""

    def share(note: Note) -> float:
        start, end = as_us(note.start), as_us(note.end)
        shared = min(end, upset.span.end_us + 1) - max(start, upset.span.start_us)
        return shared / min(end - start, upset.span.length_us + 1)

    best = max(notes, key=share, default=None)
    return best.label if best and share(best) >= 0.5 else None
