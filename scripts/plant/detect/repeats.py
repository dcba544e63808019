"""Which upsets repeat an earlier one, and which a note explains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scripts.plant.detect.options import Note
from scripts.plant.detect.signatures import Likeness, directions
from scripts.plant.detect.upsets import Upset
from scripts.plant.model.local_time import as_us

A_REPEAT = 0.8  # likeness
# That at which one label is offered. With each further label it falls, since the nearest is then more likely the right.
ONE_LABEL, EACH_LABEL, MANY_LABELS = 0.7, 0.04, 0.35
SURELY = 0.7  # so alike that an upset adds to what is known of a noted one's pattern
NOTED_WEIGHT = 2
BRIEF = 0.1  # of an upset
LOOKS_BACK = 5000  # upsets


@dataclass(frozen=True)
class Kinship:
    repeat_of: int | None  # the place of the first of its kind
    label: str | None  # of the note that explains it
    suggested_label: str | None


def kinships(upsets: Sequence[Upset], notes: Sequence[Note]) -> list[Kinship]:
    """A repeat looks only back, so later data never change it. A label is offered both ways."""
    likeness, labels = Likeness([upset.signature for upset in upsets]), [label_of(upset, notes) for upset in upsets]
    noted = np.flatnonzero([label is not None for label in labels])
    least = max(ONE_LABEL - EACH_LABEL * (len(set(labels) - {None}) - 1), MANY_LABELS)
    patterns, found = NOTED_WEIGHT * likeness.directions[noted], list[Kinship]()
    for place, label in enumerate(labels):
        earlier = slice(max(place - LOOKS_BACK, 0), place)
        to_earlier, to_noted = likeness.of(place, earlier), directions(patterns) @ likeness.directions[place]
        first = suggested = None
        if to_earlier.max(initial=0) >= A_REPEAT:
            nearest = earlier.start + int(to_earlier.argmax())
            first = nearest if found[nearest].repeat_of is None else found[nearest].repeat_of
        if label is None and to_noted.max(initial=0) >= least:
            suggested = labels[noted[to_noted.argmax()]]
            if to_noted.max() >= SURELY:
                patterns[to_noted.argmax()] += likeness.directions[place]
        found.append(Kinship(first, label, suggested))
    return found


def label_of(upset: Upset, notes: Sequence[Note]) -> str | None:
    """That of the note which covers most of it, or that it covers most of. A brief note in the midst of it is none."""

    def share(note: Note) -> float:
        start, end = as_us(note.start), as_us(note.end)
        shared = min(end, upset.span.end_us + 1) - max(start, upset.span.start_us)
        if max(shared, 0) < BRIEF * upset.span.length_us < start - upset.span.start_us:
            return 0
        return shared / min(end - start, upset.span.length_us + 1)

    best = max(notes, key=share, default=None)
    return best.label if best and share(best) >= 0.5 else None
