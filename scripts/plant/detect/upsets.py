"""From a segment's episodes to upsets: each inside the data, with its times, the tags that moved and its signature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from scripts.plant.detect import signatures
from scripts.plant.detect.base import Cells, Detection, Episode, Mover, Segment, in_parts
from scripts.plant.detect.movers import Moments, movers
from scripts.plant.detect.residual import blocks_of, groups_of, with_past
from scripts.plant.model.arrays import Floats
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.timeline import Span

LEAST_QUIET_ROWS = 20
AFTER_ROWS = 60


@dataclass(frozen=True)
class Upset:
    segment: SegmentRow
    span: Span
    ended_by: str
    confidence: str
    peak_score: float
    movers: tuple[Mover, ...]
    signature: NDArray[np.float32]
    is_against_habit: bool  # and so already known to be no mode of the plant


@dataclass(frozen=True)
class QuietBaseline:
    """A block's quiet rows, or the user's reference."""

    cells: Moments
    misses: Floats  # in all the block's rows

    @classmethod
    def of(cls, found: Detection, segment: Segment, blocks: list[slice], number: int) -> "QuietBaseline":
        quiet = segment.reference if segment.reference is not None else _quiet_values(found, segment, blocks, number)
        rows = with_past(blocks[number], segment)
        misses = signatures.misses(segment.values[rows], found.quiet[rows], groups_of(segment))
        misses = misses[blocks[number].start - rows.start :]
        return cls(Moments.of([quiet], len(segment.analyser)), misses)


def upsets_in(found: Detection, segment: Segment, part: SegmentRow, of_all_tags: Cells) -> Iterator[Upset]:
    """Each is set against the quiet rows of its own block, so that what it says does not change with later data."""
    blocks, tags, judged = blocks_of(segment), len(segment.analyser), np.flatnonzero(~np.isnan(found.score))

    usual_in = lru_cache(1)(lambda number: QuietBaseline.of(found, segment, blocks, number))
    for episode in found.episodes:
        first, stop = np.searchsorted(judged, [episode.start, episode.end])
        if first == stop:
            continue
        own = replace(episode, start=int(judged[first]), end=int(judged[stop - 1]) + 1)
        moved, signature = own.movers, signatures.of_movers(own.movers, tags)
        if not moved:
            number = next(number for number, block in enumerate(blocks) if own.start < block.stop)
            usual, rows = usual_in(number), signatures.telling_rows(own.start, own.end)
            moved = movers(_during(own, segment), usual.cells)
            misses = usual.misses[rows.start - blocks[number].start : rows.stop - blocks[number].start]
            signature = signatures.of_cells(segment.values[rows], misses, usual.cells)
        if moved:
            last_row = max(min(own.end, int(judged[-1])), own.start)
            yield Upset(
                segment=part,
                span=Span(*(part.start_us + row * part.interval_us for row in (own.start, last_row))),
                ended_by=_ending(own, moved[0], int(judged[-1]), of_all_tags),
                confidence=own.confidence,
                peak_score=round(float(np.nanmax(found.score[own.start : own.end])), 2),
                movers=moved,
                signature=signature.astype(np.float32),
                is_against_habit=own.is_against_habit,
            )


def _ending(episode: Episode, lead: Mover, last_row: int, cells: Cells) -> str:
    """A fault that lasts becomes usual in the end, and that is no recovery."""
    if not episode.recovered:
        return "end of data" if episode.end > last_row else "next episode"
    after = cells[episode.end : episode.end + AFTER_ROWS][:, lead.index]
    if not len(after := after[~np.isnan(after)]):
        return "end of data"
    if lead.change != "shifted":
        return "recovery"
    distance = abs(lead.seen - lead.expected) / 4
    return "becoming usual" if np.mean(abs(after - lead.seen) <= distance) > 0.9 else "recovery"


def _quiet_values(found: Detection, segment: Segment, blocks: list[slice], number: int) -> Floats:
    """Of that block, or of the last before it that has some. The other rows are NaN."""
    nearest_first = (with_past(each, segment) for each in [*blocks[number::-1], *blocks[number + 1 :]])
    block = next((each for each in nearest_first if found.quiet[each].sum() >= LEAST_QUIET_ROWS), blocks[number])
    return np.where(found.quiet[block, None], segment.values[block], np.nan)


def _during(episode: Episode, segment: Segment) -> Moments:
    parts = (values for _, values in in_parts(segment.values, episode.start, episode.end))
    return Moments.of(parts, len(segment.analyser), least_cells=min(episode.end - episode.start, 2))
