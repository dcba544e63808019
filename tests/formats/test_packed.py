"""A working table comes back as it was written."""

from datetime import UTC, datetime

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from scripts.formats.files import UTC_TIME
from scripts.formats.packed import pack, unpack
from scripts.formats.packed_tables import PackedTable

CELLS = {
    pl.Float64(): st.floats(),
    pl.Int64(): st.integers(-(2**63), 2**63 - 1),
    pl.UInt32(): st.integers(0, 2**32 - 1),
    pl.Boolean(): st.booleans(),
    pl.Categorical(): st.text(max_size=3),
    pl.String(): st.text(max_size=3),
    UTC_TIME: st.datetimes(datetime(1, 1, 2), timezones=st.just(UTC)),
}


@given(st.data(), st.sampled_from(list(CELLS)))
def test_any_column_with_runs_and_nulls(data, kind):
    runs = data.draw(st.lists(st.tuples(st.none() | CELLS[kind], st.sampled_from([1, 1, 9])), max_size=8))
    table = pl.DataFrame({"cells": [cell for cell, length in runs for _ in range(length)]}, {"cells": kind})
    content = memoryview(b"".join(pack(PackedTable.of(table, table.schema))))
    back = unpack(content, PackedTable).table(table.schema)
    assert back.schema == table.schema and repr(back["cells"].to_list()) == repr(table["cells"].to_list())


def test_the_bytes_do_not_depend_on_the_texts_that_the_process_met_before():
    def packed(*met_before):
        earlier = pl.Series(met_before, dtype=pl.Categorical)
        table = pl.DataFrame({"tag": ["pump", "well", "pump"]}, {"tag": pl.Categorical})
        return b"".join(pack(PackedTable.of(table, table.schema))), earlier.len()

    assert packed("well", "tank")[0] == packed("pump")[0]
