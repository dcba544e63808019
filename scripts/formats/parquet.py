"""Write and read a Parquet file a part at a time, in bounded memory."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

PART_ROWS = 2**19


@contextmanager
def parts_to(path: str | Path, schema: pl.Schema) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Gives a function that appends a table as one row group, while the caller makes the next.

    A categorical or an enum is stored as plain text.
    """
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
                part = table.select(schema.names()).rechunk().to_arrow()
                while pending:
                    pending.pop().result()
                pending.append(pool.submit(writer.write_table, part, len(part)))

        yield append
        for writing in pending:
            writing.result()


def parts_of(
    path: str | Path, columns: list[str] | None = None, progress: Callable[[float], None] | None = None
) -> Iterator[pl.DataFrame]:
    """The file's row groups, a few small ones at a time, with text as categoricals."""
    text = [field.name for field in pq.read_schema(path) if "string" in str(field.type)]
    with pq.ParquetFile(path, read_dictionary=text) as file:
        groups, rows = [], 0
        for group in range(file.num_row_groups):
            groups.append(group)
            rows += file.metadata.row_group(group).num_rows
            if rows >= PART_ROWS or group == file.num_row_groups - 1:
                yield pl.DataFrame(file.read_row_groups(groups, columns, use_threads=False))
                if progress:
                    progress((group + 1) / file.num_row_groups)
                groups, rows = [], 0
