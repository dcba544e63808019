"""From the aggregates to the review's tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model import arithmetic
from scripts.plant.model.arrays import Floats
from scripts.plant.model.by_tag import bounds_of
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.local_time import local
from scripts.plant.model.measures import integral_of
from scripts.plant.model.timeline import Span
from scripts.plant.review.aggregates import Aggregates
from scripts.plant.review.calendar_rows import Bins, CalendarPeriod
from scripts.plant.review.spread import ppk
from scripts.plant.review.tables import SUMMARY
from scripts.units import HOUR

DIGITS = 10  # significant ones, which hides the noise of summing
WHEN = pl.Schema({"period": pl.String(), "shift": pl.String(), "start": pl.String()})


@dataclass(frozen=True)
class ReviewTables:
    tags: Sequence[Column]
    aggregates: Aggregates
    bins: Bins
    looked_us: Floats  # for each bin: the time in which the plant was not known to be stopped

    def summary(self, rows: Sequence[CalendarPeriod], zone: str) -> pl.DataFrame:
        """By row, then by tag."""
        figures = self._figures([[row.span] for row in rows])
        return when(rows, zone)[np.repeat(np.arange(len(rows)), len(self.tags))].hstack(figures)

    def overall(self, reviewed: Sequence[Span]) -> pl.DataFrame:
        """A row for each tag, with its counts of readings that were bad or past a limit too."""
        names = ["readings_low", "readings_high", "bad_readings"]
        counts = {name: self.bins.gathered(getattr(self.aggregates, name), reviewed).sum(axis=1) for name in names}
        return self._figures([reviewed]).hstack(pl.DataFrame(counts).cast(pl.Int64))

    def by_shift(self, rows: Sequence[CalendarPeriod]) -> pl.DataFrame:
        """All the shifts of one name together: by name, then by tag."""
        spans: dict[str, list[Span]] = {}
        for row in rows:
            if row.shift is not None:
                spans.setdefault(row.shift, []).append(row.span)
        if not spans:
            return pl.DataFrame(schema={"shift": pl.String})
        names = pl.Series("shift", np.repeat(list(spans), len(self.tags)))
        return self._figures(list(spans.values())).insert_column(0, names)

    def states(self, rows: Sequence[CalendarPeriod], zone: str) -> pl.DataFrame:
        """Only the states that a period saw."""
        keys, spans = sorted(self.aggregates.state_us), [row.span for row in rows]
        state_us, entries = (
            self.bins.gathered(np.reshape([by_state[key] for key in keys], (-1, len(self.bins))), spans).T
            for by_state in (self.aggregates.state_us, self.aggregates.entries)
        )
        row, key = np.nonzero(state_us)
        names = [(self.tags[index].name, value_name(self.tags[index], code)) for index, code in keys]
        named = pl.DataFrame(names, {"tag": pl.String, "state": pl.String}, orient="row")
        amounts = pl.DataFrame({"hours": state_us[row, key] / HOUR, "entries": entries[row, key].astype(np.int64)})
        return rounded(when(rows, zone)[row].hstack(named[key]).hstack(amounts))

    def _figures(self, periods: Sequence[Sequence[Span]]) -> pl.DataFrame:
        figures, tags = self.figures(periods), self.tags
        texts = [(tag.name, tag.unit or None, total_unit(tag)) for tag in tags]
        named = pl.DataFrame(texts, dict.fromkeys(["tag", "unit", "total_unit"], pl.String), orient="row")
        table = named[np.tile(np.arange(len(tags)), len(periods))].with_columns(
            pl.Series(name, values.T.ravel(), nan_to_null=True) for name, values in figures.items()
        )
        in_order = table.select(name for name in SUMMARY.columns if name in table.columns)
        in_reach = pl.col("mean").clip("min", "max")  # rounding may have carried it past one
        return rounded(in_order.cast({"readings": pl.Int64})).with_columns(in_reach)

    def figures(self, periods: Sequence[Sequence[Span]]) -> dict[str, Floats]:
        """Each is tags by periods, of which each is one or more spans."""
        spans, firsts = [span for own in periods for span in own], np.cumsum([0, *map(len, periods)])[:-1]

        def over(by_bin: Floats, how: np.ufunc = np.add) -> Floats:
            return np.asarray(how.reduceat(self.bins.gathered(by_bin, spans, how), firsts, axis=-1))

        def where(applies: Sequence[bool], figure: Floats) -> Floats:
            """For the tags that it applies to, in the periods in which they were heard."""
            return np.where(np.array(applies)[:, None] & (heard_us > 0), figure, np.nan)

        tags, aggregates = self.tags, self.aggregates
        known_us, heard_us, looked_us = over(aggregates.known_us), over(aggregates.heard_us), over(self.looked_us)
        known_us = np.where(known_us > 0, known_us, np.nan)
        area, increase, north = over(aggregates.area), over(aggregates.increase), over(aggregates.area_north)
        mean, total = area / known_us, np.full_like(area, np.nan)
        for index, tag in enumerate(tags):
            if tag.kind is Kind.ANGLE:
                mean[index] = arithmetic.direction(tag, mean[index], north[index] / known_us[index])
            elif tag.adds_up:
                total[index] = increase[index]
            elif tag.kind is Kind.MEASUREMENT and (integral := integral_of(tag.unit)):
                total[index] = area[index] / integral.per_us
        has_extremes = [tag.is_quantity or tag.is_switch for tag in tags]
        bins, counts = self.bins.within(spans)
        readings = aggregates.readings[:, bins].pooled(bounds_of(counts)[firsts])
        lowest, highest = over(aggregates.lowest, np.fmin), over(aggregates.highest, np.fmax)
        sd = where([tag.is_quantity for tag in tags], readings.sd * (lowest != highest))
        low, high = np.array([(tag.low, tag.high) for tag in tags], np.float64).T[..., None]
        # With few readings, the slope to one outside the period can draw the mean beyond all those inside it.
        lowest = np.where(mean < lowest, over(aggregates.line_lowest, np.fmin), lowest)
        highest = np.where(mean > highest, over(aggregates.line_highest, np.fmax), highest)
        # A period in a bridged hole has its share too, or the days would not add up to the month.
        has_total = (known_us > 0) | (increase != 0)
        return {
            "mean": where([tag.has_mean for tag in tags], mean),
            "min": where(has_extremes, lowest),
            "max": where(has_extremes, highest),
            "total": np.where(has_total, total, np.nan),
            "availability_pct": 100 * heard_us / np.where(looked_us > 0, looked_us, np.nan),
            "hours_low": where([tag.low is not None for tag in tags], over(aggregates.low_us) / HOUR),
            "hours_high": where([tag.high is not None for tag in tags], over(aggregates.high_us) / HOUR),
            "hours": np.broadcast_to(looked_us / HOUR, area.shape),
            "sd": sd,
            "readings": readings.count,
            "ppk": ppk(readings.mean, sd, low, high),
        }


def when(rows: Sequence[CalendarPeriod], zone: str) -> pl.DataFrame:
    return pl.DataFrame(
        [(row.period, row.shift, local(row.start_us, zone).isoformat()) for row in rows], WHEN, orient="row"
    )


def total_unit(tag: Column) -> str | None:
    if tag.adds_up:
        return tag.unit or None
    return integral.unit if tag.kind is Kind.MEASUREMENT and (integral := integral_of(tag.unit)) else None


def value_name(tag: Column, code: float) -> str:
    """Of a state or a label."""
    return tag.words[int(code)] if tag.words else f"{code:.15g}"


def rounded(table: pl.DataFrame) -> pl.DataFrame:
    """The extremes stay as they came, so that one can be found among the readings."""
    return table.with_columns(pl.selectors.float().exclude("min", "max").round_sig_figs(DIGITS))
