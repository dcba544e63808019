"""Deliveries to a real SQLite catalog, read back through pyiceberg."""

import os
import shutil
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import BadRequestError, ForbiddenError, UnauthorizedError
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.table import Transaction
from pyiceberg.table.update import RemoveSnapshotsUpdate

from scripts.errors import Refusal
from scripts.lakehouse import delivery, tables
from scripts.lakehouse.access import told_briefly
from scripts.lakehouse.delivery import deliver
from scripts.lakehouse.records import LakehouseOptions
from scripts.lakehouse.upkeep import Upkeep
from scripts.workflow import journal

OPTIONS = LakehouseOptions(None, None, None, lakehouse_keep_days=7, example=False)


@pytest.fixture(autouse=True)
def readings_from_one_file(monkeypatch):
    monkeypatch.setitem(vars(tables.LAYOUTS[0]), "read", lambda path: [pl.read_parquet(path)])


def readings(days, value=1.0):
    times = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in days]
    rows = [{"tag": tag, "value": value, "event_time": time} for time in times for tag in ("b", "a")]
    return pl.DataFrame(rows, tables.READINGS)


def delivered(rows, **options):
    rows.write_parquet("tidy.parquet")
    [receipt] = deliver({"readings": "tidy.parquet"}, replace(OPTIONS, **options), Path("lake"))
    return receipt


def table(name="tagmill.readings", catalog="tagmill", folder="lake"):
    return SqlCatalog(catalog, uri=f"sqlite:///{folder}/catalog.db").load_table(name)


def assert_holds(table, rows, snapshot=None):
    assert_frame_equal(pl.DataFrame(table.scan(snapshot_id=snapshot).to_arrow()), rows, check_row_order=False)


def files(ending):
    return list(Path("lake/warehouse").rglob(f"*{ending}"))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    (tmp_path / "my site #1").mkdir()
    monkeypatch.chdir(tmp_path / "my site #1")


@pytest.fixture
def shared(tmp_path, monkeypatch):
    """A named catalog."""
    config = {"catalog": {"shared": {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": f"file://{tmp_path}"}}}
    monkeypatch.setattr("pyiceberg.utils.config.Config._from_configuration_files", lambda _: config)
    monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG.config", config)
    return lambda namespace: table(f"{namespace}.readings", "shared", tmp_path)


def test_only_what_changed_is_written_in_one_commit():
    history = [
        (readings(range(0, 90, 2)), 3, 0),
        (readings(range(0, 90, 2)), 0, 0),
        (readings(sorted([*range(0, 90, 2), 41])), 1, 1),  # late data
        (pl.concat([readings(range(0, 31, 2), 2.0), readings(sorted([*range(32, 90, 2), 41]))]), 1, 1),  # a correction
        (readings(range(60, 90, 2)), 0, 2),  # an input is gone
    ]
    commits = 0
    for rows, written, removed in history:
        receipt, commits = delivered(rows), commits + bool(written or removed)
        assert (receipt.rows, receipt.files_written, receipt.files_removed) == (len(rows), written, removed)
        assert len(table().snapshots()) == commits == len(files(".json")) - 1
        assert_holds(table(), rows)
    assert_holds(table(), history[0][0], table().snapshots()[0].snapshot_id)
    assert [str(field.transform) for field in table().spec().fields] == ["month"]
    order = [table().schema().find_column_name(field.source_id) for field in table().sort_order().fields]
    assert order == ["tag", "event_time"] and all(
        pl.read_parquet(path)["tag"].is_sorted() for path in files(".parquet")
    )

    [receipt] = deliver({}, OPTIONS, Path("lake"))
    assert receipt.rows == len(table().scan().to_arrow()) == 0


def test_a_day_more_rewrites_only_the_end_of_a_large_month(monkeypatch):
    monkeypatch.setattr(tables, "FILE_CELLS", 7 * len(tables.READINGS))
    assert [delivered(readings(range(days))).files_written for days in (20, 21)] == [6, 1]
    assert_holds(table(), readings(range(21)))


def test_daily_deliveries_leave_no_heap_and_a_tagged_snapshot_stays():
    delivered(readings([0]))
    table().manage_snapshots().create_tag(first := table().current_snapshot().snapshot_id, "audit").commit()
    for days in range(2, 40):
        delivered(readings(range(days)), lakehouse_keep_days=0)
    assert (len(table().snapshots()), len(files(".parquet"))) == (2, 3)
    assert len(files(".avro")) <= 20 and len(files(".json")) == 6
    assert_holds(table(), readings(range(39)))
    assert_holds(table(), readings([0]), first)


def test_a_snapshot_is_kept_from_when_it_was_last_replaced():
    for days in ([0], [0, 1]):
        delivered(readings(days))
    first, second = (each.snapshot_id for each in table().snapshots())
    table().manage_snapshots().rollback_to_snapshot(first).commit()
    rolled_back = datetime.now(UTC)
    delivered(readings([0, 1, 2]))
    assert Upkeep(table(), Path("notes")).expire(rolled_back) == 1
    assert table().snapshot_by_id(first) and not table().snapshot_by_id(second)


def test_a_lost_file_is_written_again_and_a_shared_one_is_never_deleted():
    delivered(readings([0]))
    files(".parquet")[0].unlink()
    assert delivered(readings([0])).files_written == 1
    assert_holds(table(), readings([0]))
    table().transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    assert delivered(readings([1]), lakehouse_keep_days=0).snapshots_expired == 0 and len(files(".parquet")) == 2


@pytest.mark.parametrize("step", [(Transaction, "commit_transaction"), (Upkeep, "delete_the_unused")], ids=range(2))
def test_an_interrupted_delivery_leaves_a_whole_table_and_the_next_clears_up(monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    delivered(readings([0]))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*step, interrupt)
        delivered(readings([0, 1]), lakehouse_keep_days=0)
    assert_holds(table(), readings([0] if step[0] is Transaction else [0, 1]))
    delivered(readings([0, 1]), lakehouse_keep_days=0)
    assert_holds(table(), readings([0, 1]))
    assert len(files(".parquet")) == 1


def watch_expiry(patch, watch):
    """`watch` gets the ids of each update that removes snapshots, before the catalog does."""
    commit = SqlCatalog.commit_table

    def watched(catalog, table, requirements, updates):
        for update in updates:
            if isinstance(update, RemoveSnapshotsUpdate):
                watch(update.snapshot_ids)
        return commit(catalog, table, requirements, updates)

    patch.setattr(SqlCatalog, "commit_table", watched)


def test_each_update_expires_one_snapshot(monkeypatch):
    for days in range(1, 5):
        delivered(readings(range(days)))
    watch_expiry(monkeypatch, (updates := []).append)
    assert delivered(readings(range(4)), lakehouse_keep_days=0).snapshots_expired == 3
    assert [len(ids) for ids in updates] == [1, 1, 1]
    assert len(table().snapshots()) == len(files(".parquet")) == 1


@pytest.mark.parametrize(("step", "expired"), [("expiring its old snapshots", 0), ("deleting its unused files", 1)])
@pytest.mark.filterwarnings("ignore:Failed to delete old metadata")
def test_failed_upkeep_is_remarked_on_and_taken_up_again(monkeypatch, step, expired):
    def fail(*_):
        raise BadRequestError("not for s3cret")

    def deliver_both(rows):
        rows.write_parquet("tidy.parquet")
        results = {"readings": "tidy.parquet", "again": "tidy.parquet"}
        return deliver(results, replace(OPTIONS, lakehouse_keep_days=0), Path("lake"))

    monkeypatch.setattr(delivery, "LAYOUTS", [tables.LAYOUTS[0], replace(tables.LAYOUTS[0], name="again")])
    monkeypatch.setattr(delivery, "configured", lambda _: {"token": "s3cret"})
    monkeypatch.setattr(journal, "_writer", journal._Writer(log := Path("log")))
    deliver_both(readings([0]))
    with monkeypatch.context() as patch:
        patch.setattr(PyArrowFileIO, "delete", fail) if expired else watch_expiry(patch, fail)
        receipts = deliver_both(readings([0, 1]))
    assert [(each.rows, each.snapshots_expired) for each in receipts] == [(4, expired)] * 2
    remarks = journal.Journal.read(log).remarks
    for name, remark in zip(["tagmill.readings", "tagmill.again"], remarks, strict=True):
        assert remark.text.startswith(f"{name} was delivered, but {step} failed with BadRequestError: not for ***.")
        assert_holds(table(name), readings([0, 1]))
        assert_holds(table(name), readings([0, 1] if expired else [0]), table(name).snapshots()[0].snapshot_id)
    assert len(files(".parquet")) == 4

    assert [each.snapshots_expired for each in deliver_both(readings([0, 1]))] == [1 - expired] * 2
    assert len(files(".parquet")) == 2 and journal.Journal.read(log).remarks == remarks
    assert_holds(table(), readings([0, 1]))


def test_two_folders_share_a_catalog(shared, tmp_path):
    delivered(readings([0]), lakehouse_catalog="shared")
    owner = shared("tagmill_my_site_1").properties["tagmill.owner"]
    (tmp_path / "other/my site #1").mkdir(parents=True)
    os.chdir(tmp_path / "other/my site #1")
    with pytest.raises(Refusal, match=r"belongs to .* another `lakehouse_namespace`"):
        delivered(readings([1]), lakehouse_catalog="shared")
    delivered(readings([1]), lakehouse_catalog="shared", lakehouse_namespace="second")
    assert_holds(shared("tagmill_my_site_1"), readings([0]))
    assert_holds(shared("second"), readings([1]))
    assert delivered(readings([0]), lakehouse_catalog="shared", lakehouse_owner=owner).files_written == 0


def test_the_tables_follow_a_folder_to_another_host_and_path_but_not_its_copy(shared, tmp_path, monkeypatch):
    delivered(readings([0]), lakehouse_catalog="shared")
    os.chdir(Path.cwd().rename(tmp_path / "work"))
    monkeypatch.setattr("socket.gethostname", lambda: "pod-x7k2")
    delivered(readings([0, 1]), lakehouse_catalog="shared")
    os.chdir(shutil.copytree(tmp_path / "work", tmp_path / "copy"))
    with pytest.raises(Refusal, match="belongs to"):
        delivered(readings([2]), lakehouse_catalog="shared", lakehouse_namespace="tagmill_my_site_1")
    assert_holds(shared("tagmill_my_site_1"), readings([0, 1]))


def test_a_folder_that_is_made_afresh_takes_over_and_the_one_that_made_way_is_refused(shared, tmp_path):
    delivered(readings([0]), lakehouse_catalog="shared")
    earlier = (place := Path.cwd()).rename(tmp_path / "earlier")
    place.mkdir()
    os.chdir(place)
    delivered(readings([1]), lakehouse_catalog="shared")
    os.chdir(earlier)
    with pytest.raises(Refusal, match="belongs to"):
        delivered(readings([2]), lakehouse_catalog="shared")
    assert_holds(shared("tagmill_my_site_1"), readings([1]))


def test_a_folder_that_has_delivered_from_its_new_place_leaves_the_old_one_no_claim(shared, tmp_path):
    delivered(readings([0]), lakehouse_catalog="shared")
    os.chdir((place := Path.cwd()).rename(tmp_path / "moved"))
    delivered(readings([0]), lakehouse_catalog="shared")
    place.mkdir()
    os.chdir(place)
    with pytest.raises(Refusal, match="belongs to"):
        delivered(readings([1]), lakehouse_catalog="shared")


def test_a_table_of_an_earlier_release_is_taken_over_from_its_address(shared, monkeypatch):
    delivered(readings([0]), lakehouse_catalog="shared", lakehouse_owner=f"{socket.gethostname()}:{Path.cwd()}")
    with shared("tagmill_my_site_1").transaction() as change:
        change.remove_properties("tagmill.place")
    assert delivered(readings([0]), lakehouse_catalog="shared").files_written == 0
    monkeypatch.setattr("socket.gethostname", lambda: "pod-x7k2")
    delivered(readings([0, 1]), lakehouse_catalog="shared")
    assert_holds(shared("tagmill_my_site_1"), readings([0, 1]))


def test_a_table_that_another_made_stops_the_delivery_before_any_is_written():
    delivered(readings([0]))
    table().catalog.create_table("tagmill.episodes", readings([]).to_arrow().schema, location=str(Path("x").resolve()))
    with pytest.raises(Refusal, match="episodes exists, and Tagmill did not make it"):
        deliver({"readings": "never read", "episodes": "never read"}, OPTIONS, Path("lake"))
    assert delivered(readings([0])).files_written == 0


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        (lambda table: table.update_schema().rename_column("value", "v").commit(), "lost its column `value`"),
        (lambda table: table.update_spec().add_identity("tag").commit(), "partitions of the table tagmill.readings"),
    ],
)
def test_an_altered_table_is_named(alter, cause):
    delivered(readings([0]))
    alter(table())
    with pytest.raises(Refusal, match=cause):
        delivered(readings([0]))


def test_an_earlier_releases_episodes_gain_their_new_column(monkeypatch):
    layout = next(each for each in tables.LAYOUTS if each.name == "episodes")
    rows = pl.DataFrame([{"episode": "E1", "sequence": "First a; then b after 3 min."}], layout.schema)
    rows.write_parquet("episodes.parquet")
    with monkeypatch.context() as earlier:
        earlier.setitem(vars(layout), "schema", rows.drop("sequence").schema)
        deliver({"episodes": "episodes.parquet"}, OPTIONS, Path("lake"))
    old_snapshot = table("tagmill.episodes").current_snapshot().snapshot_id
    deliver({"episodes": "episodes.parquet"}, OPTIONS, Path("lake"))
    assert_holds(table("tagmill.episodes"), rows.select(pl.exclude("sequence"), "sequence"))
    assert_holds(table("tagmill.episodes"), rows.drop("sequence"), old_snapshot)


def test_an_earlier_releases_summaries_gain_their_spread(monkeypatch):
    layout = next(each for each in tables.LAYOUTS if each.name == "summaries")
    row = {"period": "day", "start": "2026-03-01T00:00:00+01:00", "tag": "a", "mean": 1.5, "sd": 2.0, "readings": 7}
    pl.DataFrame([row], tables.SUMMARY.schema).write_parquet("summary.parquet")
    with monkeypatch.context() as earlier:
        earlier.setitem(vars(layout), "schema", layout.schema.to_frame().drop("sd", "readings", "ppk").schema)
        deliver({"summaries": "summary.parquet"}, OPTIONS, Path("lake"))
    deliver({"summaries": "summary.parquet"}, OPTIONS, Path("lake"))
    delivered_rows = pl.DataFrame(table("tagmill.summaries").scan().to_arrow())
    assert delivered_rows.select("mean", "sd", "readings", "ppk").rows() == [(1.5, 2, 7, None)]


@pytest.mark.parametrize("how", [shutil.copytree, shutil.move])
def test_a_moved_or_copied_folder_does_not_write_to_the_first_warehouse(how):
    delivered(readings([0]))
    os.chdir(how(Path.cwd(), Path.cwd().with_name("copy")))
    with pytest.raises(Refusal, match="moved or copied"):
        delivered(readings([1]))


def test_a_table_without_input_is_emptied_only_once_that_is_confirmed():
    delivered(rows := readings([1, 2]))
    with pytest.raises(Refusal, match=r"lakehouse's readings, whose rows would be deleted.* input_gone=raw$"):
        deliver({}, replace(OPTIONS, guarded={"readings": "raw"}), Path("lake"))
    assert_holds(table(), rows)
    assert [each.rows for each in deliver({}, OPTIONS, Path("lake"))] == [0]


def test_the_example_gives_way_to_real_rows_and_never_replaces_them():
    for day, example in enumerate([True, True, False]):
        delivered(readings([day]), example=example)
    with pytest.raises(Refusal, match="example would replace your rows"):
        delivered(readings([5]), example=True)
    assert_holds(table(), readings([2]))


@pytest.mark.parametrize(
    ("error", "is_blamed"),
    [
        (UnauthorizedError("RESTError 401"), True),
        (ForbiddenError("no"), True),
        (OSError('FATAL:  password authentication failed for user "me"'), True),
        (OSError("AWS Error ACCESS_DENIED during HeadObject operation"), True),
        (BadRequestError("Invalid set of snapshot ids to remove: [7401, 403]"), False),
        (ConnectionError("Connection refused"), False),
    ],
)
def test_credentials_are_blamed_only_where_the_error_suggests_them(error, is_blamed):
    with pytest.raises(Refusal) as refusal, told_briefly("it", {"uri": "http://127.0.0.1"}):
        raise error
    assert ("credentials" in str(refusal.value)) == is_blamed


def test_no_secret_is_told():
    properties = {
        "uri": "postgresql://me:p%40ss@db/x?sslpassword=k3y",
        "credential": "id:s3cret\n",
        "s3": {"key": "AKIA"},
    }
    with pytest.raises(Refusal) as refusal, told_briefly("it", properties):
        raise ValueError(f"no route for {properties}, p@ss or s3cret")
    assert "no route" in str(refusal.value)
    assert not any(secret in str(refusal.value) for secret in ("p%40ss", "p@ss", "k3y", "s3cret", "AKIA"))
