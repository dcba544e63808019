"""Read the tidy table a stretch of event time at a time, each beside its arrivals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.formats.parquet import Parts
from scripts.plant.model.arrays import Floats, Ints, indices, microseconds
from scripts.plant.model.contract import Contract


@dataclass(frozen=True)
class TidyPart:
    """Some tidy readings, in the order of event time."""

    tag: Ints  # an index into the contract's tags
    value: Floats
    arrival: Ints  # a row of `arrivals`
    arrivals: pl.DataFrame

    def between(self, earliest_us: int, latest_us: int) -> "TidyPart":
        first, stop = np.searchsorted(microseconds(self.arrivals["event_time"]), [earliest_us, latest_us + 1]).tolist()
        own = slice(*np.searchsorted(self.arrival, [first, stop]))
        return TidyPart(self.tag[own], self.value[own], self.arrival[own] - first, self.arrivals[first:stop])


class Tidy:
    """`columns` are those of arrivals.parquet that are wanted. The two files' row groups match."""

    def __init__(self, tidy: str, arrivals: str, plant: Contract, columns: Sequence[str]) -> None:
        self._tidy, self._arrivals, self._declared = Parts(tidy), Parts(arrivals), plant.tag_type
        self._columns = [*columns, "readings"]
        self._spans = [self._arrivals.span(group, "event_time") for group in range(len(self._arrivals))]
        self._last: tuple[int, TidyPart] | None = None

    def __len__(self) -> int:
        return int(self._tidy.starts[-1])

    def __iter__(self) -> Iterator[TidyPart]:
        return map(self._part, range(len(self._spans)))

    def between(self, earliest_us: int, latest_us: int) -> Iterator[TidyPart]:
        for group, (oldest, newest) in enumerate(self._spans):
            if oldest <= latest_us and newest >= earliest_us:
                yield self._part(group).between(earliest_us, latest_us)

    def _part(self, group: int) -> TidyPart:
        """The last is kept, since the next period mostly begins in it."""
        if self._last is None or self._last[0] != group:
            readings, arrivals = self._tidy.read([group], ["tag", "value"]), self._arrivals.read([group], self._columns)
            arrival = np.repeat(np.arange(len(arrivals)), arrivals["readings"])
            self._last = (
                group,
                TidyPart(indices(readings["tag"], self._declared), readings["value"].to_numpy(), arrival, arrivals),
            )
        return self._last[1]


def timed_arrivals(path: str, columns: Sequence[str]) -> pl.DataFrame:
    """Those that came through a collector. An export's, which may be far more, are not read."""
    return pl.scan_parquet(path).filter(pl.col("received_at").is_not_null()).select(columns).collect()
