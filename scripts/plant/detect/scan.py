"""Judge a record one block after another, each against the past that the blocks before it left (docs/detector.md)."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from scripts.plant.detect.bars import Bars, Peaks
from scripts.plant.detect.calm import Bins
from scripts.plant.detect.channels import MARGIN, channels, with_margins
from scripts.plant.detect.excerpt import AFTER_ROWS, Excerpt
from scripts.plant.detect.excursions import HOLD, Excursion, episodes_of, excursions_of
from scripts.plant.detect.layout import Layout, bin_rows, in_parts
from scripts.plant.detect.model import Model
from scripts.plant.detect.numerics import missing_values
from scripts.plant.detect.one_day import may_follow_the_day
from scripts.plant.detect.past import Opening, Past, open_bins
from scripts.plant.detect.profiles import can_show_a_cycle
from scripts.plant.detect.record import Record, Rows
from scripts.plant.detect.upsets import HIGHEST_SCORE, Upset, upsets_of
from scripts.plant.model.arrays import Floats, Ints, Mask, Singles

MOST_RANGES = 10


class Block(NamedTuple):
    start: int
    stop: int
    opening_stop: int
    is_last: bool


def blocks_of(layout: Layout) -> list[Block]:
    parts = in_parts(range(len(layout)), layout.block_rows)
    return [Block(part.start, part.stop, layout.opening.stop, part.stop == len(layout)) for part in parts]


class Highest(NamedTuple):
    """A row of the grid, and the places of the tags that stand out most in it."""

    row: int
    tags: list[int]

    @classmethod
    def among(cls, row: int, tags: Ints, scores: Floats) -> "Highest":
        return cls(row, tags[np.argsort(-scores, kind="stable")[: min(2, np.isfinite(scores).sum())]].tolist())


@dataclass(frozen=True)
class Found:
    """In some consecutive rows of the grid. An upset is told with the block in which it is known to be over."""

    score: Singles  # NaN where nothing could be judged
    is_calm: Mask
    upsets: list[Upset]
    threshold: float = 1
    is_under_four_days: bool = False  # what it was judged against
    may_be_a_cycle: bool = False  # so that some of what stood out is not told
    highest: Highest | None = None  # where its score is

    @classmethod
    def nothing(cls, rows: int) -> "Found":
        return cls(np.full(rows, np.nan, np.float32), np.zeros(rows, bool), [])


class Judge(NamedTuple):
    """What the block that ends at this row was judged against."""

    stop: int
    model: Model
    bars: Bars


@dataclass(frozen=True)
class Memory:
    """What one block leaves to the next."""

    past: Past | None = None
    is_fixed: bool = False  # the past is the user's quiet period
    extremes: Floats | None = None  # each tag's lowest and highest value so far
    unsettled: list[Excursion] = field(default_factory=list)
    unjudged: list[int] = field(default_factory=list)  # the tags that may follow a cycle which it cannot know
    judges: list[Judge] = field(default_factory=list)  # of the blocks in which those that are unsettled began


def begin(record: Record, span: range) -> Memory:
    """From some rows that have no past."""
    with missing_values():
        past = (opening := Opening(record, span)).learnt()
        is_short = past and not can_show_a_cycle(past.sample.wall_us[0])
        unjudged = np.flatnonzero(may_follow_the_day(opening.parts, record.tags)).tolist() if is_short else []
    return Memory(past, extremes=_extremes(None, *opening.parts), unjudged=unjudged)


def begin_with_quiet(quiet: Opening) -> Memory:
    with missing_values():
        return Memory(quiet.known_to_be_calm(), is_fixed=True, extremes=_extremes(None, *quiet.parts))


def judge(record: Record, block: Block, memory: Memory, strictness: float) -> tuple[Found, Memory]:
    layout, span = record.layout, range(block.start, block.stop)
    is_learnt_from = memory.is_fixed or block.stop <= block.opening_stop
    if memory.past is None and not is_learnt_from:
        memory, is_learnt_from = begin(record, span), True
    cells = np.diff(layout.grid_rows(np.arange(span.start, span.stop + 1)))
    if (past := memory.past) is None:
        return Found.nothing(cells.sum()), memory

    with missing_values():
        rows = record.rows(with_margins(span))
        score, excursions, bins, highest = _scored(rows, past, strictness, layout)
        told = [each for each in excursions if each.tag not in memory.unjudged]
        memory = replace(memory, extremes=_extremes(memory.extremes, rows), unsettled=[*memory.unsettled, *told])
        upsets, memory = _settled(record, block, memory, past)
        is_calm = np.repeat(bins.scored(past.bars).is_calm, bins.rows)[: len(span)] & (score == score)
        if not (is_learnt_from or block.is_last):
            memory = replace(memory, past=past.extended(rows, bins, layout.day_rows), unjudged=[])
    found = Found(
        score=np.repeat(score, cells),
        is_calm=np.repeat(is_calm, cells),
        upsets=upsets,
        is_under_four_days=not can_show_a_cycle(past.sample.wall_us[0]),
        may_be_a_cycle=sum(each.peak() > 1 for each in told) < sum(each.peak() > 1 for each in excursions),
        highest=highest,
    )
    return found, memory


def _scored(
    rows: Rows, past: Past, strictness: float, layout: Layout
) -> tuple[Singles, list[Excursion], Bins, Highest | None]:
    span, size, bars = rows.span[MARGIN:-MARGIN], bin_rows(layout.day_rows), past.bars.widened(strictness)
    score, excursions = np.full(len(span), np.nan, np.float32), list[Excursion]()
    peaks = Peaks.none(len(past.model.tags), math.ceil(len(span) / size))
    of_tags: list[tuple[Ints, Singles]] = []
    for tags, values in channels(past.model, rows):
        peaks.note(tags, values, size)
        scores = bars.scores(values, tags)
        by_tag = np.fmax.reduce(scores)
        of_tags.append((tags, by_tag))
        score = np.fmax(score, np.fmax.reduce(by_tag))
        for place in np.flatnonzero(np.fmax.reduce(by_tag, axis=1) > HOLD).tolist():
            excursions += excursions_of(int(tags[place]), scores[:, place], span.start, layout)
    is_open = open_bins(rows.is_measured[MARGIN:-MARGIN], rows.is_noted[MARGIN:-MARGIN], size)
    highest = None
    if not np.isnan(score).all():
        row = int(np.nanargmax(score))
        tags, there = map(np.concatenate, zip(*((tags, by_tag[:, row]) for tags, by_tag in of_tags), strict=True))
        highest = Highest.among(int(layout.grid_rows(span.start + row)), tags, there)
    return score.clip(0, HIGHEST_SCORE), excursions, Bins(peaks, size, is_open), highest


def _settled(record: Record, block: Block, memory: Memory, past: Past) -> tuple[list[Upset], Memory]:
    """The upsets that ended long enough ago for no later row to change them."""
    # Describing one then reads no further than the block's margin, which is all that its job is given.
    over_by = math.inf if block.is_last else block.stop - 2 * max(record.layout.day_rows, AFTER_ROWS) - AFTER_ROWS
    episodes, strays = episodes_of(memory.unsettled, record.layout)
    upsets, unsettled = list[Upset](), [each for each in strays if each.stop > over_by]
    judges, spans = (
        [*memory.judges, Judge(block.stop, past.model, past.bars)],
        np.ptp(np.asarray(memory.extremes), axis=0),
    )

    def judge_of(row: int) -> Judge:
        return next(each for each in judges if row < each.stop)

    for episode in episodes:
        if episode.stop > over_by:
            unsettled += episode.excursions
            continue
        # A later model may have got used to the episode, and would take the time before it for the upset.
        _, model, bars = judge_of(episode.start)
        # A sensor's nonsense must not make all its later moves look tiny.
        extent = np.fmin(spans, abs(model.scales.centre) + MOST_RANGES * model.scales.range)
        tags = np.unique([each.tag for each in episode.excursions])
        excerpt = Excerpt.around(range(episode.start, episode.stop), tags, record, model)
        upsets += upsets_of(episode, excerpt, bars, extent)
    needed = {judge_of(each.start).stop for each in unsettled}
    return upsets, replace(memory, unsettled=unsettled, judges=[each for each in judges if each.stop in needed])


def _extremes(so_far: Floats | None, *parts: Rows) -> Floats:
    found = [ends.reduce(part.values, axis=1) for part in parts for ends in (np.fmin, np.fmax)]
    found += [] if so_far is None else list(so_far)
    return np.array([np.fmin.reduce(found), np.fmax.reduce(found)])
