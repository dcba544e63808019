"""A long record is worked on in parts. Where their edges fall changes nothing."""

import io
import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xlsxwriter import Workbook

from scripts.errors import Refusal
from scripts.formats import lines
from scripts.plant.steps import decode
from tests.plant.made import birth, process, review_of, sample, steady, windows_of
from tests.plant.test_exports import ISO, exported
from tests.plant.test_sparkplug import LIFE


@contextmanager
def small_parts(size=7):
    sizes = {
        "formats.parts.PART_ROWS": size,
        "formats.lines.BLOCK_BYTES": 150 * size,
        "formats.long_text.FIRST_CHARACTERS": 100 * size,
        "formats.long_text.PART_CHARACTERS": 30 * size,
        "formats.long_text.OPENING_LINES": 2,
        "formats.long_text.WIDE_PART_FACTOR": 1,
        "formats.long_sheets.OPENING_LINES": 2,
        "formats.long_sheets.FIRST_CELLS": size,
        "formats.long_sheets.PART_CELLS": size,
        "plant.ingest.historian.melting.LEAST_WIDE_CELLS": size,
        "plant.steps.validate.PART_ROWS": size,
        "plant.model.partitions.BATCH_READINGS": size,
        "plant.model.partitions.PARTITION_READINGS": 6 * size,
        "plant.review.lines.READINGS_PER_TAG": 2,
        "plant.tables.grid_context.SLAB_CELLS": 2 * size,
        "plant.tables.grid_context.WIDE_SLAB_CELLS": 2 * size,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in sizes.items():
            patch.setattr(f"scripts.{name}", value)
        yield


def assert_same(parted, whole):
    for name in ("tidy", "grid", "segments", "gaps", "rejected"):
        assert getattr(parted, name).equals(getattr(whole, name)), name
    for name in ("quarantine", "fills"):
        ours, theirs = getattr(parted, name), getattr(whole, name)
        assert ours.sort(ours.columns).equals(theirs.sort(ours.columns)), name
    assert (parted.summary, parted.duplicates) == (whole.summary, whole.duplicates)
    assert (parted.plant.tags, parted.plant.suited) == (whole.plant.tags, whole.plant.suited)


# A minute that may come twice, with the same value or another, and how late it comes.
SAMPLES = st.tuples(st.integers(0, 70), st.sampled_from(["level", "flow", "purity"]), st.sampled_from([1, 2, 5, None]))


@given(
    samples=st.lists(st.tuples(SAMPLES, st.integers(0, 40)), min_size=25, max_size=60),
    size=st.integers(3, 30),
    fill=st.sampled_from(["interpolate", "nearest", "none"]),
    max_gap=st.sampled_from([3, 12, None]),
)
def test_late_repeated_and_missing_readings_across_the_edges(samples, size, fill, max_gap):
    by_arrival = sorted(samples, key=lambda each: each[0][0] + each[1])
    sent = [sample(minute, minute + late, **{tag: value}) for (minute, tag, value), late in by_arrival]
    files = [birth(), sample(0, level=1), *sent[:20]], sent[20:]
    chosen = {"fill_continuous": fill, "max_gap_minutes": max_gap, "segment_gap_minutes": 5}
    whole = process(*files, **chosen)
    with small_parts(size):
        assert_same(process(*files, **chosen), whole)


def test_a_window_across_the_edges():
    lines = [birth(), *steady(0, 50), *steady(55, 100)]
    with small_parts():
        parted = windows_of(process(lines), 30)
    assert len(parted) == 4 and parted.equals(windows_of(process(lines), 30))


def test_a_sensors_health_across_the_edges(monkeypatch):
    lines = [
        sample(minute, level=minute if not 30 <= minute < 70 else 30, flow=1)
        for minute in range(100)
        if not 8 < minute < 25
    ]

    def health():
        result = process([birth(), *lines])
        return review_of(result).tags

    whole = health()
    monkeypatch.setattr("scripts.plant.model.grid_record.ROWS_AT_ONCE", 5)
    with small_parts():
        assert health().equals(whole)
    assert whole.select("longest_hole_min", "stuck_stretches", "longest_stuck_min").row(0) == (16, 1, 39)


def test_a_held_sparkplug_value_across_the_edges():
    whole = process(sparkplug=LIFE)
    with small_parts(4):
        assert_same(process(sparkplug=LIFE), whole)


def record(start=datetime(2026, 3, 12, 22), minutes=2):
    """One tag comes on late, one is slow, and one has words among its numbers."""
    row = np.arange(90)
    return pl.DataFrame(
        {
            "Time": [start + timedelta(minutes=minutes * int(each)) for each in row],
            "a": np.where(row % 17 == 16, np.nan, row * 1.5),
            "late": np.where(row < 60, np.nan, row / 4),
            "slow": np.where(row % 10, np.nan, row),
        }
    ).fill_nan(None)


def as_parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


def with_line(text, number, line):
    rows = text.splitlines(keepends=True)
    return "".join([*rows[:number], line, *rows[number:]])


def switching(**columns):
    """Each column holds one text for sixty rows, and then another."""
    cells = {name: pl.Series([early] * 60 + [late] * 30).replace("", None) for name, (early, late) in columns.items()}
    return record().select("Time", **cells).write_csv(separator=";", **ISO)


CLEAN, LONG = record().write_csv(**ISO), record().unpivot(index="Time", variable_name="Tag", value_name="Value")
WHOLE_AT_FIRST = record().with_columns(pl.col("a").cast(pl.Int64), pl.col("slow").cast(pl.Int64))
FORMS = {
    "wide": CLEAN,
    "newest first": record().reverse().write_csv(**ISO),
    "long, by tag": LONG.write_csv(**ISO),
    "long, by time": LONG.sort("Time", maintain_order=True).write_csv(**ISO),
    "parquet": as_parquet(record()),
    "parquet, long": as_parquet(LONG),
    "quoted, with CRLF": record().write_csv(quote_style="always", line_terminator="\r\n", **ISO),
    "UTF-16": CLEAN.encode("utf-16"),
    "day first, which only a late row shows": record().write_csv(datetime_format="%d/%m/%Y %H:%M"),
    "decimal commas that come late": WHOLE_AT_FIRST.write_csv(separator=";", decimal_comma=True, **ISO),
    "a late word in Latin-1": with_line(CLEAN, 70, "2026-03-13 00:17:00,Störung,,\n").encode("latin-1"),
    "in no order": record().sample(fraction=1, shuffle=True, seed=0).write_csv(**ISO),
    "odd rows after even": pl.concat([record()[::2], record()[1::2]]).write_csv(**ISO),
    "three times over": as_parquet(pl.concat([record()] * 3)),
    "a mark that only early rows show": switching(a=("1,5", "1,234"), b=("2.5", "2.5")),
    "a mark that only late rows show": switching(a=("1.234", "999,5"), b=("1", "1")),
    "thousands that only late rows show": switching(a=("1,234", "999.5")).replace(";", "\t"),
    "a status that is empty at first": switching(a=("1", "2"), b=("1", "2"), a_status=("", "Good")),
    "a status that is bad at first": switching(a=("1", "2"), b=("1", "2"), a_status=("0", "192")),
    "a quality in words and then in codes": switching(a=("1", "2"), b=("1", "2"), a_quality=("Bad", "192")),
    "the header again": with_line(CLEAN, 50, "Time,a,late,slow\n"),
    "empty rows": with_line(with_line(CLEAN, 50, "\n"), 80, ",,,\n"),
    "a short row": with_line(CLEAN, 50, "2026-03-12 23:37:00,7\n"),
    "a long row": with_line(CLEAN, 50, "2026-03-12 23:37:00,7,1,2,3,4\n"),
    "a torn last row": CLEAN[:-9],
}


@pytest.mark.parametrize("form", FORMS)
def test_an_export_reads_the_same_in_parts(form):
    whole = exported(FORMS[form])
    with small_parts():
        assert_same(exported(FORMS[form]), whole)
    assert len(whole.grid) == (89 if "torn" in form else 90)


def test_sheets_that_repeat_each_other_keep_their_interval():
    with Workbook(file := io.BytesIO()) as book:
        for name in "abc":
            record().write_excel(book, name)
    assert exported(file.getvalue()).grid["event_time"].equals(exported(CLEAN).grid["event_time"])


def test_a_stored_number_has_no_decimal_mark_to_guess():
    table = record().select("Time", a=pl.lit(24.125), b=pl.lit("1,5"))
    with small_parts():
        assert set(exported(as_parquet(table)).grid.select("a", "b").rows()) == {(24.125, 1.5)}


def test_a_parquet_column_that_is_no_text_or_number_is_refused():
    with pytest.raises(Refusal, match="not a flat Parquet table"):
        exported(as_parquet(record().with_columns(age=pl.col("Time").diff())))


def test_a_very_wide_files_first_part_has_rows_enough_to_show_its_pairs(monkeypatch):
    pairs = record().select("Time", "a", pl.when(pl.col("late").is_not_null()).then("Time").alias("Time 2"), "late")
    monkeypatch.setattr("scripts.formats.long_text.FIRST_CHARACTERS", 500)
    assert [tag.name for tag in exported(pairs.write_csv(**ISO)).plant.tags] == ["a", "late"]


def test_the_hour_that_a_zone_repeats_across_the_edges():
    true = record(datetime(2026, 10, 24, 23, 30, tzinfo=UTC))
    local = true.with_columns(pl.col("Time").dt.convert_time_zone("Europe/Berlin")).write_csv(**ISO)
    with small_parts():
        result = exported(local, timezone="Europe/Berlin")
    assert result.grid["event_time"].to_list() == true["Time"].to_list() and result.quarantine.is_empty()


def test_a_key_that_is_not_read_keeps_lines_on_the_quick_path(monkeypatch):
    plain = steady(0, 30)
    extended = [json.dumps(json.loads(line) | {"qos": 1, "via": {"hops": ["a", "b"]}}) + "\n" for line in plain]
    expected, parsed, parse = process([birth(), *plain]).tidy, [], decode.parse
    monkeypatch.setattr(decode, "parse", lambda text: parsed.append(text) or parse(text))
    assert process([birth(), *extended]).tidy.equals(expected)
    assert parsed == [birth().strip()]


def test_too_many_columns_are_refused_before_any_is_decoded(monkeypatch):
    monkeypatch.setattr("scripts.plant.ingest.historian.tables.Rows", None)
    monkeypatch.setattr("scripts.plant.ingest.historian.naming.MAX_TAGS", 1000)
    header = "Time," + ",".join(f"t{index}" for index in range(1001))
    rows = [f"2026-03-14 00:0{minute}:00" + ",1" * 1001 for minute in range(3)]
    with pytest.raises(Refusal, match="tags or more, and the limit is 1,000"):
        exported("\n".join([header, *rows]))


def test_a_line_one_byte_past_the_limit_is_refused(tmp_path):
    (path := tmp_path / "a").write_bytes(b"{}\n" + b"x" * lines.MAX_LINE_BYTES + b"\n")
    assert sum(map(len, lines.chunks(path))) == path.stat().st_size
    path.write_bytes(b"{}\n" + b"x" * (lines.MAX_LINE_BYTES + 1) + b"\n")
    with pytest.raises(Refusal, match="longer than 32 MB"):
        list(lines.chunks(path))


def test_an_exports_oversized_grid_is_refused_in_its_own_terms():
    with pytest.raises(Refusal, match="Set `sample_interval_seconds` to more than") as refusal:
        exported(CLEAN, sample_interval_seconds=0.001)
    assert "birth" not in str(refusal.value)
