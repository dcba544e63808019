"""Write and read a Parquet file a part at a time, in bounded memory."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from scripts.formats.parts import Parts


@contextmanager
def parts_to(
    path: str | Path, schema: pl.Schema, never_null: Collection[str] = ()
) -> Iterator[Callable[[pl.DataFrame], None]]:
    """Gives a function that appends a table as one row group, while the caller makes the next.

    The table must have the schema's columns. A categorical or an enum is stored as plain text. A column that is
    `never_null` is quicker to write, and so is an enum.
    """
    names = schema.names()
    text = [name for name, kind in schema.items() if isinstance(kind, pl.Categorical | pl.Enum | pl.String)]
    steady = {name: "DELTA_BINARY_PACKED" for name, kind in schema.items() if kind.is_temporal() or kind.is_integer()}
    times = [name for name, kind in schema.items() if kind.is_temporal()]
    options = {"use_dictionary": text, "column_encoding": steady, "write_statistics": times, "store_schema": False}
    stored = pa.schema(each.with_nullable(each.name not in never_null) for each in schema.to_frame().to_arrow().schema)
    with (
        pq.ParquetWriter(path, stored, **options) as writer,
        ThreadPoolExecutor(1) as pool,
    ):
        pending: list[Future[None]] = []

        def append(table: pl.DataFrame) -> None:
            if len(table):
                # Not `select`, which would read a tag named `^…$` as a pattern.
                chosen = table if table.columns == names else pl.DataFrame(list(map(table.get_column, names)))
                part = chosen.rechunk().to_arrow().cast(stored)
                while pending:
                    pending.pop().result()
                pending.append(pool.submit(writer.write_table, part, len(part)))

        yield append
        for writing in pending:
            writing.result()


class ParquetParts(Parts):
    """Text comes as categoricals."""

    def __init__(self, path: str | Path) -> None:
        metadata = pq.read_metadata(path)
        text = [
            field.name for field in metadata.schema.to_arrow_schema() if str(field.type) in ("string", "large_string")
        ]
        self._file = pq.ParquetFile(path, metadata=metadata, read_dictionary=text)
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        super().__init__(sizes, metadata.num_columns)

    def read(self, groups: Sequence[int], columns: Sequence[str] | None = None) -> pl.DataFrame:
        return pl.DataFrame(self._file.read_row_groups(groups, columns, use_threads=False))
