"""One test's records, as `battery_read` stored them. Only what the repairs need is held for the whole test."""

from collections.abc import Mapping

import polars as pl

from scripts.battery.accounts import Test
from scripts.battery.fields import RECORDS, scan_records

DETAILS = ["auxiliary", "metadata"]  # wide, and only passed on
LABELS = ["file", "state"]


class StoredRecords:
    """A record is known by its `source`, the place of its part in the test, and by its `row` there."""

    def __init__(self, test: Test, records_of_file: Mapping[str, str]) -> None:
        self._filled = {name for part in test.parts for name in part.fields}
        self._last_read = (0, 0, -1), pl.DataFrame()
        self._sources = [
            scan_records(records_of_file[part.file], part.file).filter(device_id=part.device_id, test_id=part.test_id)
            for part in test.parts
        ]

    def measurements(self) -> pl.DataFrame:
        """All records, without their ids and details. A field that none of them has takes no room."""
        kinds = {name: kind for name, kind in RECORDS.items() if name not in ("device_id", "test_id", *DETAILS)}
        kinds |= dict.fromkeys(LABELS, pl.Categorical())
        filled = [pl.col(name).cast(kind) for name, kind in kinds.items() if name in self._filled]
        records = pl.concat(
            scan.select("row", *filled, source=pl.lit(source, pl.UInt32)).collect()
            for source, scan in enumerate(self._sources)
        )
        for name in records.columns:  # one at a time, so that the test is never held twice
            records = records.with_columns(records[name].rechunk())
        return records.with_columns(
            pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in self._filled
        )

    def details(self, records: pl.DataFrame) -> pl.DataFrame:
        """Those of these records, in their order."""
        spans = records.group_by("source").agg(first=pl.col("row").min(), last=pl.col("row").max())
        found, place, offset = [], pl.col("row").cast(pl.Int64), 0
        for source, first, last in spans.iter_rows():
            found.append(self._details(source, first, last))
            place, offset = place + (pl.col("source") == source) * (offset - first), offset + last - first + 1
        return pl.concat(found)[records.select(place).to_series()]

    def _details(self, source: int, first: int, last: int) -> pl.DataFrame:
        """A short test is asked for the same rows twice."""
        if self._last_read[0] != (source, first, last):
            rows = self._sources[source].filter(pl.col("row").is_between(first, last))
            self._last_read = (source, first, last), rows.select(DETAILS).collect()
        return self._last_read[1]
