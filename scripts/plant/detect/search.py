"""Search a plant's whole record: each regime with the models that suit it, one segment after another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scripts.errors import Refusal
from scripts.plant.detect.base import Detection, Segment
from scripts.plant.detect.choice import Choice, choose
from scripts.plant.detect.detectors import combined, detect
from scripts.plant.detect.fitting import Fitter
from scripts.plant.detect.options import Search
from scripts.plant.detect.quiet_model import MIN_ROWS
from scripts.plant.detect.seasonal import judge
from scripts.plant.detect.stuck_sensors import with_stuck
from scripts.plant.detect.upsets import Upset, upsets_in
from scripts.plant.detect.watched import Watched
from scripts.plant.detect.weeks import Baseline, Weeks
from scripts.plant.model.arrays import Floats
from scripts.plant.model.contract import Contract, Regime
from scripts.plant.model.local_time import as_us
from scripts.plant.model.segments import SegmentRow
from scripts.plant.model.timeline import Period, Span
from scripts.reporting.prose import moment

OPENING_ROWS = 20_000


@dataclass(frozen=True)
class Reference:
    """The period that the user knows to be quiet."""

    values: Floats
    regime: Regime

    def under(self, regime: Regime) -> Floats | None:
        """It means nothing under another sample interval or other units."""
        alike = self.regime.interval_seconds == regime.interval_seconds and not self.regime.changed_units(regime)
        return self.values if alike else None


@dataclass(frozen=True)
class Found:
    """In one segment."""

    segment: SegmentRow
    choice: Choice
    detection: Detection | None
    upsets: list[Upset]


@dataclass(frozen=True)
class Models:
    """One regime's."""

    choice: Choice
    baseline: Baseline
    reference: Floats | None
    weeks: Weeks | None  # if the habit model watches any tag


def reference_in(
    period: Period, notes: Baseline, watched: Watched, segments: Sequence[SegmentRow], plant: Contract
) -> Reference:
    inside = [(part, part.rows_between(*period)) for part in segments]
    inside = [(part, rows) for part, rows in inside if rows.stop > rows.start]
    values = np.vstack([np.empty((0, len(watched.tags))), *(watched.cells(rows)[:] for _, rows in inside)])
    time_us = np.concatenate([[], *(part.times_of(rows) for part, rows in inside)]).astype(np.int64)
    values[notes.is_noted(time_us)] = np.nan
    if (found := (~np.isnan(values)).any(axis=1).sum()) < MIN_ROWS:
        start, end = segments[0].start, max(part.start + (part.rows - 1) * part.step for part in segments)
        raise Refusal(
            f"the setting `quiet_period` holds {found} measured rows outside any notes, "
            f"and a reference needs {MIN_ROWS}. "
            f"Choose a longer period between {moment(start)} and {moment(end)}, in UTC on the plant clock."
        )
    return Reference(values, plant.regimes[inside[0][0].regime])


def first_rows_of(watched: Watched, segments: Sequence[SegmentRow]) -> Floats:
    parts, room = [], OPENING_ROWS
    for segment in segments:
        if room > 0:
            parts.append(watched.cells(segment.grid_rows)[:room])
            room -= segment.rows
    return np.vstack(parts)


def models_for(
    watched: Watched, segments: Sequence[SegmentRow], reference: Floats | None, settings: Search, fitter: Fitter
) -> Models:
    quiet = Span(*map(as_us, settings.quiet_period)) if settings.quiet_period and reference is not None else None
    baseline = Baseline(quiet, settings.noted)
    if settings.detector != "auto":
        return Models(Choice(np.zeros(len(watched.tags), bool), "the settings name it"), baseline, reference, None)
    weeks = Weeks(watched.with_states, segments, baseline, settings.timezone)

    def first_rows() -> Floats:
        return reference if reference is not None else first_rows_of(watched, segments)

    choice = choose(weeks.opening(), len(watched.tags), first_rows, fitter)
    if reference is not None:  # the user has said what is usual
        choice = replace(choice, doubtful=frozenset())
    return Models(choice, baseline, reference, weeks if choice.by_habit.any() else None)


def models_by_regime(
    watched: Watched, segments: Sequence[SegmentRow], plant: Contract, settings: Search, fitter: Fitter
) -> dict[int, Models]:
    reference = settings.quiet_period and reference_in(
        settings.quiet_period, Baseline(None, settings.noted), watched, segments, plant
    )
    by_regime = {}
    for regime in dict.fromkeys(part.regime for part in segments):
        own = [part for part in segments if part.regime == regime]
        quiet = reference.under(plant.regimes[regime]) if reference else None
        by_regime[regime] = models_for(watched, own, quiet, settings, fitter)
    return by_regime


def steady_part(watched: Watched, part: SegmentRow, models: Models) -> Segment:
    """A segment without the tags that the habit model watches."""
    analyser = np.array([tag.analyser for tag in watched.tags])
    cells = watched.cells(part.grid_rows, models.choice.by_habit)
    noted = models.baseline.is_noted(part.times_of(part.grid_rows)) if models.baseline.noted else None
    return Segment(cells, analyser, part.start_us, part.interval_us, models.reference, noted)


def search(
    watched: Watched, segments: Sequence[SegmentRow], plant: Contract, settings: Search, fitter: Fitter
) -> Iterator[Found]:
    by_regime = models_by_regime(watched, segments, plant, settings, fitter)
    habits = {
        regime: judge(models.weeks, models.choice.by_habit, settings.strictness.bar, fitter)
        for regime, models in by_regime.items()
        if models.weeks
    }
    for part in segments:
        models = by_regime[part.regime]
        segment = steady_part(watched, part, models)
        steady = None if models.choice.by_habit.all() else detect(segment, settings, plant.suited, fitter)
        detection = combined(steady, habits[part.regime].detection(part) if models.weeks else None, overlapping=True)
        detection = with_stuck(detection, watched.stuck, part)
        upsets = list(upsets_in(detection, segment, part, watched.cells(part.grid_rows))) if detection else []
        yield Found(part, models.choice, detection, [doubted(upset, models.choice) for upset in upsets])


def doubted(upset: Upset, choice: Choice) -> Upset:
    """It may be part of a cycle, unless a tag that has none moved too, or one stuck."""
    is_doubtful = all(mover.index in choice.doubtful and mover.change != "stuck" for mover in upset.movers)
    return replace(upset, confidence="low") if is_doubtful else upset
