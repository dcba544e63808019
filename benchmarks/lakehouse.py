"""Deliveries, read back by DuckDB: python -m benchmarks.lakehouse local | postgres | year | kills

`postgres` has the catalog in PostgreSQL and the warehouse in Ceph (servers.py).
"""

import multiprocessing
import os
import random
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path

import duckdb
import polars as pl
from pyiceberg.catalog.sql import SqlCatalog

from benchmarks import servers
from benchmarks.elsewhere import with_input
from benchmarks.measure import measure
from scripts.formats.files import read_csv
from scripts.lakehouse.delivery import deliver
from scripts.lakehouse.records import Delivered, LakehouseOptions
from scripts.lakehouse.tables import READINGS
from scripts.workflow.nested import snakemake_in

RESULTS = {
    "readings": "read_parquet('{}/processed/tidy.parquet')",
    "summaries": "read_csv('{}/results/summary.csv')",
    "episodes": "read_csv('{}/results/disturbances.csv')",
    "telemetry": "(SELECT * EXCLUDE month FROM read_parquet('{}/processed/battery/telemetry/**/*.parquet', "
    "hive_types_autocast = false))",
    "steps": "read_parquet('{}/results/battery/steps.parquet')",
    "cycles": "read_parquet('{}/results/battery/cycles.parquet')",
}
KILLS, TAGS = 40, 50


def engine() -> duckdb.DuckDBPyConnection:
    """DuckDB checks each extension's signature."""
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in ("avro", "iceberg", "httpfs"):
        connection.load_extension(str(next(Path(str(files(f"duckdb_extension_{name}"))).rglob("*.duckdb_extension"))))
    return connection


def differing(connection: duckdb.DuckDBPyConnection, metadata: str, result: str) -> int:
    """Rows that only one side has, in the result's columns."""
    columns = ", ".join(f'"{name}"' for name in connection.sql(f"FROM {result}").columns)
    ours, theirs = (f"SELECT {columns} FROM {source}" for source in (f"iceberg_scan('{metadata}')", result))
    return len(connection.sql(f"({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours})"))


def read_back(folder: Path, connection: duckdb.DuckDBPyConnection, *settings: str) -> None:
    """The examples, then with a cell more, and then with that one gone again."""
    cell = with_input(folder) / "raw/battery/more.csv"
    for step in ("first", "again", "added", "removed"):
        cell.unlink(missing_ok=True)
        if step == "added":
            cell.write_bytes((Path(__file__).parents[1] / "examples/cells/raw/battery/lab/a1.csv").read_bytes())
        said = measure([*snakemake_in(folder, 2), "lakehouse", "--config", "lakehouse_keep_days=0", *settings]).output
        for table in (Delivered(*row) for row in read_csv(folder / "results/lakehouse.csv").iter_rows()):
            result = RESULTS[table.table.rpartition(".")[2]].format(folder)
            print(f"{step}: {table}; {differing(connection, table.metadata, result)} rows differ")
        kept = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
        assert not any(servers.SECRET.encode() in text for text in [said.encode(), *kept])


def postgres(scratch: Path) -> None:
    with servers.postgres(scratch) as uri, servers.ceph(scratch):
        endpoint, connection = os.environ["SNAKEMAKE_STORAGE_S3_ENDPOINT_URL"], engine()
        keys = {"S3__ACCESS_KEY_ID": servers.KEY, "S3__SECRET_ACCESS_KEY": servers.SECRET, "S3__REGION": "us-east-1"}
        properties = {"URI": uri, "WAREHOUSE": "s3://trial/warehouse", "S3__ENDPOINT": endpoint, **keys}
        os.environ |= {f"PYICEBERG_CATALOG__TRIAL__{name}": value for name, value in properties.items()}
        connection.sql(
            f"CREATE SECRET (TYPE s3, KEY_ID '{servers.KEY}', SECRET '{servers.SECRET}', REGION 'us-east-1', "
            f"ENDPOINT '{endpoint.removeprefix('http://')}', URL_STYLE 'path', USE_SSL false)"
        )
        read_back(scratch / "site", connection, "lakehouse_catalog=trial")


def write_days(days: int) -> None:
    """Of TAGS tags, every ten minutes."""
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = pl.datetime_range(start, start + timedelta(days=days), "10m", closed="left", eager=True)
    rows = times.to_frame("event_time").join(
        pl.DataFrame({"tag": [f"tag {n}" for n in range(TAGS)]}), how="cross", maintain_order="left_right"
    )
    rows = rows.with_columns(value=pl.int_range(pl.len()).sin())
    pl.concat([READINGS.to_frame(), rows], how="diagonal").write_parquet("tidy.parquet")


def delivery(keep_days: float = 0) -> Delivered:
    return deliver({"readings": "tidy.parquet"}, LakehouseOptions(None, None, None, keep_days, False), Path("lake"))[0]


def print_the_warehouse(last: Delivered) -> None:
    counts = {ending: len(list(Path("lake/warehouse").rglob(f"*.{ending}"))) for ending in ("parquet", "avro", "json")}
    wrong = differing(engine(), last.metadata, "read_parquet('tidy.parquet')")
    print(f"{last}; files {counts}; {wrong} rows differ")


def year() -> None:
    """Time is compressed, so no old snapshot is kept."""
    for days in range(1, 366):
        write_days(days)
        began, last = time.perf_counter(), delivery()
    print(f"the last delivery took {time.perf_counter() - began:.1f} s")
    print_the_warehouse(last)


def kills() -> None:
    """Each is at a random moment of a delivery. The table must then hold the rows from before it or from after it."""

    def deliver_in_a_process(seconds: float) -> tuple[float, bool]:
        (process := multiprocessing.Process(target=delivery)).start()
        began = time.perf_counter()
        process.join(seconds)
        process.kill()
        process.join()
        return time.perf_counter() - began, (process.exitcode or 0) < 0

    multiprocessing.set_start_method("forkserver")
    multiprocessing.set_forkserver_preload(["__main__", "scripts.lakehouse.delivery"])
    write_days(days := 40)
    longest, _ = deliver_in_a_process(60)
    chance, held, outcomes = random.Random(0), days * 144 * TAGS, list[str]()
    for days in range(41, 41 + KILLS):
        write_days(days)
        _, was_killed = deliver_in_a_process(chance.uniform(0, 1.2 * longest))
        metadata = (
            SqlCatalog("tagmill", uri="sqlite:///lake/catalog.db").load_table("tagmill.readings").metadata_location
        )
        before, held = held, len(engine().sql(f"FROM iceberg_scan('{metadata}')").pl())
        assert held in (before, days * 144 * TAGS)
        outcomes.append(f"{'killed' if was_killed else 'ended'} {'before' if held == before else 'after'} its commit")
    print({outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))})
    print_the_warehouse(delivery())


def main(part: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if part == "local":
            read_back(Path(scratch), engine())
        elif part == "postgres":
            postgres(Path(scratch))
        else:
            os.chdir(scratch)
            {"year": year, "kills": kills}[part]()


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else sys.exit(__doc__)
