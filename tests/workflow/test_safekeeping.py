"""No file is lost that Tagmill did not write as it stands."""

import hashlib
import os
import shutil
from pathlib import Path

import pytest

from scripts.errors import Refusal
from scripts.workflow.manifest import COMMITTED_REPORT, MANIFEST
from scripts.workflow.safekeeping import FileKeeper
from tests.folder import ROOT
from tests.workflow.earlier import record_job


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("processed").mkdir()


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def run_job(output, files, keeper=None):
    keeper = keeper or FileKeeper()
    keeper.manifest.compact()
    keeper.before_job([output])
    for name, text in files.items():
        write(name, text)
    keeper.after_job([output])
    return keeper


def kept(folder=Path()):
    files = (path for path in (folder / "kept").rglob("*") if path.is_file())
    return {"/".join(path.relative_to(folder).parts[2:]): path.read_bytes() for path in files}


def test_a_file_of_the_users_is_kept_and_one_of_ours_is_not(here):
    write("REPORT.md", "mine")
    note = run_job("REPORT.md", {"REPORT.md": "ours"}).note()
    assert "REPORT.md" in note.text and Path(note.path).read_text() == "mine"
    os.utime("REPORT.md", (0, 0))
    assert run_job("REPORT.md", {"REPORT.md": "next"}).note() is None
    write("REPORT.md", "NEXT")
    second = run_job("REPORT.md", {"REPORT.md": "last"}).note()
    assert [Path(each.path).read_text() for each in (note, second)] == ["mine", "NEXT"]


def test_in_a_folder_that_goes_whole_only_the_users_files_are_kept(here):
    run_job("results/bdf", {"results/bdf/a.csv": "ours", "results/bdf/b.csv": "ours"})
    write("results/bdf/b.csv", "edited")
    write("results/bdf/notes/c.txt", "mine")
    write("results/bdf/.snakemake_timestamp", "")
    FileKeeper().keep(["results/bdf"])
    assert set(kept()) == {"results/bdf/b.csv", "results/bdf/notes/c.txt"}


def test_a_file_that_is_made_again_as_it_was_leaves_no_copy(here):
    write("results/a.csv", "ours")
    assert run_job("results/a.csv", {"results/a.csv": "ours"}).note() is None
    assert not Path("kept").exists()


def test_after_a_kill_only_a_working_file_is_taken_for_ours(here):
    outputs = ["processed/tidy.parquet", "REPORT.md"]
    FileKeeper().before_job(outputs)
    for name in outputs:
        write(name, "half")
    with MANIFEST.open("a") as manifest:
        manifest.write('{"path": "torn')
    FileKeeper().keep(outputs)
    assert set(kept()) == {"REPORT.md"}


def test_an_earlier_releases_files_are_told_from_edited_ones(here):
    record_job("REPORT.md")
    record_job("results/gate.csv")
    os.utime("REPORT.md", (0, Path("REPORT.md").stat().st_mtime + 1))
    FileKeeper().keep(["REPORT.md", "results/gate.csv"])
    assert set(kept()) == {"REPORT.md"}


def test_the_report_of_a_fresh_clone_is_ours(here):
    digest = hashlib.sha256(Path(shutil.copy(ROOT / "REPORT.md", ".")).read_bytes()).hexdigest()
    assert digest in COMMITTED_REPORT.read_text(), "run: sha256sum REPORT.md > examples/REPORT.md.sha256"
    assert run_job("REPORT.md", {"REPORT.md": "of my plant"}).note() is None


def test_a_file_that_cannot_be_kept_stops_the_build(here):
    write("REPORT.md", "mine")
    write("kept", "in the way")
    with pytest.raises(Refusal, match=r"REPORT\.md .* move it yourself"):
        FileKeeper().keep(["REPORT.md"])
    assert Path("REPORT.md").read_text() == "mine"


def test_neither_a_rerun_nor_a_clean_up_nor_delete_all_output_loses_a_file(built):
    def edit(*names):
        return {name: built.write(name, f"my {name}").read_bytes() for name in names}

    mine = edit("REPORT.md", "processed/captures/notes.txt")
    assert "would move your own or edited REPORT.md and processed" in built.build("-n", "--forcerun", "report")
    built.build("--touch", "--forcerun", "report")
    assert not (built / "kept").exists()
    assert "kept your own or edited REPORT.md and" in built.build("--forcerun", "report")
    assert kept(built.path) == mine and built.read("REPORT.md").startswith("# Plant report")

    mine |= edit("results/tag_table.csv", "results/sweep/notes.txt")
    (built / "raw/stream-b.ndjson").unlink()
    built.build("processed/contract.json")
    assert kept(built.path) == mine and not (built / "results/sweep").exists()

    more = edit("results/review.xlsx")
    built.build("--delete-all-output", "-n")
    assert kept(built.path) == mine
    assert "kept your own or edited results/review.xlsx" in built.build("--delete-all-output")
    assert kept(built.path) == mine | more and built.results() == {}
