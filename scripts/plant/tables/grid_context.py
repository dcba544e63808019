"""Lay out the grid's rows, cut them into partitions, and say what each partition's job must know."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scripts.plant.model import partitions
from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.contract import Column, Contract, Session, sessions_within
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import FOREVER, Span
from scripts.plant.tables.causes import held_rows, sessions_by_scope
from scripts.plant.tables.cells import NeighbourCells, nearest_cells
from scripts.plant.tables.holes import NONE
from scripts.plant.tables.segmenting import find_segments, require_sane_size
from scripts.plant.tables.spine import Spine
from scripts.workflow.auto import Auto

# A slab has about this many cells or readings. A very wide one has more, since each tag costs time in each.
SLAB_CELLS, WIDE_SLAB_CELLS, WIDE_SLAB_ROWS = 2**21, 2**23, 2**13
WIDE_PARTITION_SLABS = 4
CROWDED = 1.3  # slabs halve at so much less than 2, 4, 8… readings a cell, about which no record hovers


@dataclass(frozen=True)
class Segmenting:
    max_gap_minutes: float | Auto | None
    segment_gap_minutes: float


@dataclass(frozen=True)
class Edge:
    """Each tag's nearest cells on both sides of the start of a row, within that row's segment."""

    measured: NeighbourCells  # before it
    known_row: Ints  # the last that was measured or held, and so has that same value
    spoilt_row: Ints  # of a tag that reports only its changes: the first quarantined since that was measured
    following: NeighbourCells  # the next known, where the cell before the edge is not


@dataclass(frozen=True)
class GridContext:
    """Nothing in it tells how far the record goes on, so that a new day leaves it as it is."""

    first_row: int
    stop_row: int
    slab_rows: int
    segments: list[SegmentRow]
    regimes: int
    max_gap_minutes: float | None
    tags: list[Column]
    sessions: list[Session]
    ever_measured: Mask
    preceding: NeighbourCells
    known_row: Ints
    spoilt_row: Ints
    following: NeighbourCells
    span: Span  # of the readings in its cells


class GridLayout:
    def __init__(self, plant: Contract, tidy: TidyRecord, settings: Segmenting) -> None:
        self._plant, self._tidy, self._counts = plant, tidy, tidy.readings.counts
        self._max_gap_minutes = plant.suited.max_gap(settings.max_gap_minutes)
        self._segments = find_segments(tidy, plant, self._max_gap_minutes, settings.segment_gap_minutes)
        self.spine, self.readings = Spine(self._segments, len(plant.regimes)), int(self._counts.sum())
        require_sane_size(len(self.spine), self.readings, plant, unbroken=self._max_gap_minutes is None)
        crowding = max(CROWDED * self.readings / (len(self.spine) * len(plant.tags)), 1)
        self._per_row = len(plant.tags) * 2 ** int(math.log2(crowding))
        rows = max(SLAB_CELLS // self._per_row, min(WIDE_SLAB_CELLS // self._per_row, WIDE_SLAB_ROWS), 1)
        self._slab_rows = 2 ** int(math.log2(rows))
        self._sessions, self._edges = sessions_by_scope(plant.sessions), dict[int, Edge]()

    def partitions(self) -> list[range]:
        """Of rows. Each has whole slabs, and as many as the tags and their rates allow, however long the record is."""
        slabs = partitions.PARTITION_READINGS // (self._per_row * self._slab_rows)
        is_wide = self._per_row * self._slab_rows > SLAB_CELLS
        size = self._slab_rows * max(slabs, WIDE_PARTITION_SLABS if is_wide else 1)
        return [range(first, min(first + size, len(self.spine))) for first in range(0, len(self.spine), size)]

    def context(self, rows: range) -> GridContext:
        opening, closing, span = self._edge(rows.start), self._edge(rows.stop), self.spine.reach(rows)
        # A hole at a segment's end is filled only if it is short, so the segment must seem to go on for longer.
        last_us = int(self.spine.at(np.array([rows.stop - 1])).interval_us[0])
        longest_edge = max(max(tag.traits.edge_samples, tag.traits.edge_us // last_us) for tag in self._plant.tags)
        horizon = max(rows.stop + longest_edge + 2, int(closing.following.rows.max()) + 1)
        offset = pl.col("offset")
        segments = self._segments.filter(offset <= rows.stop, offset + pl.col("rows") > rows.start)
        on_change = np.array([bool(tag.reported_by) for tag in self._plant.tags])
        since = self.spine.reach(
            range(
                int(opening.measured.rows.min(initial=rows.start, where=on_change & opening.measured.exist)), rows.stop
            )
        )
        until_us = self.spine.reach(range(rows.start, max(rows.stop, int(closing.following.rows.max()) + 1))).end_us
        return GridContext(
            first_row=rows.start,
            stop_row=rows.stop,
            slab_rows=self._slab_rows,
            segments=[
                replace(
                    each, end=each.start, rows=min(each.rows, horizon - each.offset) if each.offset < rows.stop else 1
                )
                for each in each_segment(segments)
            ],
            regimes=len(self._plant.regimes),
            max_gap_minutes=self._max_gap_minutes,
            tags=[tag.until(until_us) for tag in self._plant.tags],
            sessions=sessions_within(self._plant.sessions, since),
            ever_measured=self._counts > 0,
            preceding=opening.measured,
            known_row=opening.known_row,
            spoilt_row=opening.spoilt_row,
            following=closing.following,
            span=span,
        )

    def _edge(self, row: int) -> Edge:
        if row not in self._edges:
            self._edges[row] = self._edge_at(row)
        return self._edges[row]

    def _edge_at(self, row: int) -> Edge:
        tags, spine, readings = self._plant.tags, self.spine, self._tidy.readings
        every, nothing = np.ones(len(tags), bool), NeighbourCells.none(len(tags))
        if row == len(spine) or (segment := spine.segment_of(row)).offset == row:
            return Edge(nothing, nothing.rows, nothing.rows, nothing)
        measured = nearest_cells(readings, spine, range(segment.offset, row), tags, every, backwards=True)
        rest = range(row, segment.offset + segment.rows)
        following = nearest_cells(readings, spine, rest, tags, measured.rows < row - 1)
        is_held = np.array([tag.reported_by in self._sessions for tag in tags]) & measured.exist
        may_spoil = np.array([bool(tag.reported_by) for tag in tags]) & measured.exist
        since_us = np.where(may_spoil, segment.cell_start_us(measured.rows + 1), FOREVER)
        spoilt = spine.within(self._tidy.quarantined, segment).nearest(since_us, spine.reach(rest).end_us, 1)
        spoilt_row = np.where(spoilt.counts > 0, segment.row_at(spoilt.first_times()), NONE)
        known_row = measured.rows.copy()
        for index in np.flatnonzero(is_held).tolist():
            unheard = range(measured.rows[index] + 1, following.rows[index] if following.exist[index] else rest.stop)
            own = self._sessions[tags[index].reported_by or ""]
            held = held_rows(
                unheard if known_row[index] < row - 1 else range(0), row, segment, spoilt_row[[index]], own
            )
            known_row[index] = held[held < row].max(initial=known_row[index])
            if len(later := held[held >= row]):
                following.rows[index], following.values[index] = later[0], measured.values[index]
        return Edge(
            measured, known_row, np.where(spoilt_row < row, spoilt_row, NONE), following.only(known_row < row - 1)
        )
