"""An export's quality column as OPC UA severities."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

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


def scales_of(bodies: Iterable[pl.DataFrame], columns: Collection[int], stated_good: Sequence[str]) -> dict[int, Scale]:
    """Reads only as many of the bodies as it must."""
    classic, counts = set[int](), {column: Counter[float]() for column in columns}
    for cells in bodies:
        for column in set(columns) - classic:
            codes = cells[str(column)].cast(pl.Float64, strict=False)
            if codes.is_between(*CLASSIC_GOOD).any():
                classic.add(column)
            counts[column].update(dict(codes.filter(codes.is_in(PLAIN_CODES)).value_counts().iter_rows()))
        if len(classic) == len(columns):
            break
    usual = {column: max(sorted(own), key=own.__getitem__, default=None) for column, own in counts.items()}
    return {
        column: Scale(stated_good, column in classic, None if column in classic else usual[column])
        for column in columns
    }
