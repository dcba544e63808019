"""Read back what `battery_performance` wrote, with the types that a CSV file does not keep."""

import polars as pl

from scripts.formats.files import UTC_TIME, read_csv

IDS = ["device_id", "test_id"]
TEXT = {*IDS, "group", "remark", "clock", "start", "cycle_is", "efficiency_is", "life", "sizes_from_file"}
TEXT |= {"capacity_is", "soc_counted_from", "file", "files", "problem", "repair", "detail", "vendor"}
OTHER_TYPES = {"start_time": UTC_TIME} | dict.fromkeys(["complete", "check_up", "reached_80_pct"], pl.Boolean())


def read_result(path: str) -> pl.DataFrame:
    """A column that is empty throughout would be taken for text."""
    table = read_csv(path, text=tuple(TEXT))
    empty = [column.name for column in table if column.name not in TEXT and not column.count()]
    return table.with_columns(
        pl.Series(name, [None] * len(table), OTHER_TYPES.get(name, pl.Float64())) for name in empty
    )
