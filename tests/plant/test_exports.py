"""Historian and logger exports."""

import io
import shutil
from datetime import timedelta

import polars as pl
import pytest

from scripts.errors import Refusal
from scripts.workflow.auto import AutoValues
from tests.plant.made import at, birth, process, sample

WIDE = pl.DataFrame(
    {
        "Time": [at(minute).replace(tzinfo=None) + timedelta(days=13) for minute in range(6)],
        "a": [1.5, 2, None, 4, 5, 6],
        "b": range(6),
    }
)
LONG = WIDE.unpivot(index="Time", variable_name="TagName", value_name="Value")
ISO = {"datetime_format": "%Y-%m-%d %H:%M:%S"}


def saved(method):
    getattr(WIDE, method)(file := io.BytesIO())
    return file.getvalue()


def exported(text, *streams, **changes):
    return process(*streams, exports=[text], **({"max_gap_minutes": "auto"} | changes))


FORMS = {
    "csv": WIDE.write_csv(**ISO),
    "title": "Plant 7\nExported,2026-04-01 09:00\n\n" + WIDE.write_csv(**ISO) + "\n\n",
    "german": WIDE.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M").encode("utf-16"),
    "newest first": WIDE.reverse().write_csv(separator="\t", datetime_format="%m/%d/%Y %I:%M %p"),
    "date and time": WIDE.select(
        pl.col("Time").dt.date().alias("Date"), pl.col("Time").dt.to_string("%H:%M"), "a", "b"
    ).write_csv(),
    "time last": WIDE.select("a", "b", "Time").write_csv(**ISO),
    "unix": WIDE.with_columns(pl.col("Time").dt.epoch("ms")).write_csv(),
    "numbered rows": WIDE.with_row_index("").write_csv(**ISO),
    "pairs": WIDE.select("Time", "a", pl.col("Time").alias("Time b"), "b").write_csv(**ISO),
    "toa5": '"TOA5","s","CR1000","1","os","p"\n"TIMESTAMP","RECORD","a","b"\n"TS","RN","",""\n"","","Avg","Smp"\n'
    + WIDE.select("Time", pl.int_range(6), "a", "b").write_csv(include_header=False, **ISO),
    "long": LONG.select("TagName", "Time", "Value", Quality=192).write_csv(**ISO),
    "xlsx": saved("write_excel"),
    "parquet": saved("write_parquet"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_grid(form):
    result = exported(FORMS[form])
    assert result.grid["event_time"].dt.replace_time_zone(None).equals(WIDE["Time"])
    assert result.grid.drop("event_time", "segment").to_dict(as_series=False) == {
        "a": [1.5, 2, 3, 4, 5, 6],
        "b": list(range(6)),
        "a_filled": [row == 2 for row in range(6)],
        "b_filled": [False] * 6,
    }
    assert result.quarantine.is_empty() and result.tidy["received_at"].is_null().all()


def rows(header, *cells):
    return header + "\n" + "".join(f"2026-03-01 00:{minute:02},{text}\n" for minute, text in enumerate(cells))


def test_text_sentinels_and_bad_quality_are_quarantined():
    result = exported(
        rows(
            "time,tag,value,status",
            "a,1,Good",
            "a,I/O Timeout,Good",
            "a,-999,Good",
            "a,4,Bad Input",
            "a,5,Questionable",
            "a,6,",
        )
    )
    assert result.quarantine.select("line", "reason", "value_text").rows() == [
        (3, "not a finite number", "I/O Timeout"),
        (4, "sentinel", None),
        (5, "bad status", None),
        (6, "uncertain status", None),
    ]
    assert result.fills.select("value", "cause").rows() == [(value, "quarantined") for value in (2, 3, 4, 5)]


def test_a_units_row_and_a_tag_table():
    table = "Tag;Description;Min;Max;Stepped\nvalve;Inlet valve;;;yes\nflow;;0;9,5;\n"
    result = exported(rows("time,valve,flow\n,[%],m3/h", "0,1", ",99", "100,3", "100,4"), tag_table=table)
    assert [(tag.label, tag.unit) for tag in result.plant.tags] == [("Inlet valve", "%"), ("flow", "m3/h")]
    assert result.grid.select("valve", "flow").rows() == [(0, 1), (0, 2), (100, 3), (100, 4)]


@pytest.mark.parametrize("bound", ["NaN", "inf"])
def test_a_range_that_is_no_finite_number_is_named(bound):
    with pytest.raises(Refusal, match=f"line 2: `{bound}` is not understood"):
        exported(rows("time,flow", 1, 2), tag_table=f"tag,min,max\nflow,0,{bound}\n")


def test_a_faster_tag_is_averaged_by_time_and_a_slower_one_is_filled():
    readings = [(name, 60 * minute, minute) for name in "abc" for minute in range(41)]
    readings += [("fast", 45, 0), ("fast", 51, 10), ("fast", 57, 20), ("slow", 0, 0), ("slow", 2400, 40)]
    result = exported(
        "tag,time,value\n"
        + "".join(f"{name},{at(second / 60).isoformat()},{value}\n" for name, second, value in readings)
    )
    assert result.grid["fast"][1] == pytest.approx((18 * 0 + 6 * 10 + 36 * 20) / 60)
    assert result.summary["readings_resampled_away"] == 2
    assert result.grid["slow"].to_list() == pytest.approx(list(range(41)))
    assert set(result.fills.filter(tag="slow")["cause"]) == {"between samples"}


def test_the_repeated_hour_loses_nothing():
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    text = "tag,time,value\n" + "".join(
        f"{tag},2026-10-25 {time},{value}\n" for tag in "ab" for value, time in enumerate(times)
    )
    assert exported(text, timezone="Europe/Oslo").grid.select("a", "b").rows() == [(value, value) for value in range(6)]


def test_a_date_order_that_the_file_cannot_settle_is_not_guessed():
    text = "time,a\n01/02/2026 23:00,1\n01/02/2026 23:30,2\n"
    with pytest.raises(Refusal, match="Set `date_order`"):
        exported(text)
    assert exported(text, date_order="DMY").grid["event_time"][0].month == 2
    assert exported(text + "01/03/2026 00:00,3\n").grid["event_time"][0].month == 1


def test_an_export_backfills_a_streams_outage():
    stream = [birth(), *(sample(minute, level=minute) for minute in (0, 1, 4))]
    result = exported(rows("time,level", 0, 1, 20, 30, 40), stream)
    assert result.grid.select("level", "level_filled").rows() == [(value, False) for value in (0, 1, 20, 30, 4)]
    assert (result.duplicates, result.quarantine["reason"].to_list()) == (2, ["conflict"])
    assert result.plant.suited == AutoValues(30, 240)


@pytest.mark.parametrize(("seconds", "count", "window"), [(1, 1200, 0.5), (900, 96, 60), (900, 35_040, 1440)])
def test_the_default_window_suits_the_record(seconds, count, window):
    table = pl.select(time=at(0) + pl.int_range(count) * timedelta(seconds=seconds), a=1)
    assert exported(table.write_csv()).plant.suited == AutoValues(window, 16 * seconds / 60)


@pytest.mark.parametrize(
    ("text", "cause"), [("", "is empty"), ("a,b\n1,2\n3,4\n", "no rows have a date"), (rows("", 1, 2), "no header")]
)
def test_an_unusable_export_is_named(text, cause):
    with pytest.raises(Refusal, match=f"raw/historian/0: .*{cause}"):
        exported(text)


def test_the_report_invents_no_arrival_clock(folder, open_page, subtests):
    folder.write("raw/historian/log.csv", FORMS["csv"])
    folder.build()
    report = folder.read("REPORT.md")
    assert not any(word in report for word in ("does not apply", "clock", "watermark", "Allow"))
    assert not (folder / "results/watermark.csv").exists()
    folder.build("results/watermark.csv", "results/clocks.csv")
    assert folder.read("results/watermark.csv").is_empty() and folder.read("results/clocks.csv").is_empty()
    with subtests.test("in a browser"):
        assert "Arrival" not in open_page(folder / "results/report.html").inner_text("body")


@pytest.mark.parametrize(
    ("name", "lines", "tags", "sentinels"),
    [
        ("pump-valve1-0.csv", 1147, 10, 0),
        ("pump-other-9.csv", 1144, 10, 0),
        ("weather-station.dat", 1351, 19, 0),
        ("four-signals.csv", 96, 4, 9),
    ],
)
def test_a_real_export_builds_with_every_cell_accounted_for(reference, folder, name, lines, tags, sentinels):
    shutil.copyfile(reference / "historian" / name, folder.write(f"raw/historian/{name}", ""))
    folder.build("results/counts.json")
    counts = folder.read("results/counts.json")
    assert counts["tidy"] + counts["duplicates"] + counts["quarantined"] + counts["export_empty_cells"] == lines * tags
    assert counts["quarantined_by_reason"].get("sentinel", 0) == sentinels


def test_a_status_column_is_a_quality_only_if_it_reads_as_one():
    result = exported(rows("time,a,a.Status,b,Status", "1,Good,5,1", "9,Bad,6,1", "3,Good,7,2"))
    assert result.grid.select("a", "b", "Status").rows() == [(1, 5, 1), (2, 6, 1), (3, 7, 2)]
    assert result.quarantine.select("tag", "reason").rows() == [("a", "bad status")]


def test_signals_called_id_and_value_make_no_long_export():
    assert exported(rows("time,id,value", "1.5,5%", "2.5,6%", "1.5,7%")).grid.select("id", "value").rows() == [
        (1.5, 5),
        (2.5, 6),
        (1.5, 7),
    ]


def test_of_two_time_columns_the_finer_counts():
    text = "Date,Timestamp,a\n" + "".join(f"2026-03-01,2026-03-01 00:0{minute},{minute}\n" for minute in range(3))
    assert exported(text).grid["event_time"].to_list() == [at(minute) for minute in range(3)]


def test_a_loggers_over_range_code_is_a_sentinel_only_far_above_the_tags_other_values():
    rows = [f"{at(row):%F %T},{7999 if row % 9 == 0 else 12 + row % 4},{7990 + row % 12}\n" for row in range(45)]
    result = process(exports=["Time,temp,power\n" + "".join(rows)])
    assert result.quarantine.select("tag", "value", "reason").rows() == [("temp", 7999, "sentinel")] * 5
