"""An empty folder may be a share that is not mounted."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from threading import Event

import pytest

from scripts.errors import Refusal
from scripts.formats.captures import LineKind
from scripts.live.builds import Builds, BuildStatus
from scripts.workflow.inventory import survey
from scripts.workflow.ledger import COPIES, InputLedger, read_ledger, write_ledger
from scripts.workflow.leftovers import outlived, sources
from scripts.workflow.pipelines import Pipeline
from scripts.workflow.plan import Plan
from scripts.workflow.settings import load
from tests.workflow.earlier import record_job
from tests.workflow.test_plan import EXAMPLE, PRODUCTS, after, file, plan

SITE = ["battery/a.csv", "conditions/a.csv", "historian/2025/a.csv", "historian/2025/b.csv", "historian/2026/c.csv"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".snakemake").mkdir()


def changed(before, now, **settings):
    return after(plan(*map(file, before)), plan(*map(file, now), **settings) if now else EXAMPLE)


def without(start):
    return [name for name in SITE if not name.startswith(start)]


@pytest.mark.parametrize(
    ("before", "now", "vanished"),
    [
        (SITE, [], ["raw/battery", "raw/conditions", "raw/historian"]),
        *((SITE, without(name), [f"raw/{name}"]) for name in ("battery", "conditions", "historian", "historian/2025")),
        (["stream-a.ndjson"], [], ["raw"]),
        (["stream-a.ndjson", "battery/a.csv"], ["battery/a.csv"], ["raw"]),
        (["stream-a.ndjson", "historian/a.csv"], ["stream-a.ndjson"], ["raw/historian"]),
        (["historian/a.csv"], ["historian/tags.csv"], ["raw/historian"]),
        (SITE, without("historian/2025/a"), []),
        (["historian/a.csv"], ["historian/b.csv"], []),
        (["historian/old/a.csv"], ["historian/new/a.csv"], []),
        (["stream-a.ndjson", "historian/tags.csv"], ["stream-a.ndjson"], []),
    ],
)
def test_which_folders_have_vanished(before, now, vanished):
    assert changed(before, now).vanished == vanished


def test_nothing_goes_until_the_user_confirms():
    now = changed(SITE, without("battery"), input_gone="raw/conditions")
    with pytest.raises(Refusal, match=r"gone from raw/battery/, .* --config input_gone=raw/battery$"):
        _ = now.decode_jobs
    assert outlived(now, PRODUCTS) == [] and not now.is_given_up(Pipeline.BATTERY)
    for confirmed in ("raw/battery/", "raw"):
        now = changed(SITE, without("battery"), input_gone=confirmed)
        assert now.decode_jobs and now.is_given_up(Pipeline.BATTERY)
        assert [each.pipeline for each in outlived(now, PRODUCTS)] == [Pipeline.BATTERY]


def test_the_capture_that_a_collector_begins_in_an_empty_mount_point_does_not_hide_it():
    def capture(day, opening):
        noon_ns = int(datetime(2026, 3, day, 12, tzinfo=UTC).timestamp()) * 10**9
        return replace(
            file(f"stream-2026-03-0{day}.ndjson", LineKind.MQTT), modified_ns=noon_ns, opening_checksum=opening
        )

    before = plan(capture(1, "a"), capture(2, "b"))
    assert after(before, plan(capture(2, "b"), capture(3, "c"))).vanished == []
    assert after(before, plan(capture(2, "anew"), capture(3, "c"))).vanished == ["raw"]


def test_a_tag_table_that_is_a_link_to_nowhere_is_refused(here):
    Path("raw").mkdir()
    Path("raw/tags.csv").symlink_to("share/tags.csv")
    with pytest.raises(Refusal, match=r"raw/tags\.csv cannot be reached"):
        _ = Plan(survey(settings := load({}), lambda _: None), settings).decode_jobs


@pytest.mark.parametrize("deleted", COPIES, ids=str)
def test_the_ledger_outlives_the_deletion_of_either_folder(here, deleted):
    write_ledger(written := sources(plan(*map(file, SITE))))
    shutil.rmtree(deleted.parent)
    assert read_ledger() == InputLedger(written)


def test_what_earlier_releases_built_from_is_known(here):
    record_job("results/counts.json")
    record_job("results/battery/repairs.csv")
    record_job("results/conditions/filled_share.csv")
    record_job("processed/battery/files/a/records.parquet", "/tagmill/examples/battery/a.csv")
    record_job("processed/captures/a/header.json", "raw/historian/a.csv", ".snakemake/provenance")
    known = {Pipeline.PLANT: {"raw/historian/a.csv": ""}, Pipeline.BATTERY: {"example/battery/a.csv": ""}}
    assert read_ledger() == InputLedger(known, unrecorded=frozenset([Pipeline.CONDITIONS]))
    Path(".snakemake/built-from.json").write_text('{"conditions": ["raw/conditions/a.csv"]}')
    assert read_ledger() == InputLedger(known | {Pipeline.CONDITIONS: {"raw/conditions/a.csv": ""}})


def test_watch_waits_for_its_first_input_but_reports_input_that_has_vanished(here):
    builds = Builds({}, 1)
    assert builds.refresh(Event().is_set).ending is BuildStatus.NOT_NOW
    write_ledger(sources(plan(file("stream-a.ndjson"))))
    ending, cause = builds.refresh(Event().is_set)
    assert ending is BuildStatus.FAILED and cause.endswith("input_gone=raw")


def test_the_example_replaces_real_results_only_once_that_is_confirmed(built):
    before = built.results()
    shutil.rmtree(built / "raw")
    shutil.rmtree(built / ".snakemake")
    assert built.refusal("lakehouse").endswith("--config input_gone=raw")
    built.build("results/explain.txt")  # which reads no input
    assert built.refusal().endswith("--config input_gone=raw")
    assert built.results() == before
    assert "uses the simulated example" in built.build("processed/contract.json", "--config", "input_gone=raw")
    assert "report" in built.planned()
