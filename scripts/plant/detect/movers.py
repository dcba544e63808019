"""What one tag did in an episode. Every figure is taken from its own cells, so that what is said of it is so."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from scripts.plant.detect.excerpt import AFTER_ROWS, Excerpt, Trace
from scripts.plant.detect.excursions import HOLD, Against, Excursion
from scripts.plant.detect.model import Scales
from scripts.plant.detect.numerics import sums_around
from scripts.plant.detect.record import LAGS
from scripts.plant.model.arrays import Floats, Ints

Change = Literal["shifted", "swung", "deviated", "stuck"]
Relation = Literal["broken", "kept", "none"]
Ending = Literal["recovery", "becoming usual", "next episode", "end of data"]

LEVEL_ROWS, LAST_ROWS = 24, 3  # that show a level, and among which the value before lies
ONE_SIDED = 2.5  # it went so many times further one way than the other
PLATEAU = 0.7  # its median miss, as a share of nearly its largest
NEAR = 0.15  # of its move. So near to where it was, it is back.
TINY = 0.02  # of a tag's extent. So small a move ranks last, however clear it is.
ROUNDING = 1e-6  # of a value less its tag's centre, which the model holds in single precision
DRIFT_ROWS = 6
JUMP = 6  # times its usual step
MOSTLY = 0.9
DRIFT_SDS, QUIET_SDS, LOUD_SDS = 0.7, 2, 4
COURSE_POINTS = 100
CUT_SHORT: tuple[Ending, float] = "next episode", math.nan


@dataclass(frozen=True)
class Mover:
    """The figures are in the tag's unit. NaN is one that is not known."""

    index: int
    change: Change
    onset_us: int
    seen: float
    strength: float  # its highest score
    before: float = math.nan
    expected: float = math.nan
    since_us: int = 0  # a gradual move may have begun this early, unseen
    stop: int = 0  # the row at which it was back
    lowest: float = math.nan
    highest: float = math.nan
    spread: float = 0  # its standard deviation
    quiet_sd: float = math.nan
    relation: Relation = "none"
    has_moved: bool = True  # by its own past, and not only against other tags, of which any may be the one that is off
    is_abrupt: bool = False  # it made most of its move from one cell to the next
    has_stopped: bool = False  # it is where it idles
    is_bystander: bool = False  # it is off only against a tag that itself moved
    is_tiny: bool = False  # beside all the values that the tag has had
    ending: Ending = "recovery"
    stays_at: float = math.nan  # a new level, for a day after the episode or until the data end
    course: tuple[tuple[int, float], ...] = ()  # times, and what was expected at each

    @property
    def size(self) -> float:
        sizes = {"shifted": self.seen - self.before, "deviated": self.seen - self.expected, "swung": self.spread}
        return sizes.get(self.change, math.nan)


class Evidence(NamedTuple):
    by_relation: bool  # it is told against what its relatives expect, and not against its profile
    stands_out_alone: bool
    is_cut_short: bool  # by the next episode


class Before(NamedTuple):
    """A tag just before it moved. NaN if it was not measured."""

    level: float
    miss: float  # against what was expected
    noise: float
    step: float  # its mean one

    @classmethod
    def of(cls, earlier: Trace) -> "Before":
        """The median of many rows evens out noise, and the last few keep it true of a tag that was on its way."""
        if not len(earlier.rows):
            return cls(math.nan, math.nan, 0, 0)
        last = earlier.last(LAST_ROWS)
        level = np.clip(_median(earlier.seen), last.seen.min(), last.seen.max())
        miss = np.clip(_median(earlier.misses), last.misses.min(), last.misses.max())
        return cls(
            float(level),
            float(miss),
            float(earlier.misses.std()),
            float(abs(np.diff(earlier.seen)).sum() / len(earlier.seen)),
        )

    def distance(self, later: Trace) -> float:
        """How far it still is from being back. It is back at its old value, at its old miss, or as expected."""
        level, miss = _median(later.seen), _median(later.misses)
        if abs(miss) <= QUIET_SDS * later.misses.std():
            return 0
        return abs(miss) if math.isnan(self.level) else min(abs(level - self.level), abs(miss - self.miss))


def movers_of(excursions: Sequence[Excursion], excerpt: Excerpt, cut: int | None, extents: Floats) -> list[Mover]:
    """Of one excursion for each tag. The next episode begins at the row `cut`. `extents` are of all values so far."""
    alone = {each.tag for each in excursions if _stands_out_alone(each, excerpt)}

    def mover(each: Excursion) -> Mover | None:
        # What relatives expect of a tag says little where both it and one of them moved by themselves.
        is_shared = each.tag in alone and not alone.isdisjoint(excerpt.model.relatives(each.tag))
        by_relation = each.peak(Against.RELATION) > HOLD and each.peak(Against.LEVEL) <= 1 and not is_shared
        return _mover(each, excerpt, Evidence(by_relation, each.tag in alone, each.stop == cut), extents[each.tag])

    return [found for each in excursions if (found := mover(each))]


def _mover(excursion: Excursion, excerpt: Excerpt, evidence: Evidence, extent: float) -> Mover | None:
    """None where its cells show nothing to tell."""
    tag, scales, by_relation = excursion.tag, excerpt.model.scales, evidence.by_relation
    trace = excerpt.trace(tag, by_relation)
    first, stop = np.searchsorted(trace.rows, [excursion.start, excursion.stop]).tolist()
    if first == stop:
        return None
    # It is measured once from where its score rose, to find its onset, and then from there.
    before, during = _parted(trace, first, stop, excursion, scales, by_relation)
    change, cell = _shape(during, before)
    moves = trace.cells(first, stop).misses - before.miss if change == "shifted" else during.misses
    since, onset = _onset(moves, change, moves[cell], before.noise)
    since_us, first = int(_times(during, excerpt)[since]), first + onset
    before, during = _parted(trace, first, stop, excursion, scales, by_relation)
    change, cell = _shape(during, before)

    seen, steps = float(during.seen[cell]), np.diff(trace.seen[max(first - 1, 0) : stop])
    if change == "shifted":
        is_abrupt = abs(steps).max(initial=0) > max(PLATEAU * abs(seen - before.level), JUMP * before.step)
    else:  # it jumped away from what was expected, and then wandered as usual
        jump = steps[:1].sum() * np.sign(miss := during.misses[cell])
        is_abrupt = change == "deviated" and jump > max(PLATEAU * abs(miss), JUMP * before.step)
    has_moved = bool(is_abrupt) or evidence.stands_out_alone
    if by_relation and not has_moved:
        change = "deviated"
    expected, time_us = float(during.expected[cell]), _times(during, excerpt)
    move = np.ptp(during.seen) if change == "swung" else abs(seen - (before.level if change == "shifted" else expected))
    is_tiny = bool(move < TINY * extent)
    if move <= ROUNDING * (abs(seen - scales.centre[tag]) + scales.range[tag]) or (is_tiny and move < before.noise):
        return None
    ending, stays_at = CUT_SHORT if evidence.is_cut_short else _ending(excursion, excerpt, before, during, by_relation)
    points = np.unique(np.linspace(0, len(during.rows) - 1, COURSE_POINTS).astype(int))
    return Mover(
        index=tag,
        change=change,
        onset_us=int(time_us[0]),
        seen=seen,
        strength=excursion.peak(),
        since_us=since_us,
        before=before.level,
        stop=_stop(during, excursion.stop),
        expected=expected,
        lowest=float(during.seen.min()),
        highest=float(during.seen.max()),
        spread=float(during.seen.std()),
        quiet_sd=float(excerpt.model.noise.level[tag]),
        relation="broken"
        if excursion.peak(Against.RELATION) > HOLD
        else "kept"
        if _is_explained(excursion, excerpt)
        else "none",
        has_moved=has_moved,
        is_abrupt=bool(is_abrupt),
        has_stopped=bool(change != "swung" and seen < expected and (seen == 0 or seen <= scales.idle_level[tag])),
        is_tiny=is_tiny,
        ending=ending,
        stays_at=stays_at,
        course=tuple(zip(time_us[points].tolist(), during.expected[points].tolist(), strict=True)),
    )


def _parted(
    trace: Trace, first: int, stop: int, excursion: Excursion, scales: Scales, by_relation: bool
) -> tuple[Before, Trace]:
    """Before and from that cell. Where its level is not out of the ordinary, it was expected to go on as it was."""
    before, during = Before.of(trace.cells(0, first).last(LEVEL_ROWS)), trace.cells(first, stop)
    is_out = by_relation or excursion.peak(Against.LEVEL) > HOLD
    lowest, highest = (
        np.fmin(scales.lowest[excursion.tag], before.level),
        np.fmax(scales.highest[excursion.tag], before.level),
    )
    expected = during.expected + (0 if is_out else np.nan_to_num(before.miss))
    return before, during._replace(expected=expected.clip(lowest, highest))


def _shape(during: Trace, before: Before) -> tuple[Change, int]:
    """How it moved, and the cell that tells it best: one at the level that it held, or else its furthest."""
    misses, noise = during.misses, before.noise
    down, up = -misses.min(), misses.max()
    is_one_sided = misses.mean() ** 2 >= misses.var() - noise**2 or max(down, up) > ONE_SIDED * min(down, up)
    if not is_one_sided and np.ptp(during.seen) > np.ptp(during.expected):
        return "swung", int(np.argsort(during.expected, kind="stable")[len(misses) // 2])
    outward = misses * (np.sign(misses.mean()) or 1)
    order = np.argsort(outward, kind="stable")
    far_out = order[outward[order] >= np.quantile(outward, MOSTLY) / 2 - noise]
    is_level = outward[typical := far_out[len(far_out) // 2]] >= PLATEAU * (outward.max() - LOUD_SDS * noise)
    cell = int(typical if is_level else order[-1])
    has_moved = (during.seen[cell] - before.level) * np.sign(misses[cell]) > abs(misses[cell]) / 2
    return "shifted" if has_moved else "deviated", cell


def _onset(misses: Floats, change: Change, size: float, noise: float) -> tuple[int, int]:
    """The cell from which the misses add up on their way to half their size (CUSUM), and the first that shows it.

    For a clear step, both are its own.
    """
    outward = abs(misses) - QUIET_SDS * noise if change == "swung" else misses * np.sign(size)
    reach = outward.max() if change == "swung" else min(abs(size), outward.max())
    half_way = int((outward >= reach / 2).argmax())
    run_up, step = outward[:half_way][::-1], outward[half_way]
    if (run_up[:1] < max(QUIET_SDS * noise, step / LOUD_SDS)).all() and step > LOUD_SDS * noise:
        return half_way, half_way
    unseen, seen = (int(np.r_[0, (run_up - sds * noise).cumsum()].argmax()) for sds in (DRIFT_SDS, QUIET_SDS))
    return half_way - unseen, half_way - seen


def _stop(during: Trace, stop: int) -> int:
    """Its score stays high for the few rows that are predicted from those of the upset."""
    is_out = abs(during.misses) >= NEAR * abs(during.misses).max()
    return max(int(during.rows[is_out][-1]) + 1, stop - LAGS) if stop - 1 <= during.rows[-1] else stop


def _ending(
    excursion: Excursion, excerpt: Excerpt, before: Before, during: Trace, by_relation: bool
) -> tuple[Ending, float]:
    """And the level at which it stays, if that is a new one."""
    stop, layout, reach = excursion.stop, excerpt.record.layout, float(abs(during.misses).max())

    def cells(start: int, rows: int) -> Trace:
        return excerpt.near(stop - 1, range(start, start + rows), excursion.tag, by_relation)

    def near(settled: Trace) -> float:
        return max(NEAR * reach, LOUD_SDS * min(before.noise, float(settled.misses.std())))

    if len((after := cells(stop, AFTER_ROWS)).rows) and before.distance(after) <= near(after):
        return "recovery", math.nan
    day = cells(stop, max(layout.day_rows, AFTER_ROWS))
    if not len(day.rows):
        last, is_the_end = cells(stop - LEVEL_ROWS, LEVEL_ROWS), stop + AFTER_ROWS >= len(layout)
        has_lasted = is_the_end and len(last.rows) and stop - during.rows[0] >= 2 * LEVEL_ROWS
        return "end of data", _new_level(last, before, near(last)) if has_lasted else math.nan
    spells = (day.between(row, row + LEVEL_ROWS) for row in range(day.rows[0], day.rows[-1] + 1, LEVEL_ROWS))
    distances = [before.distance(each) for each in spells if len(each.rows)]
    if distances[0] < reach / 2 and min(distances) <= near(day.cells(0, AFTER_ROWS)):  # on its way back, or in a hole
        return "recovery" if len(after.rows) else "end of data", math.nan
    return "becoming usual", _new_level(day, before, near(day)) if len(day.rows) >= LEVEL_ROWS else math.nan


def _new_level(trace: Trace, before: Before, near: float) -> float:
    level = _median(trace.seen)
    is_held = np.mean(abs(trace.seen - level) < abs(level - before.level) / ONE_SIDED) >= MOSTLY
    return level if is_held and abs(level - before.level) > near else math.nan


def _median(values: Floats) -> float:
    """One of the values themselves."""
    return float(np.partition(values, middle := len(values) // 2)[middle])


def _stands_out_alone(excursion: Excursion, excerpt: Excerpt) -> bool:
    """By its level, or by a jump, a drift or new noise against its own last values."""
    place, rows = np.searchsorted(excerpt.tags, excursion.tag), range(excursion.start, excursion.stop)
    misses = np.nan_to_num(
        excerpt.residuals.alone[place, excerpt.rows.places_of(rows)] / excerpt.model.noise.alone[excursion.tag]
    )
    drift, power = sums_around(misses, DRIFT_ROWS - 1, 0), sums_around(misses**2, LEVEL_ROWS - 1, 0) / LEVEL_ROWS
    is_loud = (np.fmax(abs(misses), abs(drift) / math.sqrt(DRIFT_ROWS)) > LOUD_SDS) | (power > QUIET_SDS**2)
    return bool(is_loud.any() or excursion.peak(Against.LEVEL) > HOLD)


def _is_explained(excursion: Excursion, excerpt: Excerpt) -> bool:
    """Its relatives account for most of how its level changed."""
    place, own = np.searchsorted(excerpt.tags, excursion.tag), range(excursion.start, excursion.stop)
    rows = excerpt.rows.places_of(own)
    relation, level = (each[place, rows] for each in (excerpt.residuals.relation, excerpt.residuals.level))
    return bool(np.nansum(abs(level) - abs(relation)) > np.nansum(abs(level)) / 2)


def _times(trace: Trace, excerpt: Excerpt) -> Ints:
    segment = excerpt.record.layout.segment_at(int(trace.rows[0]))
    return np.asarray(segment.start_us + (trace.grid_rows - segment.offset) * segment.interval_us)
