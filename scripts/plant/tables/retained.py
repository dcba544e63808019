"""A broker sends a retained value again at each connection. With no time of its own, it is new only if it differs."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, indices, microseconds
from scripts.plant.model.quality import RETAINED
from scripts.plant.tables.validated import ValidBatch


class Retained:
    """It is shown one batch after another. Those `earlier`, the nearest first, are read only as far as needed."""

    def __init__(self, declared: pl.Enum, earlier: Iterator[ValidBatch]) -> None:
        self._declared, self._earlier = declared, earlier
        self._last = np.full(len(declared.categories), np.nan)  # each tag's value

    def new_in(self, batch: ValidBatch) -> ValidBatch:
        tag, value, in_time = self._in_time(batch)
        is_repeat, is_retained = np.zeros(len(tag), bool), (batch.readings["status"] == RETAINED).to_numpy()
        if is_retained.any():
            order = in_time[np.argsort(tag[in_time], kind="stable")]
            is_first = np.diff(tag[order], prepend=-1) != 0
            self._look_back(tag[order][is_first & is_retained[order]])
            before = np.where(is_first, self._last[tag[order]], np.roll(value[order], 1))
            is_repeat[order] = is_retained[order] & (value[order] == before)
        self._last[tag[in_time]] = value[in_time]
        return batch.only(~is_repeat) if is_repeat.any() else batch

    def _look_back(self, tags: Ints) -> None:
        while np.isnan(self._last[tags]).any() and (batch := next(self._earlier, None)):
            tag, value, in_time = self._in_time(batch)
            unknown = in_time[np.isnan(self._last[tag[in_time]])]
            self._last[tag[unknown]] = value[unknown]

    def _in_time(self, batch: ValidBatch) -> tuple[Ints, Floats, Ints]:
        """Each reading's tag and value, and the places of the declared tags' in time order."""
        tag = indices(batch.readings["tag"], self._declared)
        in_time = np.argsort(microseconds(batch.runs["event_time"])[batch.run_of_each], kind="stable")
        return tag, batch.readings["value"].to_numpy(), in_time[tag[in_time] >= 0]
