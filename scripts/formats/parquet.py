"""Write and read a Parquet file a part at a time, in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

PART_ROWS = 2**20
CELLS_PER_ROW = 4  # a part of any width is large enough with the cells of PART_ROWS such rows


@contextmanager
def parts_to(path: str | Path, schema: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Gives a function that appends a table as one row group, while the caller makes the next.

    The table must have the schema's columns. A categorical or an enum is stored as plain text.
    """
    names = schema.names()
    text = [name for name, kind in schema.items() if isinstance(kind, pl.Categorical | pl.Enum | pl.String)]
    steady = {name: "DELTA_BINARY_PACKED" for name, kind in schema.items() if kind.is_temporal() or kind.is_integer()}
    times = [name for name, kind in schema.items() if kind.is_temporal()]
    options = {"use_dictionary": text, "column_encoding": steady, "write_statistics": times, "store_schema": False}
    with (
        pq.ParquetWriter(path, schema.to_frame().to_arrow().schema, **options) as writer,
        ThreadPoolExecutor(1) as pool,
    ):
        pending: list[Future[None]] = []

        def append(table: pl.DataFrame) -> None:
            if len(table):
                # Not `select`, which would read a tag named `^…$` as a pattern.
                chosen = table if table.columns == names else pl.DataFrame(list(map(table.get_column, names)))
                part = chosen.rechunk().to_arrow()
                while pending:
                    pending.pop().result()
                pending.append(pool.submit(writer.write_table, part, len(part)))

        yield append
        for writing in pending:
            writing.result()


class Parts:
    """A file's row groups, to read in any order. Text comes as categoricals."""

    def __init__(self, path: str | Path) -> None:
        metadata = pq.read_metadata(path)
        text = [
            field.name for field in metadata.schema.to_arrow_schema() if str(field.type) in ("string", "large_string")
        ]
        self._file = pq.ParquetFile(path, metadata=metadata, read_dictionary=text)
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        self.starts = np.cumsum([0, *sizes])  # each group's first row, and then the number of rows

    def __len__(self) -> int:
        return len(self.starts) - 1

    def read(self, groups: Sequence[int], columns: Sequence[str] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self._file.read_row_groups(groups, columns, use_threads=False))

    def rows(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pl.DataFrame:
        first, last = (np.searchsorted(self.starts, [start, stop - 1], side="right") - 1).tolist()
        return self.read(range(first, last + 1), columns).slice(int(start - self.starts[first]), stop - start)

    def span(self, group: int, column: str) -> tuple[int, int]:
        """The earliest and the latest of a column of times, in microseconds, without reading it."""
        place = self._file.metadata.schema.names.index(column)
        statistics = self._file.metadata.row_group(group).column(place).statistics
        return statistics.min_raw, statistics.max_raw

    def each(
        self, columns: Sequence[str] | None = None, progress: Callable[[float], None] | None = None
    ) -> Iterator[pl.DataFrame]:
        """All of them in order, small ones a few at a time. The wider the table, the fewer rows count as enough."""
        first, width = 0, len(columns) if columns else self._file.metadata.num_columns
        for end in range(1, len(self) + 1):
            if (self.starts[end] - self.starts[first]) * width >= CELLS_PER_ROW * PART_ROWS or end == len(self):
                yield self.read(range(first, end), columns)
                first = end
                if progress:
                    progress(end / len(self))
