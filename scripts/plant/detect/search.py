"""A whole record's search as a list of steps, of which each job takes the next few (docs/developing.md)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np

from scripts.errors import Refusal
from scripts.plant.detect import scan, window_score
from scripts.plant.detect.channels import MARGIN
from scripts.plant.detect.layout import OPENING_BLOCKS, Layout
from scripts.plant.detect.options import Search
from scripts.plant.detect.past import LEAST_ROWS, Opening
from scripts.plant.detect.record import Record
from scripts.plant.detect.scan import Block, Found, Memory
from scripts.plant.detect.watched import StuckWatch, Watched, of_kind
from scripts.plant.model.contract import Column, Contract, Kind
from scripts.plant.model.local_time import local
from scripts.plant.model.segments import SegmentRow
from scripts.reporting.prose import moment
from scripts.workflow import journal


class Quiet(NamedTuple):
    """The grid's rows of the user's quiet period, in the segments that have them."""

    segments: list[int]
    start: int
    stop: int


@dataclass(frozen=True)
class Step:
    """One block of a campaign, which is a run of segments under one regime."""

    campaign: tuple[int, int]  # the places of its first segment, and after its last
    cells_per_row: int
    block: Block
    quiet: Quiet | None
    needs_rows: int  # of the grid


@dataclass(frozen=True)
class SearchContext:
    settings: Search
    tags: list[Column]
    segments: list[SegmentRow]
    steps: list[Step]


@dataclass(frozen=True)
class Handover:
    """What one job leaves to the next."""

    memory: Memory
    stuck: StuckWatch


def steps_of(plant: Contract, segments: Sequence[SegmentRow], settings: Search) -> list[Step]:
    """The window score has none, since it takes each segment whole."""
    if settings.detector == "window_score" or not of_kind(plant.tags, Kind.MEASUREMENT):
        return []
    steps = []
    for _, own in groupby(segments, lambda part: part.regime):
        layout = Layout.of(list(own))
        campaign = layout.segments[0].segment, layout.segments[-1].segment + 1
        quiet = quiet_for(layout, plant, segments, settings)
        for block in scan.blocks_of(layout):
            needs = int(layout.grid_rows(min(max(block.stop, block.opening_stop) + MARGIN, len(layout))))
            steps.append(Step(campaign, layout.cells_per_row, block, quiet, max(needs, quiet.stop if quiet else 0)))
    needs_rows = accumulate((step.needs_rows for step in steps), max)
    return [replace(step, needs_rows=rows) for step, rows in zip(steps, needs_rows, strict=True)]


def quiet_for(layout: Layout, plant: Contract, segments: Sequence[SegmentRow], settings: Search) -> Quiet | None:
    """Its last four weeks under its first regime. It means nothing under another sample interval or other units."""
    if not (period := settings.quiet_period):
        return None
    inside = [part for part in segments if part.reaches_into(period)]
    if not inside:
        raise _too_little_quiet(0, segments, settings)
    own = list(next(groupby(inside, lambda part: part.regime))[1])
    regime, judged = plant.regimes[own[0].regime], plant.regimes[layout.segments[0].regime]
    if regime.interval_seconds != judged.interval_seconds or regime.changed_units(judged):
        return None
    start, stop = own[0].rows_between(*period).start, own[-1].rows_between(*period).stop
    start = max(start, stop - OPENING_BLOCKS * layout.block_rows * layout.cells_per_row)
    return Quiet([part.segment for part in own if part.grid_rows.stop > start], start, stop)


def context_of(
    plant: Contract, segments: Sequence[SegmentRow], settings: Search, steps: list[Step], rows: int
) -> SearchContext:
    """As far as so many rows of the grid, and without anything that later ones would change."""
    own = [
        replace(part, rows=min(part.rows, rows - part.offset), end=part.start)
        for part in segments
        if part.offset < rows
    ]
    tags = [tag.until(max(part.stop_us for part in own)) for tag in plant.tags]
    steps = [replace(step, campaign=(step.campaign[0], min(step.campaign[1], len(own)))) for step in steps]
    return SearchContext(replace(settings, period=None), tags, own, steps)


def search(
    context: SearchContext, folders: Sequence[str], earlier: Handover | None
) -> tuple[list[Found], Handover, Watched]:
    settings, segments, memory = context.settings, context.segments, earlier.memory if earlier else Memory()
    watched, found = (
        Watched(folders, context.tags, segments, settings.running_when, earlier.stuck if earlier else None),
        [],
    )
    for step in journal.tracked(context.steps, len(context.steps)):
        watched.look_for_stuck_sensors(step.needs_rows)
        record = _record(Layout(segments[slice(*step.campaign)], step.cells_per_row), watched, settings)
        if step.block.start == 0 and step.quiet:
            memory = _from_the_quiet_period(step.quiet, record, segments, settings)
        elif step.block.start == 0:
            memory = scan.begin(record, range(step.block.opening_stop))
        in_block, memory = scan.judge(record, step.block, memory, settings.strictness)
        found.append(in_block)
    return found, Handover(memory, watched.so_far), watched


def by_window_score(
    watched: Watched, plant: Contract, segments: Sequence[SegmentRow], settings: Search
) -> Iterator[Found]:
    minutes = plant.suited.window(settings.window_minutes)
    threshold = settings.window_score_threshold * settings.strictness
    is_continuous = np.array([not tag.analyser for tag in watched.tags])
    for part in segments:
        record, reference = _record(Layout([part], 1), watched, settings), None
        if quiet := quiet_for(record.layout, plant, segments, settings):
            reference = _quiet_record(quiet, record, segments)
            _require_enough(Opening(reference, range(len(reference.layout))), segments, settings)
        yield window_score.search(record, is_continuous, reference, minutes, threshold)


def _record(layout: Layout, watched: Watched, settings: Search) -> Record:
    return Record(layout, watched.read, len(watched.tags), len(watched.states), settings.timezone, settings.noted)


def _quiet_record(quiet: Quiet, record: Record, segments: Sequence[SegmentRow]) -> Record:
    def inside(part: SegmentRow) -> SegmentRow:
        first, stop = max(part.offset, quiet.start), min(part.grid_rows.stop, quiet.stop)
        return replace(part, start=part.start + (first - part.offset) * part.step, rows=stop - first, offset=first)

    return replace(
        record, layout=Layout([inside(segments[each]) for each in quiet.segments], record.layout.cells_per_row)
    )


def _from_the_quiet_period(quiet: Quiet, record: Record, segments: Sequence[SegmentRow], settings: Search) -> Memory:
    record = _quiet_record(quiet, record, segments)
    opening = Opening(record, range(len(record.layout)))
    _require_enough(opening, segments, settings, record.layout)
    return scan.begin_with_quiet(opening)


def _require_enough(
    quiet: Opening, segments: Sequence[SegmentRow], settings: Search, layout: Layout | None = None
) -> None:
    if quiet.open_rows < LEAST_ROWS:
        raise _too_little_quiet(quiet.open_rows, segments, settings, layout)


def _too_little_quiet(
    rows: int, segments: Sequence[SegmentRow], settings: Search, layout: Layout | None = None
) -> Refusal:
    cells, zone = layout.cells_per_row if layout else 1, settings.timezone
    start, end = (
        moment(local(time, zone)) for time in (segments[0].start_us, max(p.stop_us - p.interval_us for p in segments))
    )
    return Refusal(
        f"the setting `quiet_period` holds {rows * cells:,} measured rows outside any notes, and a baseline for this "
        f"record needs {LEAST_ROWS * cells:,}. Choose a longer period between {start} and {end}, in {zone} time."
    )
