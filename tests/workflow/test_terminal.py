"""What a build, a dry run and a refusal print."""

import os
import re
import signal
import subprocess
import sys

import pytest

from scripts.workflow import display, journal
from scripts.workflow.reasons import changes
from tests.plant.made import birth, sample, steady
from tests.waiting import wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX's limits, signals or terminals")


def test_a_build_is_short_and_ends_with_its_findings(folder):
    folder.write("raw/stream-a.ndjson", [birth(), *steady(0, 200), sample(200, level=999), "torn\n"])
    folder.write("raw/notes.json", "{}")
    said = folder.build()
    assert len(said.splitlines()) < 35 and not re.search(r"\.(py|j2|js|smk)\b", said)
    ending = [
        "tagmill: raw/notes.json is not read: a capture is named stream-<anything>.ndjson or .ndjson.gz. Rename it.",
        "",
        "Plant",
        "  No disturbance found.",
        "  467 of 601 readings kept; 133 were repeats.",
        f"  1 quarantined (1 as out of range): {folder / 'processed/quarantine.parquet'}",
        f"  1 line unreadable: {folder / 'processed/rejected_lines.parquet'}",
        f"  133 grid cells filled (22.2%): {folder / 'processed/fills.parquet'}",
        f"  Workbook: {folder / 'results/review.xlsx'}",
        f"  Report: {folder / 'REPORT.md'}",
        f"  Charts: {folder / 'results/report.html'}",
    ]
    assert said.splitlines()[-len(ending) :] == ending
    again = folder.build()
    assert "Nothing to be done" in again and again.splitlines()[-len(ending) :] == ending
    assert "localrule grid:" in min(folder.path.glob(".snakemake/log/*")).read_text()


def test_a_dry_run_says_why(built):
    why = built.reasons("--config", "fill_continuous=hold", "max_gap_minutes=null")
    assert why["grid_join"] == (
        "the setting fill_continuous changed from interpolate to hold; "
        "the setting max_gap_minutes changed from 240 to null"
    )
    assert why["workbook"] == "it follows disturbances, overview and review"
    assert built.reasons("--config", "period=2026-03")["review"] == "the setting period changed"
    assert built.reasons("--forcerun", "gate") == {"gate": "forced execution"}
    (built / "results/gate.csv").unlink()
    assert built.reasons() == {"gate": "results/gate.csv is missing"}
    os.utime(built.write("raw/stream-b.ndjson", steady(200, 300)), (0, 0))
    assert built.reasons()["decode"] == "raw/stream-b.ndjson changed"
    built.write("raw/historian/new.csv", "time,a\n")
    assert built.reasons()["decode_export"] == "it has not been built"


def test_a_change_is_named_whatever_the_parameter_holds():
    period = ["2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z"]
    assert changes({"quiet_period": None, "detector": "a", "a": 1}, {"quiet_period": period, "detector": "a"}) == [
        "the setting quiet_period changed"
    ]
    assert changes({"test_id": None}, {"test_id": "7"}) == [
        "test_id in the setting battery_files changed from null to 7"
    ]


@pytest.mark.parametrize("options", [[], ["--no-hooks"], ["--keep-going"], ["--quiet", "all"]], ids=str)
def test_a_refusal_is_the_last_thing_printed(folder, options):
    folder.write("raw/stream-a.ndjson", steady(0, 3))
    assert re.fullmatch(r"stream-a.ndjson: no birth message, .* topic\.", folder.refusal(*options))


def test_a_refusal_comes_after_the_note_that_may_explain_it(folder):
    folder.write("raw/stream-a.ndjson", steady(0, 3))
    folder.write("raw/stream-0.json", birth())
    note, refusal = folder.run("processed/contract.json").stdout.splitlines()[-2:]
    assert "raw/stream-0.json is not read" in note and "no birth message" in refusal


def test_a_fault_in_the_code_is_not_hidden(built, checkout):
    (checkout / "scripts/plant/steps/gate.py").write_text("raise KeyError('a bug')\n")
    said = built.run(
        "results/gate.csv", "results/clocks.csv", "-k", "--config", "clocks_tag=none_such", root=checkout
    ).stdout
    assert "KeyError: 'a bug'" in said and "Error in rule gate" in said and "Error in rule clocks" not in said
    assert said.splitlines()[-1].startswith("tagmill: the setting `clocks_tag`")


def test_a_files_name_cannot_steer_the_terminal(folder):
    folder.write("raw/battery/a\x1b[2J.csv", "no export\n")
    said = folder.run().stdout
    assert "\x1b" not in said and r"raw/battery/a\x1b[2J.csv: no header" in said


@posix
@pytest.mark.parametrize(("cap", "what"), [(10**6, "results/report.html cannot be written"), (3000, "its own files")])
@pytest.mark.system
def test_a_cap_on_file_size_is_a_refusal(built, cap, what):
    import resource

    expected = built.results()
    (built / "results/report.html").unlink()  # or Snakemake fails first, on its copy of it
    command, limit = built.command("--forcerun", "page"), lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert result.returncode and "Traceback" not in result.stderr and "Error" not in result.stderr
    assert re.fullmatch(f"tagmill: .*{what}: a file reached the cap on its size.*", result.stderr.splitlines()[-1])
    assert built.results().items() <= expected.items()
    built.build()
    assert built.results() == expected


@posix
@pytest.mark.system
def test_ctrl_c_stops_a_build_without_a_traceback(built):
    (log := built / "processed/logs/page.log").unlink()
    with subprocess.Popen(
        built.command("-c1", "--forcerun", "page"), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as build:
        wait_for(lambda: log.exists() or build.poll() is not None, step=0.001)
        os.killpg(build.pid, signal.SIGINT)
        said = build.stderr.read()
    assert build.returncode and "Traceback" not in said
    assert said.splitlines()[-1] == "tagmill: stopped. The same command goes on from here."


def test_a_long_job_shows_how_far_it_has_got(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(journal, "PROGRESS_SECONDS", 0)
    monkeypatch.setattr(journal, "_writer", journal._Writer())
    monkeypatch.setattr(display, "LINE_SECONDS", 0.1)
    journal.begin(log := tmp_path / "log")
    parts = journal.tracked("abcd", 4)
    assert [next(parts), next(parts)] == ["a", "b"]
    shown, said = display.Display(), []
    shown.start(7, "decode a", log, total=12)
    wait_for(lambda: said.append(capsys.readouterr().err) or "after" in said[-1])
    shown.close()
    assert re.match(r"\[ 1/12\] decode a\n    decode a: 25% after \d+ s", "".join(said))
