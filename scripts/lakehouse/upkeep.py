"""Expire a table's old snapshots, and delete the files that none of the rest needs.

pyiceberg expires a snapshot and leaves its files, and cannot list a warehouse. So a file is noted before it is written,
and before its snapshot expires. After a kill or a failure, the next delivery deletes the noted files that are unused.
That is safe only since the build's lock keeps a second delivery from running in this folder meanwhile.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update.snapshot import ExpireSnapshots


class Upkeep:
    def __init__(self, table: Table, notes: Path) -> None:
        self._table, self._notes = table, notes / f"{table.metadata.table_uuid}.txt"
        notes.mkdir(parents=True, exist_ok=True)

    @property
    def is_allowed(self) -> bool:
        """Iceberg's mark of a table whose files others use too."""
        return self._table.properties.get("gc.enabled", "true").lower() != "false"

    def note(self, paths: Iterable[str]) -> None:
        """These may come to be unused."""
        with self._notes.open("a", encoding="utf-8") as notes:
            notes.writelines(f"\n{path}\n" for path in paths)

    def expire(self, before: datetime) -> int:
        """Those that were replaced before that time, so that the table can still be read as it was then."""
        history, named = self._table.history(), {ref.snapshot_id for ref in self._table.refs().values()}
        # After a rollback, a snapshot is current more than once.
        replaced_ms = {entry.snapshot_id: following.timestamp_ms for entry, following in pairwise(history)}
        expired = [
            each
            for each in self._table.snapshots()
            if each.snapshot_id not in named
            and replaced_ms.get(each.snapshot_id, each.timestamp_ms) <= 1000 * before.timestamp()
        ]
        if expired:
            self.note(self._files_of(expired))
            with self._table.transaction() as transaction:
                for each in expired:  # an older Java REST catalog rejects an update with several ids
                    ExpireSnapshots(transaction).by_id(each.snapshot_id).commit()
        return len(expired)

    def delete_the_unused(self) -> None:
        """Only within the table's own location: another program may have added a file of its own."""
        if not self._notes.exists():
            return
        noted = set(self._notes.read_text(encoding="utf-8").split("\n"))
        for path in noted - self._files_of(self._table.refresh().snapshots()):
            if path.startswith(f"{self._table.location()}/") and path.endswith((".parquet", ".avro")):
                with suppress(FileNotFoundError):
                    self._table.io.delete(path)
        self._notes.unlink()

    def _files_of(self, snapshots: list[Snapshot]) -> set[str]:
        io = self._table.io
        manifests = {each.manifest_path: each for snapshot in snapshots for each in snapshot.manifests(io)}
        data = {entry.data_file.file_path for each in manifests.values() for entry in each.fetch_manifest_entry(io)}
        return {*(snapshot.manifest_list for snapshot in snapshots), *manifests, *data}
