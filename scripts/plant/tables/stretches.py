"""All the validation jobs' files as one record, to read by period of event time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import numpy as np
import polars as pl

from scripts.formats.parquet import PART_ROWS, Parts
from scripts.formats.records import read_json
from scripts.plant.model.arrays import Ints, Mask
from scripts.plant.model.pieces import Piece
from scripts.workflow import journal

OPEN_FILES = 64
BATCHES = dict.fromkeys(["job", "group", "oldest", "newest", "readings"], pl.Int64)


@dataclass(frozen=True)
class Stretch:
    """The valid readings of a period, by source in reading order. Each run stands for as many of them as it says."""

    readings: pl.DataFrame
    runs: pl.DataFrame  # `piece` counts through all the jobs

    @property
    def run_of_each(self) -> Ints:
        """For each reading, its row among the runs."""
        return np.repeat(np.arange(len(self.runs)), self.runs["readings"])

    def only(self, chosen: Mask) -> "Stretch":
        runs = self.runs.with_columns(readings=np.bincount(self.run_of_each[chosen], minlength=len(self.runs)))
        return Stretch(self.readings.filter(chosen), runs.filter(pl.col("readings") > 0))

    def rows(self, chosen: Mask) -> pl.DataFrame:
        """Those readings, beside the columns of their runs."""
        return self.readings.filter(chosen).hstack(self.runs[self.run_of_each[chosen]])


class Validated:
    def __init__(self, pieces: Sequence[str], valid: Sequence[str], runs: Sequence[str]) -> None:
        by_job = [read_json(path, list[Piece]) for path in pieces]
        self.pieces = [piece for own in by_job for piece in own]
        self.first_pieces = [0, *accumulate(map(len, by_job))][:-1]
        rows = [
            (job, group, batch.oldest_us, batch.newest_us, batch.readings)
            for job, own in enumerate(by_job)
            for group, batch in enumerate(batch for piece in own for batch in piece.batches)
        ]
        self._batches = pl.DataFrame(rows, BATCHES, orient="row")
        self._valid, self._runs, self._open = valid, runs, lru_cache(OPEN_FILES)(Parts)
        self.readings = int(self._batches["readings"].sum())

    def ends(self) -> list[int]:
        """Event times with about PART_ROWS readings between each and the next."""
        stretch = (pl.col("readings").cum_sum() - 1) // PART_ROWS
        return (
            self._batches.sort("newest")
            .group_by(stretch)
            .agg(pl.col("newest").max())["newest"]
            .unique()
            .sort()
            .to_list()
        )

    def between(self, after: int | None, until: int) -> Stretch:
        reaching = self._batches.filter(pl.col("oldest") <= until, True if after is None else pl.col("newest") > after)
        readings, runs = [], []
        for job, groups in reaching.group_by("job", maintain_order=True).agg("group").iter_rows():
            readings.append(self._open(self._valid[job]).read(groups))
            runs.append(self._open(self._runs[job]).read(groups).with_columns(pl.col("piece") + self.first_pieces[job]))
        stretch = Stretch(pl.concat(readings, rechunk=True), pl.concat(runs, rechunk=True))
        time = stretch.runs["event_time"].to_physical().to_numpy()
        inside = (time <= until) if after is None else (time <= until) & (time > after)
        if inside.all():
            return stretch
        return Stretch(
            stretch.readings.filter(np.repeat(inside, stretch.runs["readings"])), stretch.runs.filter(inside)
        )

    def stretches(self) -> Iterator[Stretch]:
        ends = self.ends()
        for after, until in journal.tracked(zip([None, *ends], ends, strict=False), len(ends)):
            yield self.between(after, until)
