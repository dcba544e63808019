"""Make a table hold exactly some rows, in one commit that writes only the files that differ.

A data file's name begins with a digest of its rows. So the table itself says what it holds, and no record in the
working folder can disagree with it.
"""

import hashlib
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import compress

import polars as pl
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.manifest import DataFile
from pyiceberg.table import FileScanTask, Table

from scripts.lakehouse.tables import TableLayout
from scripts.lakehouse.upkeep import Upkeep

EXAMPLE = "tagmill.example"  # a snapshot's property
GROUP_ROWS = 2**17
MOST_MANIFESTS = 16


@dataclass(frozen=True)
class TableChange:
    rows: int  # that the table now holds
    files_written: int
    files_removed: int


def holds_real_rows(table: Table) -> bool:
    summary = snapshot.summary if (snapshot := table.current_snapshot()) else None
    return summary is not None and summary[EXAMPLE] != str(True) and summary["total-records"] != "0"


def mirror(
    table: Table, layout: TableLayout, files: Iterable[pl.DataFrame], upkeep: Upkeep, is_example: bool
) -> TableChange:
    tasks = list(table.scan().plan_files())
    with ThreadPoolExecutor() as pool:
        are_intact = pool.map(partial(_is_intact, table), tasks)
    intact = {_digest_in(task.file.file_path): task.file for task in compress(tasks, are_intact)}
    kept, written, rows = set[DataFile](), [], 0
    for part in files:
        rows += len(part)
        if (digest := _digest_of(part)) in intact:
            kept.add(intact.pop(digest))
        else:
            written.append(_write(table, part.sort(layout.sorted_by, maintain_order=True), digest, upkeep))
    removed = [task.file for task in tasks if task.file not in kept]
    if written or removed:
        _commit(table, written, removed, {EXAMPLE: str(is_example)})
    return TableChange(rows, len(written), len(removed))


def _is_intact(table: Table, task: FileScanTask) -> bool:
    """A file that is gone, or from which another program has deleted rows, no longer holds what its name says."""
    return not task.delete_files and table.io.new_input(task.file.file_path).exists()


def _digest_of(rows: pl.DataFrame) -> str:
    digest = hashlib.sha256(repr(rows.schema).encode())
    digest.update(rows.hash_rows(seed=0).to_numpy().tobytes())
    return digest.hexdigest()[:32]


def _digest_in(path: str) -> str:
    return path.rpartition("/")[2].partition("-")[0]


def _write(table: Table, rows: pl.DataFrame, digest: str, upkeep: Upkeep) -> DataFile:
    path = table.location_provider().new_data_location(f"{digest}-{uuid.uuid4().hex[:12]}.parquet")
    upkeep.note([path])
    schema = table.schema().select(*rows.columns)  # in which a column that was added comes last
    with_field_ids = rows.select(field.name for field in schema.fields).to_arrow().cast(schema.as_arrow())
    with table.io.new_output(path).create() as file:
        pq.write_table(with_field_ids, file, GROUP_ROWS, compression="zstd", store_schema=False)
    return parquet_file_to_data_file(table.io, table.metadata, path)


def _commit(table: Table, written: list[DataFile], removed: list[DataFile], properties: dict[str, str]) -> None:
    before = table.current_snapshot()
    with table.transaction() as transaction:
        with transaction.update_snapshot(properties).overwrite() as overwrite:
            for file in removed:
                overwrite.delete_data_file(file)
            for file in written:
                overwrite.append_data_file(file)
        # An overwrite keeps every manifest, even an empty one. An append of nothing merges them.
        if before and len(before.manifests(table.io)) >= MOST_MANIFESTS:
            transaction.update_snapshot(properties).merge_append().commit()
