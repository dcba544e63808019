"""The exact jobs that a dry run lists after each kind of change."""

import os
import shutil

import pytest

from scripts.workflow.plan import WHOLE_BATCH
from tests.plant.made import steady

REPORTS = {"report", "page"}
AFTER_WINDOWS = {"windows", "disturbances", "overview", "workbook"} | REPORTS
AFTER_GRID = {"grid", "review"} | AFTER_WINDOWS
MERGED = {"deduplicate", "tidy_join", "gate", "watermark", "clocks", "grid_join"} | AFTER_GRID
WHOLE = {"contract"} | MERGED


def jobs(rule, captures):
    return {f"{rule}:stream-{name}.ndjson" for name in captures}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], set()),
        (
            [
                "window_minutes=30.0",
                "watermark_allowances=[0,15,30,60,120,180,240,360]",
                "plant=null",
                "unit_ranges={kW: [-2e6, 2e6]}",
            ],
            set(),
        ),
        (["watermark_allowances=[0,45]"], {"watermark"} | REPORTS),
        (["fill_continuous=hold"], {"grid_join"} | AFTER_GRID),
        (["fill_continuous=hold", "fill_analyser=interpolate"], {"grid_join"} | AFTER_GRID),
        (["window_minutes=15"], {"clocks"} | AFTER_WINDOWS),
        (["shifts={day: '06:00', night: '18:00'}"], {"review", "overview", "workbook"} | REPORTS),
        (["period=2026-03", "running_when=flow>0"], {"review", "disturbances", "overview", "workbook"} | REPORTS),
        (["sensitivity=high"], {"disturbances", "overview", "workbook"} | REPORTS),
        (["tag_ranges={level: [0, 60]}"], jobs("validate", "ab") | MERGED),
    ],
    ids=lambda value: " ".join(value)[:40] if isinstance(value, list) else "",
)
def test_a_setting_rebuilds_exactly_what_is_downstream(built, overrides, expected):
    assert built.planned(*(["--config", *overrides] if overrides else [])) == expected


def test_a_folders_config_overlays_the_defaults_and_the_command_line_overlays_it(built):
    built.write("config.yaml", "fill_analyser: nearest\n")
    assert built.planned() == {"grid_join"} | AFTER_GRID
    assert built.planned("--config", "fill_analyser=hold") == set()


def test_appending_to_a_capture_even_under_its_old_date(built):
    path = built / "raw/stream-b.ndjson"
    before = path.stat()
    path.write_text(path.read_text() + "".join(steady(400, 410)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert built.planned() == jobs("decode", "b") | jobs("validate", "b") | WHOLE


def test_adding_a_capture(built):
    built.write("raw/stream-c.ndjson", steady(400, 410))
    assert built.planned() == jobs("decode", "c") | jobs("validate", "c") | WHOLE


def test_removing_a_capture(built):
    (built / "raw/stream-b.ndjson").unlink()
    assert built.planned() == WHOLE


def test_deleting_snakemakes_records_rebuilds_everything(built):
    shutil.rmtree(built / ".snakemake")
    assert built.planned("--config", "fill_continuous=hold") == jobs("decode", "ab") | jobs(
        "validate", "ab"
    ) | WHOLE | {"explain"}


def test_editing_code_or_a_template(built, checkout):
    def edit(*patterns):
        for path in (path for pattern in patterns for path in checkout.glob(f"scripts/{pattern}")):
            path.write_text(path.read_text() + "\n# edited\n")

    built.build(root=checkout)
    edit("live/*.py", "simulator/*.py", "battery/**/*.py", "workflow/broker_url.py", "workflow/session.py")
    edit("workflow/locks.py", "workflow/job.py", "workflow/journal.py", "workflow/terminal.py")
    assert built.planned(root=checkout) == set()
    edit("plant/report/templates/stream.md.j2")
    assert built.reasons(root=checkout) == {"report": "its code changed"}
    edit("plant/tables/tumbling.py")
    assert built.planned(root=checkout) == AFTER_WINDOWS
    edit("plant/tables/holes.py")
    assert built.planned(root=checkout) == {"grid_join"} | AFTER_GRID


def test_an_entry_for_one_export_leaves_another_jobs_exports_decoded(folder):
    for day in range(WHOLE_BATCH + 1):
        folder.write(
            f"raw/historian/{day:02}.csv", f"time,a\n2026-03-01 00:{day:02}:00,1\n2026-03-01 00:{day:02}:30,2\n"
        )
    target = "processed/contract.json"
    folder.build(target)
    folder.write("config.yaml", "historian_files: {32.csv: {timezone: Europe/Oslo}}")
    assert folder.planned(target) == {"decode_export:historian/32.csv", "contract"}


def test_exports_alone_build_nothing_on_arrivals_unless_it_is_asked_for(folder):
    folder.write("raw/historian/a.csv", "time,a\n2026-03-01 00:00,1\n2026-03-01 00:01,2\n")
    assert folder.planned().isdisjoint({"watermark", "clocks", "gate", "explain"})
    assert "watermark" in folder.planned("results/watermark.csv")


def test_a_refresh_builds_the_page_without_the_single_files(built):
    built.write("raw/stream-c.ndjson", steady(400, 410))
    assert built.planned() - built.planned("refresh") == {
        "deduplicate",
        "grid",
        "windows",
        "gate",
        "report",
        "workbook",
    }
