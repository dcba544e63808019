"""A quantity over all tidy readings, such as their lateness, kept as its distinct values and their counts."""

import math
from typing import Self

import numpy as np
import polars as pl


class Spread:
    def __init__(self, values: pl.Series, readings: pl.Series) -> None:
        table = pl.DataFrame({"value": values, "n": readings}).drop_nulls().group_by("value").sum().sort("value")
        self.values, self._up_to = table["value"].to_numpy(), np.r_[0, table["n"].cum_sum().to_numpy()].astype(np.int64)
        self.total = int(self._up_to[-1])

    @classmethod
    def of_lateness(cls, arrivals: pl.DataFrame) -> Self:
        return cls(arrivals["lateness_min"], arrivals["readings"])

    def at_most(self, limit: float) -> int:
        return int(self._up_to[np.searchsorted(self.values, limit, side="right")])

    def below(self, limit: float) -> int:
        return int(self._up_to[np.searchsorted(self.values, limit, side="left")])

    def quantile(self, share: float, above: int = 0) -> float | None:
        """The least value that covers this share of the readings, leaving out the lowest `above` of them."""
        if self.total <= above:
            return None
        rank = above + max(math.ceil(round((self.total - above) * share, 6)), 1)
        return float(self.values[np.searchsorted(self._up_to, rank) - 1])


def percent(part: int, whole: int) -> float | None:
    """To two decimals, and 100 only when nothing is missing."""
    return min(round(100 * part / whole, 2), 100.0 if part == whole else 99.99) if whole else None


def recommend(lateness: Spread, target_pct: float) -> int:
    """The fewest whole minutes that admit the target share of readings."""
    return math.ceil(lateness.quantile(target_pct / 100) or 0)
