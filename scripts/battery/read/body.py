"""The cells under an export's header, given a column at a time. A long export's wait on the disk meanwhile."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from scripts.formats.sheets import Sheet


@dataclass(frozen=True)
class Body:
    cells: pl.LazyFrame  # as `Sheet.body` gives them
    separator: str
    text: Callable[[pl.Series], pl.Series]  # of these lines, as they stand in the file

    @classmethod
    def of(cls, sheet: Sheet, header: int) -> Self:
        return cls(sheet.body(header).lazy(), sheet.separator, sheet.text)

    @classmethod
    def spilled(cls, parts: Iterable[Sheet], header: int, folder: Path) -> Self:
        """Every part has the header in the same row. `folder` must last as long as the body is used."""
        paths, separator = list[Path](), ""
        for sheet in parts:
            cells, separator = sheet.body(header), sheet.separator
            paths.append(folder / f"{len(paths)}.parquet")
            cells.with_columns(text=sheet.text(cells["line"])).write_parquet(
                paths[-1], compression="lz4", statistics=False
            )
        stored = pl.scan_parquet(paths, glob=False, hive_partitioning=False)

        def text(lines: pl.Series) -> pl.Series:
            return stored.filter(pl.col("line").is_in(lines.implode())).select("text").collect().to_series()

        return cls(stored, separator, text)

    def column(self, name: int | str) -> pl.Series:
        return self.cells.select(str(name)).collect().to_series()
