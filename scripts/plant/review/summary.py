"""Each tag's figures, and each state's hours, by shift, day and month. They come from the readings, not the grid."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.parquet import Parts
from scripts.formats.prefetch import ahead
from scripts.plant.model.arrays import Floats, Ints, microseconds
from scripts.plant.model.by_tag import ByTag, SeriesStretch
from scripts.plant.model.contract import LOST_MESSAGE, Contract, Session
from scripts.plant.model.formula import Formula, calculations, running_condition
from scripts.plant.model.local_time import as_us, local
from scripts.plant.model.summaries import Outage, Review
from scripts.plant.model.timeline import Period, Span, Timeline
from scripts.plant.review.aggregates import Aggregates, Slices
from scripts.plant.review.calendar_rows import Bins, Calendar, CalendarPeriod
from scripts.plant.review.figures import ReviewTables
from scripts.plant.review.running import RUNS, STOPPED, Running
from scripts.plant.review.signals import Alive, Interpolation, Signal, calculated
from scripts.plant.tables.quarantine import CONFLICT
from scripts.units import HOUR, MILLISECOND, MINUTE, SECOND
from scripts.workflow import journal
from scripts.workflow.auto import Auto

MAX_ROWS = 30_000_000
NOT_THE_SENSORS = [CONFLICT, "another plant"]  # reasons for quarantine. In a conflict the rival was kept.


@dataclass(frozen=True)
class ReviewSettings:
    timezone: str
    period: Period | None
    shifts: dict[str, str]
    running_when: str | None
    fill_continuous: str
    max_gap_minutes: float | Auto | None


class Lines:
    """The tags' lines in one stretch. Those that a formula needs are drawn once."""

    def __init__(
        self, stretch: SeriesStretch, plant: Contract, drawing: Interpolation, formulas: Mapping[int, Formula]
    ) -> None:
        self._stretch, self._tags, self._drawing, self._formulas = stretch, plant.tags, drawing, formulas
        self._needed: dict[int, Signal] = {}

    def __getitem__(self, index: int) -> Signal:
        if index in self._needed:
            return self._needed[index]
        if index in self._formulas:
            return self.worked_out(self._formulas[index], index)
        return self._drawing.signal(self._tags[index], self._stretch[index])

    def worked_out(self, formula: Formula, index: int | None = None) -> Signal:
        self._needed |= {each: self[each] for each in formula.inputs}
        inputs = [(self._tags[each], self._needed[each]) for each in formula.inputs]
        return calculated(formula, inputs, None if index is None else self._tags[index])


@dataclass(frozen=True)
class ReviewInput:
    readings: ByTag
    plant: Contract
    drawing: Interpolation

    def lines(self, span: Span, wanted: Sequence[int]) -> Iterator[tuple[Span, Lines]]:
        """In each stretch of the span, those of these tags."""
        formulas, is_read = calculations(self.plant.tags), np.isin(range(len(self.plant.tags)), wanted)
        for index, formula in reversed(formulas.items()):
            is_read[formula.inputs] |= is_read[index]
            is_read[index] = False
        for stretch in ahead(self.readings.stretches(span, is_read)):
            yield stretch.span, Lines(stretch, self.plant, self.drawing, formulas)


def bad_times(quarantine: Parts) -> dict[str, Ints]:
    """By tag, in order."""
    found: dict[str, list[Ints]] = {}
    for part in quarantine.each(["tag", "sample_time", "reason"]):
        for (tag,), own in part.drop_nulls().filter(~pl.col("reason").is_in(NOT_THE_SENSORS)).group_by("tag"):
            found.setdefault(tag, []).append(microseconds(own["sample_time"]))
    return {tag: np.unique(np.concatenate(times)) for tag, times in found.items()}


def drawing_of(plant: Contract, timeline: Timeline, quarantine: Parts, settings: ReviewSettings) -> Interpolation:
    sessions: dict[str, list[Session]] = {tag.reported_by: [] for tag in plant.tags if tag.reported_by}
    for session in plant.sessions:
        sessions.setdefault(session.scope, []).append(session)
    # A Sparkplug node may be known to live on after the record's last reading.
    seen_to_end = [session.end_ms * MILLISECOND for session in plant.sessions if session.ended_by != LOST_MESSAGE]
    max_gap = plant.suited.max_gap(settings.max_gap_minutes)
    return Interpolation(
        holds_all=settings.fill_continuous == "hold",
        longest_bridge_us=math.inf if max_gap is None else max_gap * MINUTE,
        end_us=max([*(segment.stop_us for segment in timeline.segments), *seen_to_end]),
        alive={scope: Alive.of(own) for scope, own in sessions.items()},
        bad_times=bad_times(quarantine),
    )


def recorded(campaign: Span, timeline: Timeline, readings: ByTag, calendar: Calendar) -> Span:
    """From its first reading to its end, which reaches into no day after that of its last reading."""
    own = [segment for segment in timeline.segments if campaign.start_us <= segment.start_us < campaign.end_us]
    # The grid's instants may be up to half an interval from the readings, and so on another day.
    near = Span(campaign.start_us - own[0].interval_us, campaign.end_us)
    first_us, last_us = readings.first_and_last(near) or (campaign.start_us, campaign.start_us)
    start_us = min(first_us, campaign.start_us + own[0].interval_us)
    last_us = max(last_us, *(as_us(segment.end) for segment in own))
    return Span(start_us, min(campaign.end_us, calendar.end_of_day(last_us)))


def rows_and_spans(
    timeline: Timeline, record: ReviewInput, settings: ReviewSettings
) -> tuple[list[CalendarPeriod], list[Span]]:
    """The periods that have rows, and the time that is reviewed as a whole."""
    calendar = Calendar(settings.timezone, settings.shifts)
    if settings.period:
        rows = calendar.rows_within(timeline.reviewed[0])
        return [row._replace(start_us=row.span.start_us) for row in rows], timeline.reviewed
    *earlier, last = timeline.reviewed
    campaigns = [*earlier, last._replace(end_us=record.drawing.end_us)]
    spans = [recorded(campaign, timeline, record.readings, calendar) for campaign in campaigns]
    rows = [row for span in spans for row in calendar.rows_within(span)]
    return sorted(rows, key=lambda row: ["shift", "day", "month"].index(row.period)), spans


def time_by_bin(bins: Bins, running: Running) -> tuple[Floats, Floats]:
    """That in which the plant is known to run, and that in which it is not known to be stopped."""
    slices = Slices.of(bins.whole, bins, running)
    runs, looked = (
        np.bincount(slices.bin, np.diff(slices.cuts) * chosen)
        for chosen in (slices.status == RUNS, slices.status != STOPPED)
    )
    return runs.astype(np.float64), looked.astype(np.float64)


def aggregate(record: ReviewInput, bins: Bins, running: Running) -> Aggregates:
    tags, aggregates = record.plant.tags, Aggregates(len(record.plant.tags), bins, running)
    for span, lines in journal.tracked(record.lines(bins.whole, range(len(tags))), len(record.readings)):
        slices = Slices.of(span, bins, running)
        for index, tag in enumerate(tags):
            aggregates.add(index, tag, lines[index], slices)
    for index, tag in enumerate(tags):
        if tag.name in record.drawing.bad_times:
            aggregates.add_bad(index, record.drawing.bad_times[tag.name])
    return aggregates


def plant_availability(overall: pl.DataFrame, plant: Contract) -> float | None:
    """The best of the tags that keep up with the grid. A daily result would hide an outage of hours."""
    interval_us = plant.regimes[plant.newest_regime].interval_seconds * SECOND
    keeps_up = [tag.interval_us < 2 * interval_us and not (tag.reported_by or tag.formula) for tag in plant.tags]
    best = pl.max("availability_pct")
    found: float | None = overall.filter(keeps_up).select(best).item() or overall.select(best).item()
    return found


def review_of(
    timeline: Timeline,
    reviewed: Sequence[Span],
    overall: pl.DataFrame,
    running_us: float | None,
    plant: Contract,
    settings: ReviewSettings,
) -> Review:
    zone, longest = settings.timezone, max(timeline.outages, key=lambda span: span.length_us, default=None)
    return Review(
        timezone=zone,
        start=local(reviewed[0].start_us, zone),
        end=local(reviewed[-1].end_us, zone),
        is_period_set=settings.period is not None,
        hours=sum(span.length_us for span in reviewed) / HOUR,
        running_when=settings.running_when,
        running_hours=None if running_us is None else running_us / HOUR,
        availability_pct=plant_availability(overall, plant),
        outages=len(timeline.outages),
        longest_outage=Outage(local(longest.start_us, zone), longest.length_us / MINUTE) if longest else None,
        has_older_clock=any(regime.clock != plant.clock for regime in plant.regimes),
        tags_with_older_unit=plant.tags_with_older_unit,
    )


@dataclass(frozen=True)
class ReviewResults:
    summary: pl.DataFrame
    states: pl.DataFrame
    overall: pl.DataFrame  # a row for each tag
    review: Review


def summed(
    readings: ByTag, quarantine: Parts, timeline: Timeline, plant: Contract, settings: ReviewSettings
) -> ReviewResults:
    record = ReviewInput(readings, plant, drawing_of(plant, timeline, quarantine, settings))
    rows, reviewed = rows_and_spans(timeline, record, settings)
    if len(rows) * len(plant.tags) > MAX_ROWS:
        raise Refusal(
            f"summary.csv would have {len(rows) * len(plant.tags):,} rows, and the limit is {MAX_ROWS:,}. "
            "Set a shorter `period`, such as a month."
        )
    bins, running = Bins([*reviewed, *(row.span for row in rows)]), Running.always()
    if condition := running_condition(settings.running_when, plant.tags):
        running = Running.of(
            (span, lines.worked_out(condition)) for span, lines in record.lines(bins.whole, condition.inputs)
        )
    runs_us, looked_us = time_by_bin(bins, running)
    measured = ReviewTables(plant.tags, aggregate(record, bins, running), bins, looked_us)
    overall = measured.overall(reviewed)
    running_us = float(bins.gathered(runs_us, reviewed).sum()) if condition else None
    return ReviewResults(
        measured.summary(rows, settings.timezone),
        measured.states(rows, settings.timezone),
        overall,
        review_of(timeline, reviewed, overall, running_us, plant, settings),
    )
