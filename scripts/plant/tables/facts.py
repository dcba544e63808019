"""Count the cells that state a fact about their file, such as a serial number, and leave them out of the readings."""

from dataclasses import dataclass

import polars as pl

from scripts.plant.tables.validated import ValidBatch


@dataclass
class FactCells:
    all: int = 0
    valid: int = 0  # those of them that validation let through

    def include(self, other: "FactCells") -> None:
        self.all, self.valid = self.all + other.all, self.valid + other.valid

    def drop_from_quarantined(self, quarantined: pl.DataFrame, facts: list[str]) -> pl.DataFrame:
        others = quarantined.filter(~pl.col("tag").is_in(facts).fill_null(False))
        self.all += len(quarantined) - len(others)
        return others

    def drop_from_valid(self, batch: ValidBatch, facts: list[str]) -> ValidBatch:
        if not facts or not (count := int((is_fact := batch.readings["tag"].is_in(facts)).sum())):
            return batch
        self.include(FactCells(count, count))
        return batch.only(~is_fact.to_numpy())
