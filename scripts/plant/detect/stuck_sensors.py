"""Stuck sensors as disturbances. Their cells are no measurements, so the model never sees them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from scripts.plant.detect.movers import Mover
from scripts.plant.detect.signatures import of_stuck_sensors
from scripts.plant.detect.upsets import Upset, confidence_of
from scripts.plant.detect.watched import StuckCells
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.timeline import Span

TOGETHER_ROWS = 3


def stuck_upsets(
    stuck: Sequence[StuckCells], segments: Sequence[SegmentRow], tags: int, others: Sequence[Upset]
) -> Iterator[Upset]:
    """One for each time, in each segment, that one or more sensors stuck. `stuck` is in order.

    A tag may have been put where it stands, as a valve in manual is, if it steps from one standstill to the next
    or stands during one of the `others`.
    """
    offsets, groups = [part.offset for part in segments], dict[int, list[list[StuckCells]]]()
    for cells in stuck:
        first, last = np.searchsorted(offsets, [cells.start, cells.stop - 1], "right") - 1
        for place in range(first, last + 1):
            rows, own = segments[place].grid_rows, groups.setdefault(place, [])
            inside = cells._replace(start=max(cells.start, rows.start), stop=min(cells.stop, rows.stop))
            if not own or inside.start - own[-1][0].start > TOGETHER_ROWS:
                own.append([])
            own[-1].append(inside)
    busy = np.array([upset.span for upset in others]).reshape(-1, 2)
    edges = Counter((cells.tag, row) for cells in stuck for row in (cells.start, cells.stop))
    for place, group in ((place, group) for place, own in groups.items() for group in own):
        upset, cells = _upset(group, segments[place], tags), group[0]
        is_stepping = max(edges[cells.tag, cells.start], edges[cells.tag, cells.stop]) > 1
        is_busy = ((busy[:, 0] <= upset.span.end_us) & (upset.span.start_us <= busy[:, 1])).any()
        yield replace(upset, has_a_witness=not (is_stepping or is_busy))


def _upset(group: Sequence[StuckCells], part: SegmentRow, tags: int) -> Upset:
    def time_us(row: int) -> int:
        return part.start_us + (min(row, part.grid_rows.stop - 1) - part.offset) * part.interval_us

    strongest_first, stop = sorted(group, key=lambda cells: -cells.strength), max(cells.stop for cells in group)
    return Upset(
        segment=part.segment,
        span=Span(time_us(group[0].start), time_us(stop)),
        ended_by="recovery"
        if stop < part.grid_rows.stop and all(cells.has_ended for cells in group)
        else "end of data",
        peak_score=strongest_first[0].strength,
        confidence=confidence_of(strongest_first[0].strength),
        movers=tuple(
            Mover(cells.tag, "stuck", time_us(cells.start), cells.value, cells.strength) for cells in strongest_first
        ),
        signature=of_stuck_sensors((cells.tag for cells in group), tags),
    )
