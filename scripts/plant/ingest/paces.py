"""How often each of an export's tags is sampled.

Where a tag's parts follow one another in time, either way, each part's steps are the true ones, and are summed up as
the parts go by. Where they overlap, as in a shuffled table or in sheets that repeat each other, its times are reread.
"""

import polars as pl

from scripts.plant.model.pace import rounded_interval
from scripts.plant.model.readings import TEXT

# Of a tag's steps, the share that may come from parts that overlap before their median is in doubt.
TOLERATED_OVERLAP = 0.05
TIMES_AT_ONCE = 2**23
STEPS, MEDIAN = pl.col("steps"), pl.col("median")


class Paces:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._last = pl.DataFrame(schema={"tag": TEXT, "time": pl.Int64})
        self._instants, self._instants_before = [pl.Series("time", [], pl.Int64)], 0

    def add(self, readings: pl.DataFrame) -> None:
        """Each tag's last time is carried on, so that one with a single reading in each part still has steps."""
        own = _times(readings.lazy()).collect()
        by_tag = pl.concat([self._last, own]).group_by("tag").agg("time")
        self._last = by_tag.select("tag", pl.col("time").list.last())
        self._parts.append(_steps(by_tag))
        self._note_instants(own["time"].rle().struct.field("value").unique().alias("time"))

    def by_tag(self, readings: pl.LazyFrame) -> dict[str, float]:
        """In seconds, for each tag that has values at two different times. `readings` are all that were added."""
        parts = pl.concat(self._parts)
        tangled = _tangled(parts)
        kept = [parts.join(tangled, on="tag", how="anti")]
        for _, group in tangled.group_by(STEPS.cum_sum() // TIMES_AT_ONCE):
            own = _times(readings).filter(pl.col("tag").is_in(group["tag"].cast(pl.String).to_list()))
            kept.append(_steps(own.collect(engine="streaming").group_by("tag").agg("time")))
        middle = MEDIAN.filter(STEPS.cum_sum() * 2 >= STEPS.sum()).first()
        exact_share = pl.col("exact").filter(middle == MEDIAN).sum() / STEPS.sum()
        table = pl.concat(kept).sort("median").group_by("tag").agg(middle, exact_share)
        return {tag: rounded_interval(median, share) for tag, median, share in table.iter_rows()}

    def instants(self) -> int:
        """How many distinct times there are. Past some millions, one that recurs much later counts again."""
        return self._instants_before + pl.concat(self._instants).n_unique()

    def _note_instants(self, times: pl.Series) -> None:
        self._instants.append(times)
        if sum(map(len, self._instants)) > TIMES_AT_ONCE:
            distinct = pl.concat(self._instants).unique()
            if len(distinct) > TIMES_AT_ONCE // 2:
                self._instants_before, distinct = self._instants_before + len(distinct), distinct.clear()
            self._instants = [distinct]


def _times(readings: pl.LazyFrame) -> pl.LazyFrame:
    return readings.select(pl.col("tag").cast(TEXT), time=pl.col("event_time").dt.epoch("us")).drop_nulls()


def _steps(by_tag: pl.DataFrame) -> pl.DataFrame:
    """From each tag's list of times: its span, its number of `steps`, their `median`, and how many are just that."""
    times, lengths, each = pl.col("time").list, pl.col("lengths").list, pl.element()
    between = times.sort().list.diff(null_behavior="drop").list.filter(each > 0).list.sort()
    table = by_tag.select("tag", earliest=times.min(), latest=times.max(), lengths=between).filter(lengths.len() > 0)
    return table.select(
        *["tag", "earliest", "latest"],
        steps=lengths.len().cast(pl.Int64),
        median=lengths.get((lengths.len() - 1) // 2),
        exact=lengths.agg((each == each.get((each.len() - 1) // 2)).sum()).cast(pl.Int64),
    )


def _tangled(parts: pl.DataFrame) -> pl.DataFrame:
    """Each `tag` whose parts overlap in time, and its number of `steps`."""
    earliest, latest = pl.col("earliest"), pl.col("latest")
    covered = (latest.cum_max().shift().clip(earliest, latest) - earliest) / (latest - earliest)
    by_tag = parts.sort("earliest", "latest").group_by("tag").agg(STEPS.sum(), overlapping=(covered * STEPS).sum())
    return by_tag.filter(pl.col("overlapping") > TOLERATED_OVERLAP * STEPS).select("tag", "steps")
