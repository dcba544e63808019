"""From a segment's episodes to upsets: each inside the data, with its times, the tags that moved and its signature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from scripts.plant.detect import signatures
from scripts.plant.detect.base import Detection, Episode, Mover, Segment, in_parts
from scripts.plant.detect.movers import Cells, movers
from scripts.plant.detect.residual import blocks_of, groups_of
from scripts.plant.model.arrays import Floats
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.timeline import Span

LEAST_QUIET_ROWS = 20


@dataclass(frozen=True)
class Upset:
    segment: SegmentRow
    span: Span
    ended_by: str
    confidence: str
    peak_score: float
    movers: tuple[Mover, ...]
    signature: Floats
    is_against_habit: bool  # and so already known to be no mode of the plant


@dataclass(frozen=True)
class Usual:
    """A block's quiet rows, or the user's reference."""

    cells: Cells
    manner: signatures.Manner
    misses: Floats  # in all the block's rows

    @classmethod
    def of(cls, found: Detection, segment: Segment, blocks: list[slice], number: int) -> "Usual":
        quiet = segment.reference if segment.reference is not None else _quiet_values(found, segment, blocks, number)
        block = blocks[number]
        misses = signatures.misses(segment.values[block], found.quiet[block], groups_of(segment))
        return cls(Cells.of([quiet], len(segment.analyser)), signatures.Manner.of(quiet), misses)


def upsets_in(found: Detection, segment: Segment, part: SegmentRow) -> Iterator[Upset]:
    """Each is set against the quiet rows of its own block, so that what it says does not change with later data."""
    blocks, tags, judged = blocks_of(segment), len(segment.analyser), np.flatnonzero(~np.isnan(found.score))

    usual_in = lru_cache(1)(lambda number: Usual.of(found, segment, blocks, number))
    for episode in found.episodes:
        first, stop = np.searchsorted(judged, [episode.start, episode.end])
        if first == stop:
            continue
        own = replace(episode, start=int(judged[first]), end=int(judged[stop - 1]) + 1)
        moved, signature = own.movers, signatures.of_movers(own.movers, tags)
        if not moved:
            number = next(number for number, block in enumerate(blocks) if own.start < block.stop)
            usual, opening = usual_in(number), slice(own.start, min(own.start + signatures.OPENING_ROWS, own.end))
            moved = movers(_during(own, segment), usual.cells)
            misses = usual.misses[opening.start - blocks[number].start : opening.stop - blocks[number].start]
            signature = signatures.of_cells(segment.values[opening], misses, usual.manner)
        if moved:
            last_row = max(min(own.end, int(judged[-1])), own.start)
            cut_short_by = "end of data" if episode is found.episodes[-1] else "next episode"
            yield Upset(
                segment=part,
                span=Span(*(part.start_us + row * part.interval_us for row in (own.start, last_row))),
                ended_by="recovery" if own.recovered else cut_short_by,
                confidence=own.confidence,
                peak_score=round(float(np.nanmax(found.score[own.start : own.end])), 2),
                movers=moved,
                signature=signature,
                is_against_habit=bool(own.movers),
            )


def _quiet_values(found: Detection, segment: Segment, blocks: list[slice], number: int) -> Floats:
    """Of that block, or of the nearest that has some. The other rows are NaN."""
    nearest_first = sorted(blocks, key=lambda block: abs(block.start - blocks[number].start))
    block = next((each for each in nearest_first if found.quiet[each].sum() >= LEAST_QUIET_ROWS), blocks[number])
    return np.where(found.quiet[block, None], segment.values[block], np.nan)


def _during(episode: Episode, segment: Segment) -> Cells:
    parts = (values for _, values in in_parts(segment.values, episode.start, episode.end))
    return Cells.of(parts, len(segment.analyser), least_cells=min(episode.end - episode.start, 2))
