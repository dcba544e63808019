"""An export's quality column as OPC UA severities."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from scripts.plant.model.readings import TEXT

GOOD_WORDS = ("ok", "valid", "true", "g")
CLASSIC_GOOD, CLASSIC_UNCERTAIN = (192, 219), (64, 127)
PLAIN_CODES = [0.0, 1.0, 100.0]


@dataclass(frozen=True)
class Scale:
    """What one column's entries mean."""

    stated_good: Sequence[str]
    classic: bool = False  # it has OPC DA's good codes
    usual: float | None = None  # otherwise the commonest of 0, 1 and 100, which is good

    @classmethod
    def of(cls, parts: Iterable[pl.Series], stated_good: Sequence[str]) -> Self:
        """Reads only as many of the column's parts as it must."""
        counts = Counter[float]()
        for cells in parts:
            codes = cells.cast(pl.Float64, strict=False)
            if codes.is_between(*CLASSIC_GOOD).any():
                return cls(stated_good, classic=True)
            if cells.count() and not codes.count() and not counts:  # a column of words
                break
            counts.update(dict(codes.filter(codes.is_in(PLAIN_CODES)).value_counts().iter_rows()))
        return cls(stated_good, usual=max(sorted(counts), key=counts.__getitem__, default=None))

    def statuses(self, cells: pl.Series) -> pl.Series:
        entry = pl.col("entry")
        text, code = entry.str.to_lowercase(), entry.cast(pl.Float64, strict=False)
        if self.stated_good:
            good = text.is_in([word.lower() for word in self.stated_good])
        else:
            good_word = text.str.starts_with("good") | text.is_in(GOOD_WORDS)
            good = good_word | code.is_between(*CLASSIC_GOOD) | (code == pl.lit(self.usual, pl.Float64))
        doubtful = text.str.contains("^(uncertain|questionable|suspect|doubtful)")
        if self.classic:
            doubtful |= code.is_between(*CLASSIC_UNCERTAIN)
        severity = (
            pl.when(good | text.is_null())
            .then(pl.lit("Good"))
            .when(doubtful)
            .then("Uncertain_" + entry)
            .otherwise("Bad_" + entry)
        )
        entries = cells.to_frame("entry")
        known = entries.unique().with_columns(status=severity.cast(TEXT))
        return entries.join(known, on="entry", how="left", nulls_equal=True, maintain_order="left")["status"]
