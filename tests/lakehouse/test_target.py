"""`snakemake lakehouse`, on a plant and a cell."""

import polars as pl
from polars.testing import assert_frame_equal
from pyiceberg.table import StaticTable

from tests.folder import ROOT
from tests.plant.made import birth, sample


def test_each_table_has_the_rows_of_its_result(folder):
    lines = [sample(minute, level=minute % 3 + 40 * (300 <= minute < 360), flow=minute % 7) for minute in range(600)]
    folder.write("raw/stream-a.ndjson", [birth(), *lines])
    folder.write("raw/battery/a=1 %20é/007.csv", min(ROOT.glob("examples/cells/raw/battery/lab/*")).read_bytes())
    folder.write("config.yaml", "timezone: Asia/Kolkata\n")
    assert "tagmill.telemetry: " in folder.build("lakehouse", "processed/tidy.parquet")
    receipt = folder.read("results/lakehouse.csv")
    tables = {
        name.removeprefix("tagmill."): pl.DataFrame(StaticTable.from_metadata(path).scan().to_arrow())
        for name, path in receipt.select("table", "metadata").rows()
    }
    telemetry = pl.read_parquet(folder / "processed/battery/telemetry", hive_partitioning=False)
    results = {
        "readings": folder.read("processed/tidy.parquet").with_columns(state=pl.lit(None, pl.String)),
        "episodes": folder.read("processed/disturbances.parquet"),
        "telemetry": folder.read("results/battery/tests.csv")
        .select("device_id", test_id=pl.lit("007"))
        .join(telemetry, how="cross"),
        "steps": folder.read("results/battery/steps.parquet"),
        "cycles": folder.read("results/battery/cycles.parquet"),
    }
    for name, rows in results.items():
        assert len(rows)
        order = rows.drop("auxiliary", strict=False).columns
        assert_frame_equal(
            tables[name].sort(order),
            rows.sort(order),
        )
    summary, shown = folder.read("results/summary.csv"), ["period", "start", "tag", "mean", "hours"]
    assert_frame_equal(tables["summaries"].select(shown), summary.select(shown), check_row_order=False)
    assert set(tables["summaries"]["utc_offset"]) == {"+05:30"}

    assert folder.jobs(folder.build("lakehouse")) == {"lakehouse"}
    assert folder.read("results/lakehouse.csv")["metadata"].equals(receipt["metadata"])

    (folder / "raw/battery").rename(folder / "unmounted")
    confirmation = folder.refusal("lakehouse").split()[-2:]
    folder.build(*confirmation)
    assert "tagmill.telemetry: 0 rows" in folder.build("lakehouse")
    assert not (folder / "kept").exists()
