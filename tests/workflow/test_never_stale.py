"""No result outlives its input, and no job its build."""

import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest
from filelock import FileLock

from scripts.errors import Refusal
from scripts.workflow import locks
from tests.battery.made import ARBIN, cell, export
from tests.plant.made import steady
from tests.waiting import wait_for

HISTORIAN = "time,a\n" + "".join(f"2026-03-01 00:0{minute},{minute}\n" for minute in range(5))


def suspended_job(build, script, until=lambda: True):
    """The build's process that runs this script, stopped in its tracks once `until` holds."""

    def running():
        assert build.poll() is None, f"the build ended without running {script}"
        with suppress(psutil.Error):
            children = psutil.Process(build.pid).children(recursive=True)
            return next((each for each in children if "".join(each.cmdline()).endswith(script) and until()), None)

    (process := wait_for(running, step=0.001)).suspend()
    return process


@pytest.mark.parametrize("caught", ["starting", "at work"])
@pytest.mark.system
def test_an_orphaned_job_cannot_write_over_the_next_build(built, caught):
    expected, log = built.results(), built / "processed/logs/disturbances.log"
    log.unlink()
    with subprocess.Popen(built.command("--config", "detector=window_score"), stderr=subprocess.DEVNULL) as build:
        orphan = suspended_job(build, ".disturbances.py", log.exists if caught == "at work" else lambda: True)
        build.kill()
    built.build()
    with suppress(psutil.NoSuchProcess):
        orphan.resume()
        wait_for(lambda: orphan.status() == psutil.STATUS_ZOMBIE)
    assert built.results() == expected
    assert built.planned() == set()


@pytest.mark.system
def test_a_job_that_cannot_be_ended_from_here_is_waited_for(built):
    with FileLock(built / ".snakemake/running/7@node-3.lock"):
        assert "still writing to this folder (process 7 on node-3)" in built.refusal("--forcerun", "gate")


@pytest.mark.parametrize("options", [[], ["--no-hooks"], ["--touch"], ["--delete-all-output"]], ids=str)
def test_a_second_build_is_refused(built, options):
    with FileLock(built / ".snakemake/build.lock"):
        assert "another build is already running" in built.refusal("--forceall", *options)
    assert built.planned() == set()


def test_a_pipelines_results_go_with_its_input(folder):
    folder.write("raw/historian/log.csv", HISTORIAN)
    folder.write("raw/battery/cell.csv", export(cell(1), ARBIN))
    folder.write("results/my notes.txt", "mine")
    folder.write("processed/conditions/mine.txt", "mine")
    folder.build()
    both = folder.results()

    (folder / "raw/historian").rename(folder / "away")
    confirmation = folder.refusal().split()[-2:]
    others = sum("battery" not in name and "my notes" not in name for name in both) - 1
    assert f"would remove REPORT.md and {others} other results" in folder.build("-n", *confirmation)
    assert folder.results() == both
    said = folder.build(*confirmation)
    assert f"removed REPORT.md and {others} other results, because raw/historian/log.csv is gone." in said
    assert set(folder.results()) == {name for name in both if "battery" in name or "my notes" in name}
    assert not (folder / "processed/captures").exists()

    (folder / "away").rename(folder / "raw/historian")
    shutil.rmtree(folder / "raw/battery")
    shutil.rmtree(folder / ".snakemake")
    folder.build("--config", "input_gone=raw/battery")
    assert not (folder / "kept").exists()
    assert folder.results() == {name: content for name, content in both.items() if "battery" not in name}
    assert not (folder / "processed/battery").exists()
    assert folder.read("processed/conditions/mine.txt") == "mine"


def test_a_removed_capture_takes_old_results_with_it_even_if_the_rest_is_refused(built):
    built.build("replay")
    (built / "raw/stream-a.ndjson").unlink()
    assert "raw/stream-a.ndjson is gone" in built.build("-n")
    said = built.run().stdout
    assert "removed REPORT.md and" in said and "no birth message" in said.splitlines()[-1]
    assert set(built.results()) == {"results/explain.txt"}


def test_a_report_that_tagmill_did_not_write_is_left_alone(folder):
    folder.write("REPORT.md", "mine")
    folder.write("raw/stream-a.ndjson", steady(0, 3))
    folder.write("raw/battery/cell.csv", export(cell(1), ARBIN))
    folder.build("processed/battery/tests.json")
    (folder / "raw/stream-a.ndjson").unlink()
    folder.build("processed/battery/tests.json")
    assert folder.read("REPORT.md") == "mine"


def test_results_go_too_when_the_target_is_refused_for_lack_of_input_but_not_on_a_touch(built):
    before = built.results()
    (built / "raw/stream-b.ndjson").rename(built / "raw/stream-c.ndjson")
    built.build("--touch")
    assert built.results() == before
    shutil.rmtree(built / "raw")
    built.write("raw/battery/cell.csv", export(cell(1), ARBIN))
    assert "holds no plant capture" in built.refusal("REPORT.md", "--config", "input_gone=raw")
    assert built.results() == {}


def test_a_build_that_was_planned_while_another_ran_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv(locks.TICKET_VARIABLE, "")
    (tmp_path / ".snakemake").mkdir()
    planned = locks.BuildLock(tmp_path)
    (tmp_path / locks.TICKET).write_text("another's")
    with pytest.raises(Refusal, match="while this one was planned"):
        planned.take()


def test_the_lock_needs_no_log_event(built, checkout):
    session = checkout / "scripts/workflow/session.py"
    session.write_text(f"{session.read_text()}\nBuildSession.emit = lambda *_: None\n")
    with FileLock(built / ".snakemake/build.lock"):
        assert "another build is already running" in built.refusal("--forceall", root=checkout)


def test_a_dry_run_and_a_summary_need_no_lock(built):
    with FileLock(built / ".snakemake/build.lock"):
        assert built.planned("--forcerun", "gate") == {"gate"}
        assert "results/gate.csv" in built.build("--summary")


def test_a_share_that_is_not_mounted_is_not_taken_for_removed_input(folder):
    share = folder.write("share/log.csv", HISTORIAN).parent
    (folder / "raw/historian").symlink_to(share)
    folder.build("processed/tidy.parquet")
    before = folder.results()
    share.rename(folder / "unmounted")
    assert folder.refusal().startswith("raw/historian cannot be reached")
    assert folder.results() == before


def test_a_what_if_result_repeats_its_verdict_and_is_named_once_it_is_out_of_date(built):
    verdicts = [[line for line in built.build("replay").splitlines() if "too late" in line] for _ in range(2)]
    assert verdicts[0] == verdicts[1] and verdicts[0][0].endswith(str(built / "results/replay.csv"))
    built.write("raw/stream-c.ndjson", steady(400, 403))
    said = built.build("processed/tidy.parquet", "--quiet")
    assert "out of date until their targets are built again: results/replay.csv" in said
    assert not built.jobs(said) and len(said.splitlines()) < 12
