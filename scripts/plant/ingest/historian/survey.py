"""What a table's readings show as a whole: their period, some tags' levels, and the tags that never change."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl

from scripts.formats.categories import occurrences
from scripts.plant.ingest.historian import names as known
from scripts.plant.model.coverage import UNSET_YEARS, Level, Period
from scripts.plant.model.limits import LARGEST_READING
from scripts.plant.model.quality import GOOD
from scripts.plant.model.states import stands_for_no_reading
from scripts.plant.model.wide import WideReadings, distinct_times, series_by_tag
from scripts.units import DAY

JUDGED_TAGS, LEAST_READINGS = 32, 10
LEAST_ID = 1e10
# Rows that lie a year from the rest are stray if they have few times, or are dated where an unset clock starts or ends.
YEAR_DAYS, FEW_TIMES, FEW_SHARE = 365, 3, 0.1
VALUE = pl.col("value")


class Days:
    """Each day's first and last time, and its number of times."""

    def __init__(self) -> None:
        self._parts = [pl.DataFrame(schema=dict.fromkeys(["day", "first", "last", "times"], pl.Int64))]

    def add(self, readings: pl.DataFrame, wide: WideReadings) -> None:
        time, times = pl.col("time"), distinct_times(readings, wide).to_frame()
        self._parts.append(
            times.group_by(day=time // DAY).agg(first=time.min(), last=time.max(), times=pl.len().cast(pl.Int64))
        )

    def period(self) -> Period | None:
        """Without stray rows at either end, such as those of a clock that was not yet set."""
        days = pl.concat(self._parts).group_by("day").agg(pl.min("first"), pl.max("last"), pl.sum("times")).sort("day")
        days = days.with_columns(times=pl.when(pl.col("first") == pl.col("last")).then(1).otherwise("times"))
        if days.is_empty():
            return None
        gap, total = pl.col("day").diff(), int(days["times"].sum())
        # Where days are sampled seldom, a hole may be as much longer.
        usual_gap = gap.quantile(0.5, "lower").clip(upper_bound=YEAR_DAYS / 12) if total <= 2 * len(days) else 1
        opens_a_group = gap >= YEAR_DAYS * usual_gap
        by_group = days.group_by(opens_a_group.fill_null(False).cum_sum().alias("group"), maintain_order=True)
        groups = by_group.agg(pl.min("first"), pl.max("last"), pl.sum("times"))
        first, last = (pl.col(end).cast(pl.Datetime("us")).dt.year() for end in ("first", "last"))
        is_unset = (
            first.is_in(UNSET_YEARS) & last.is_in(UNSET_YEARS) & (last - first <= 1) & (2 * pl.col("times") < total)
        )
        kept = groups.filter(~(is_unset | (pl.col("times") <= min(FEW_TIMES, FEW_SHARE * total))))
        kept = kept if len(kept) else groups
        return Period(kept["first"][0], kept["last"][-1])


class TagLevels:
    def __init__(self) -> None:
        self._tags: list[str] = []
        self._parts: list[dict[str, object]] = []

    def add(self, readings: pl.DataFrame, wide: WideReadings) -> None:
        self._tags = self._tags or sorted([*occurrences(readings["tag"]), *wide.tags])[:JUDGED_TAGS]
        good = readings.filter(pl.col("tag").is_in(self._tags), pl.col("status") == GOOD, pl.col("fault").is_null())
        for tag, own in chain(series_by_tag(good), wide.only(self._tags.__contains__).by_tag()):
            time_us, value = own.only(abs(own.value) < LARGEST_READING)
            if len(value):
                first, last, steps = time_us.argmin(), time_us.argmax(), np.diff(value)
                self._parts.append(
                    {"tag": tag, "count": len(value), "mean": value.mean(), "variance": value.var()}
                    | {"rises": bool((steps > 0).any()), "falls": bool((steps < 0).any())}
                    | {"from": time_us[first], "first": value[first], "to": time_us[last], "last": value[last]}
                )

    def by_tag(self) -> dict[str, Level]:
        if not self._parts:
            return {}
        count, mean = pl.col("count"), pl.col("mean")
        overall = (count * mean).sum() / count.sum()
        variance = (count * (pl.col("variance") + (mean - overall) ** 2)).sum() / count.sum()
        is_judged = pl.col("rises").any() & pl.col("falls").any() & (count.sum() >= LEAST_READINGS)
        first, last = pl.col("first").get(pl.col("from").arg_min()), pl.col("last").get(pl.col("to").arg_max())
        tags = (
            pl.DataFrame(self._parts)
            .group_by("tag")
            .agg(overall.alias("level"), variance.sqrt().alias("deviation"), first, last, is_judged=is_judged)
        )
        rounded = tags.filter("is_judged").select(pl.col("tag").cast(pl.String), pl.col(pl.Float64).round_sig_figs(6))
        return {tag: Level(*figures) for tag, *figures in rounded.sort("tag").iter_rows()}


class Constants:
    """The tags that have one text throughout, or one number that is as long as an id or is named like `latitude`."""

    def __init__(self) -> None:
        self._entries: dict[str, str | None] = {}  # None once it has had another
        self._is_a_label: dict[str, bool] = {}

    def add(self, readings: pl.DataFrame, wide: WideReadings) -> None:
        if (may_be_labels := wide.only(lambda tag: self._is_a_label.get(tag, True))).tags:
            readings = pl.concat([readings, may_be_labels.long()])
        if new := occurrences(readings["tag"]).keys() - self._is_a_label.keys():
            long_ones = set(
                readings.filter(VALUE.is_between(LEAST_ID, LARGEST_READING) & (VALUE % 1 == 0))["tag"].unique()
            )
            self._is_a_label |= {tag: tag in long_ones or known.is_a_fact(tag) for tag in new}
        labels = [tag for tag, is_a_label in self._is_a_label.items() if is_a_label]
        if not labels and not readings["value_text"].count():
            return
        entry = pl.coalesce(pl.col("value_text").cast(pl.String), VALUE.cast(pl.String).str.strip_suffix(".0"))
        own = readings.filter(pl.col("value_text").is_not_null() | pl.col("tag").is_in(labels))
        distinct = own.select("tag", "value", "value_text").unique().drop_nulls("tag")
        for tag, entries in distinct.group_by("tag").agg(entry.head(2)).iter_rows():
            if entries != [self._entries.setdefault(tag, entries[0])]:
                self._entries[tag] = None

    def by_tag(self, numbers: Mapping[str, int]) -> dict[str, str]:
        """`numbers` has each tag's count of them. A sensor that only ever says `I/O Timeout` is dead."""
        return {
            tag: entry
            for tag, entry in sorted(self._entries.items())
            if entry and (self._is_a_label[tag] or not (numbers.get(tag) or stands_for_no_reading(entry)))
        }
