"""Exports as they come from the field: read rightly, or refused with a config that reads them."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
import yaml

from scripts.errors import Refusal
from scripts.plant.tables.sanity_checks import FileLikeness
from scripts.workflow.settings import load
from tests.folder import ROOT
from tests.plant.exports import MINUTES, at, ramp, read, series, settled, t, table
from tests.plant.made import process
from tests.plant.test_parts import small_parts

DAY = 1440


def times(result):
    return result.tidy["event_time"].unique().sort().to_list()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.remove(book.worksheets[0])
    book.save(file := io.BytesIO())
    return file.getvalue()


def noise(level, minute):
    return round(level + np.random.default_rng(minute).normal(0, 0.5), 2)


def logged(level, first, preamble=""):
    return table(f"{preamble}Time,temp", lambda m: f"{t(m)},{noise(level, m)}", range(first, first + DAY, 20))


def rows(level, first):
    return [["Time", "temp"], *([t(m), noise(level, m)] for m in range(first, first + DAY, 20))]


CLOCKS = {
    "points in the time of day": ("Date;Time;P;;", lambda m: f"{at(m):%d/%m/%Y;%H.%M.%S};{m};;"),
    "points in both": ("Datum;Uhrzeit;P", lambda m: f"{at(m):%d.%m.%y;%H.%M.%S};{m}"),
    "a month in Chinese": ("Time Stamp,P", lambda m: f"17 - 三月 - 2026 {at(m):%T},{m}"),
    "a month in French first": ("Heure;P", lambda m: f"mar. 17 mars 2026 {at(m):%Hh%M};{m}"),
    "HHMM with its zone": ("Data;Hora;P", lambda m: f"{at(m):%Y/%m/%d;%H%M} UTC;{m}"),
    "HHMMSS": ("Date,Time,P", lambda m: f"{at(m):%Y%m%d},{int(f'{at(m):%H%M%S}')},{m}"),
    "a date at midnight": ("Date,Time,P", lambda m: f"3/17/2026 12:00:00 AM,{at(m):%T},{m}"),
    "a spreadsheet's days": ("Date,Time,P", lambda m: f"46098,{(480 + m) / DAY},{m}"),
    "a date over times of day": ('"Tue, 17 Mar 2026",P', lambda m: f"{at(m):%T},{m}"),
    "a start in the heading": ("minutes since 2026-03-17 08:00,P", lambda m: f"{m},{m}"),
    "an interval's end beside it": ("Date,Start,End,P", lambda m: f"{at(m):%F,%R},{at(m + 1):%R},{m}"),
    "other dates beside it": ("Hour,P,From", lambda m: f"{at(m):%d-%m-%Y %R},{m},01-03-2026"),
    "row names": ('"date","P"', lambda m: f'"{m + 61}","{t(m)}",{m}'),
    "times as row names": ('"P","Notes"', lambda m: f'"{t(m)}",{m},"none"'),
    "one name over a date and a time": ("# Timestamp P", lambda m: f"{t(m)} {m}"),
    "a database's id": ("id,Time,P", lambda m: f"{73081841 + 60 * m + m % 7},{t(m)},{m}"),
    "a table of metadata first": (
        "Source,Site,Time Zone\nX,12,0\nYear,Month,Day,Hour,Minute,P",
        lambda m: f"2026,3,17,8,{m},{m}",
    ),
}


@pytest.mark.parametrize("form", CLOCKS)
def test_each_gives_one_tag_at_the_right_times(form):
    result = read(table(*CLOCKS[form]))
    assert series(result) == {"P": ramp(0)} and times(result) == list(map(at, MINUTES))
    assert result.quarantine.is_empty()


def test_a_date_alone_is_a_time_in_the_zone_beside_it():
    result = read(table("Day,Time Zone,P", lambda day: f"2026/01/{day + 1:02},UTC+01:00,{day}"))
    assert times(result)[0] == datetime(2025, 12, 31, 23, tzinfo=UTC)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("opens_at", [1, 7])
def test_rows_after_midnight_may_keep_the_date_of_their_working_day(opens_at, newest_first):
    hours = range(opens_at, opens_at + 240)

    def row(hour):
        return f"2026-03-{17 + (hour - opens_at) // 24} {hour % 24:02}:00,{hour}"

    text = table("Time,P", row, hours[::-1] if newest_first else hours)
    assert times(read(text)) == [at(60 * (hour - 8)) for hour in hours]
    assert (
        times(_in_parts(text, 14)) == times(read(text)) and "moved to the next day" in read(text).exports[0].read_with
    )


@pytest.mark.parametrize("hours", [range(0, 24, 2), range(22, -1, -2)], ids=["oldest first", "newest first"])
def test_times_of_day_under_one_date_stay_on_it_for_each_tag(hours):
    text = "Date: 2026-03-17\nTag,Time,Value\n" + "".join(
        f"{tag},{hour:02}:00,{hour}\n" for tag in "ABC" for hour in hours
    )
    assert times(read(text)) == [at(60 * (hour - 8)) for hour in range(0, 24, 2)] and len(read(text).tidy) == 36


def test_columns_named_like_hours_are_tags_where_the_rows_have_their_times():
    text = table("Time," + ",".join(f"H{each}" for each in range(1, 25)), lambda m: t(m) + f",{m}" * 24)
    assert list(series(read(text))) == [f"H{each}" for each in range(1, 25)]


def test_a_day_that_is_pasted_twice_is_no_night_shift():
    result = read(table("Time,P", lambda hour: f"2026-03-17 {hour % 24:02}:00,{hour % 24}", range(48)))
    assert series(result) == {"P": list(range(24))} and result.duplicates == 24


def test_the_steel_meters_march(reference):
    tidy = read((reference / "historian/steel-meter.csv").read_bytes()).tidy.filter(tag="Usage_kWh")
    assert set(tidy["event_time"].diff()[1:]) == {timedelta(minutes=15)}
    in_march = pl.col("event_time") > datetime(2018, 3, 1, tzinfo=UTC)
    assert tidy.filter(in_march)["value"].sum() == pytest.approx(80230.41)


@pytest.mark.parametrize(
    "name", [lambda hour: f"{hour:02}:00-{hour + 1:02}:00", "{:02}:00".format, "H{}".format], ids=range(3)
)
def test_a_row_for_each_day_and_a_column_for_each_interval(name):
    header = ";".join(["Meter ID", "Day", *map(name, range(24)), "Total"])
    text = table(
        header, lambda day: ";".join(["m1", f"{17 + day}/03/2026", *map(str, range(24 * day, 24 * day + 25))]), range(9)
    )
    for result in (read(text), _in_parts(text), read(text, historian_files={"0": {"time": "Day"}})):
        assert series(result) == {"m1": list(range(216))} and result.exports[0].columns_not_read == "Total"
        assert times(result) == [at(60 * (hour - 8)) for hour in range(216)]


def test_a_row_for_each_series_and_a_column_for_each_date():
    lines = [["Meter", *map(t, MINUTES)], ["North", *ramp(100)], ["South", *ramp(200)]]
    assert series(read("".join(",".join(map(str, line)) + "\n" for line in lines))) == {
        "North": ramp(100),
        "South": ramp(200),
    }


def test_a_block_whose_time_column_has_another_name_is_another_table():
    blocks = (table(f"{name} time,{name}", lambda m: f"{t(m)},{m}") for name in ("Delivered", "Received"))
    assert series(read("".join(blocks))) == {"Delivered": ramp(0), "Received": ramp(0)}


def test_markup_under_a_workbooks_name_is_named():
    with pytest.raises(Refusal, match="it is XML or HTML"):
        read('\ufeff<?xml version="1.0"?>\n<Workbook></Workbook>')


def _in_parts(text, size=7):
    with small_parts(size):
        return read(text)


@pytest.mark.parametrize("form", ["{}/03/2026", "12:00:00 AM {}-03-2026"])
def test_dates_that_a_spreadsheet_took_the_wrong_way_round(form):
    cells = [datetime(2026, day, 3) if day <= 12 else form.format(day) for day in range(1, 21)]
    result = read(workbook(data=[["Date", "P"], *([cell, 1.5] for cell in cells)]))
    assert times(result) == [datetime(2026, 3, day, tzinfo=UTC) for day in range(1, 21)]


def test_names_on_two_lines():
    header = "                 Temp    Hi\n      Date  Time   Out  Temp  Temp"
    header = header.replace("Hi\n", " Hi   Low\n").replace(" Temp  ", "  Temp ", 1)
    assert list(series(read(table(header, lambda m: f"{at(m):%F %R}   1.5   2.5   0.5")))) == [
        "Temp Out",
        "Hi Temp",
        "Low Temp",
    ]


@pytest.mark.parametrize(
    ("preamble", "row"),
    [
        ("Logger\n  Start date / time =00:00:08\n[Data]\n30", "{} {} 1.5 2.5"),
        ("Model:,XY-7", "{},{}"),
        ("Interval,60", "{},{}"),
        ("Logger,Testo\nInterval,10", "{},{}"),
    ],
)
def test_a_setting_in_a_preamble_is_no_header(preamble, row):
    result = settled(table(preamble, lambda m: row.format(t(m), m)), cause="no header(?s:.*)header_line")
    assert next(iter(series(result).items()))[1] == ramp(0) and result.plant.tags[0].name.startswith("column")


@pytest.mark.parametrize(
    ("text", "cause", "stated"),
    [
        (table("secs,P", lambda m: f"{60 * m},{m}"), "no rows have a date", {}),
        (table("", lambda m: f"{60 * m},{m}"), "no header", {}),
        (table("Time;P", lambda m: f"{t(m)};{m}"), "none of Time;P holds numbers", {"separator": ","}),
        (table("Time,P", lambda m: f"{t(m)},{m}"), "no time", {"time": "Time", "time_format": "%d.%m.%Y"}),
    ],
    ids=range(4),
)
def test_the_config_that_a_refusal_prints_reads_the_file(text, cause, stated):
    assert list(series(settled(text, cause=cause, historian_files={"0": stated})).values()) == [ramp(0)]


def test_no_config_is_printed_that_does_not_work():
    with pytest.raises(Refusal) as refusal:
        read(table("Name,Size", lambda m: f"part {m * 7 % 11},{m * 5 % 13}"))
    assert "config.yaml" not in str(refusal.value) and "historian_files" in str(refusal.value)


@pytest.mark.parametrize(("day", "hour", "zone"), [("10-25", 2, "Europe/Berlin"), ("11-01", 1, "America/New_York")])
def test_the_zone_that_is_offered_repeats_that_hour(day, hour, zone):
    clock = [hour - 1, hour, hour, hour + 1]
    result = settled(table("Time,P", lambda row: f"2026-{day} {clock[row]:02}:00,{row}", range(4)), cause=zone)
    assert result.grid["P"].to_list() == [0, 1, 2, 3]


@pytest.mark.parametrize("form", ["%d/%M/%Y %H:%M", "%Y %d", "%H:%M", "%Y-%m-%d %M"])
def test_a_format_that_skips_a_field_is_refused(form):
    with pytest.raises(Refusal, match="It has no"):
        load({"historian_files": {"*": {"time": "Time", "time_format": form}}}, ROOT)


def test_a_state_in_a_log_is_not_taken_for_a_key():
    states = {7: "Störung", 21: "Bereit", 22: "Anlauf", 23: "Hochlauf", 24: "Netz"}
    log = [(m // 2 * 7, list(states)[m % 5]) for m in range(60)]
    text = table("Zeit,Code,Text", lambda row: f"{t(log[row][0])},{log[row][1]},{states[log[row][1]]}", range(60))
    assert series(settled(text, cause="If it is a state")) == {"Code": [code for _, code in log[::2]]}


@pytest.mark.parametrize("tag_table", [None, "tag,description\npump,Pump state\n"])
@pytest.mark.parametrize(
    "word", [lambda m: "run" if m == 9 else "RUN", lambda m: "PUMPING"], ids=["case", "unfamiliar"]
)
def test_a_pumps_word_renames_nothing(word, tag_table):
    result = read(table("Time,flow,pump", lambda m: f"{t(m)},{m},{word(m)}"), tag_table=tag_table)
    assert series(result) == {"flow": ramp(0)} and result.quarantine.is_empty()
    assert ("pump" in [tag.name for tag in result.plant.tags]) == bool(tag_table or word(0) == "RUN")


def test_the_hour_of_the_day_is_no_key():
    text = table("Time,hour_of_day,P", lambda h: f"{t(60 * h)},{h % 24},{h % 24 * 10 + h // 24 / 10}", range(168))
    assert list(series(read(text))) == ["hour_of_day", "P"]


def test_rows_without_a_key_keep_their_readings():
    text = table("Time,Device ID,P", lambda m: "\n".join(f"{t(m)},{key},{m}" for key in ("a1", "b2", "")))
    assert series(read(text)) == dict.fromkeys(["a1/P", "b2/P", "P"], ramp(0))


def test_a_rule_between_two_blocks_is_no_title():
    text = table("Time,P", lambda m: f"{t(m)},{m}") + table("=======", lambda m: f"{t(m)},{m + 50}")
    with pytest.raises(Refusal, match="a tag and a time that another has"):
        read(text)


def test_what_never_changes_is_a_fact_about_the_file():
    row = "Acme 3000,59.91,10020162832,v1.2,50,I/O Timeout"
    result = read(table("Time,P,Model,Latitude,MPRN,fw,Setpoint,dead", lambda m: f"{t(m)},{m},{row}"))
    assert [tag.name for tag in result.plant.tags] == ["P", "Setpoint", "dead"]
    assert result.exports[0].facts == "Latitude: 59.91; MPRN: 10020162832; Model: Acme 3000; fw: v1.2"
    assert (result.exports[0].tags, result.counts["export_fact_cells"], result.counts["readings"]) == (3, 120, 90)
    assert set(result.quarantine["tag"]) == {"dead"}


def test_a_state_that_lasts_a_whole_file_is_no_fact():
    days = [table("Time,P,Phase", lambda m, d=d, w=w: f"{t(d + m)},{m},{w}") for d, w in [(0, "Heating"), (30, "Soak")]]
    assert read(*days).tidy.filter(tag="Phase")["state"].to_list() == ["Heating"] * 30 + ["Soak"] * 30


@pytest.mark.parametrize(
    "strays",
    [
        ["1970-01-01 00:00:00", "2099-03-14 00:00:00"],
        ["2024-03-17 08:00:00"],
        [f"2000-01-01 00:0{m}:00" for m in range(9)],
    ],
)
def test_stray_dates_do_not_stretch_the_record(strays):
    result = read(table("Time,P", lambda m: f"{t(m)},{m}" + "".join(f"\n{each},5" for each in strays if m == 9)))
    assert times(result) == list(map(at, MINUTES))
    assert result.counts["quarantined_by_reason"] == {"stray time": len(strays)}


def test_an_early_campaign_and_a_sparse_record_are_not_stray():
    assert read(table("Time,P", lambda m: f"{t(m - 20 * 365 * DAY * (m < 8))},{m}")).quarantine.is_empty()
    assert read(table("Time,P", lambda m: f"{t(30 * DAY * (m + 20 * (m == 29)))},{m}")).quarantine.is_empty()


@pytest.mark.parametrize("largest", ["1.7976931348623157E+308", "-3.4028235e38", "9.9e37"])
def test_the_largest_number_is_no_reading(largest):
    result = read(table("Time,P", lambda m: f"{t(m)},{largest if m == 9 else m}"))
    assert result.counts["quarantined_by_reason"] == {"too large to be a reading": 1} and result.grid["P"][9] == 9


@pytest.mark.parametrize("code", [-200, 32767, 999.9])
def test_a_sentinel_that_is_not_listed_is_asked_about(code):
    text = table("Time,P", lambda m: f"{t(m)},{m if m % 7 else code}")
    assert settled(text, cause=f"exactly {code} in 5 readings").counts["quarantined_by_reason"] == {"sentinel": 5}
    assert len(read(text, tag_ranges={"P": (None, None)}).tidy) == 30


def test_a_currency_is_a_unit():
    result = read(table("Time,Cost", lambda m: f"{t(m)},${m}.00"))
    assert series(result) == {"Cost": ramp(0)} and result.plant.tags[0].unit == "$"


def test_a_comma_after_999_is_not_taken_for_decimals():
    text = table("Time;P", lambda m: f"{t(m)};{990 + m:,}")
    with pytest.raises(Refusal, match="decimal_mark"):
        read(text)
    assert series(read(text, decimal_mark="point")) == {"P": ramp(990)}


@pytest.mark.parametrize(("name", "encoding"), [("Průtok", "windows-1250"), ("温度", "gb18030")])
def test_an_encoding_may_be_stated(name, encoding):
    data = table(f"Time,{name}", lambda m: f"{t(m)},{m}").encode(encoding)
    result = read(data, historian_files={"*": {"encoding": encoding}})
    assert list(series(result)) == [name] and result.exports[0].encoding == encoding


def test_western_text_needs_no_setting_and_garbled_names_are_refused():
    assert read(table("Zeit,Größe °C", lambda m: f"{t(m)},{m}").encode("cp1252")).exports[0].encoding == "windows-1252"
    with pytest.raises(Refusal, match="Give its `encoding`"):
        read(table("Time,Температура", lambda m: f"{t(m)},{m}").encode("cp1251"))


def test_the_files_of_one_logger_are_offered_one_prefix(folder):
    for name, level, day in [
        ("freezer-2026-03-17", -20, 0),
        ("freezer-2026-03-18", -20, 1),
        ("oven-2026-03-19", 180, 2),
    ]:
        folder.write(f"raw/historian/{name}.csv", logged(level, day * DAY))
    config = folder.refusal("processed/tidy.parquet").split("config.yaml:\n")[1]
    assert yaml.safe_load(config) == {
        "historian_files": {f"{name}*.csv": {"prefix": f"{name}/"} for name in ("freezer", "oven")}
    }


def test_two_loggers_on_different_days_are_not_one_tag():
    found = series(settled(logged(-20, 0), logged(180, 2 * DAY), cause="stays near -19.98"))
    assert {tag: round(np.mean(values)) for tag, values in found.items()} == {"0/temp": -20, "1/temp": 180}
    assert list(series(read(logged(-20, 0), logged(180, 2 * DAY), historian_files={"1": {"same_tags": True}}))) == [
        "temp"
    ]


def test_two_loggers_that_read_alike_are_known_by_their_serial_numbers():
    files = logged(4, 0, "Serial number: 71\n"), logged(4, DAY, "Serial number: 72\n")
    assert list(series(settled(*files, cause="one is of `71`"))) == ["0/temp", "1/temp"]


@pytest.mark.parametrize(("later", "day"), [(13, 30), (7, 1), (0, 3)], ids=["a season", "the next day", "at rest"])
def test_one_logger_stays_one_tag(later, day):
    assert list(series(read(logged(6 if later else 100, 0), logged(later, day * DAY)))) == ["temp"]


def test_sheets_of_two_loggers_and_sheets_of_two_months():
    data = workbook(Fridge=rows(4, 0), Room=rows(21, DAY))
    assert list(series(settled(data, cause="sheet Fridge"))) == ["Fridge/temp", "Room/temp"]
    assert list(series(read(workbook(March=rows(4, 0), April=rows(21, 15 * DAY))))) == ["temp"]


def test_the_sheets_that_are_not_read_are_named():
    log = [["Time", "User", "Action"], *([t(m // 2), "ab"[m % 2], f"x{m % 3}"] for m in MINUTES)]
    data = workbook(Data=rows(4, 0), Audit=log, Copy=[["Time", "old"], *rows(4, 0)[1:]])
    assert read(data).exports[0].columns_not_read == "the sheet Audit"
    assert list(series(read(data, historian_files={"0": {"sheets": "Data"}}))) == ["temp"]


def test_a_stray_cell_far_from_the_table_is_refused():
    book = openpyxl.load_workbook(io.BytesIO(workbook(data=rows(4, 0))))
    book.active["XFD1048576"] = "x"
    book.save(file := io.BytesIO())
    with pytest.raises(Refusal, match=r"column XFD and row 1048576.*Delete the stray cells"):
        read(file.getvalue())


@pytest.mark.parametrize("kind", ["plant", "mqtt"])
def test_the_reference_cases(reference, subtests, kind):
    cases = sorted(path.parent for path in reference.glob(f"inputs/field/{kind}/*/expected.json"))
    assert len(cases) >= 5
    for case in cases:
        expected = json.loads((case / "expected.json").read_text())
        files = [path.read_bytes() for path in sorted((case / "raw").rglob("*")) if path.is_file()]
        with subtests.test(case.name):
            try:
                tidy = process(**{kind.replace("plant", "exports"): files}, **expected.get("config", {})).tidy
            except Refusal as refusal:
                assert expected["or_refusal_naming"] in str(refusal)
                continue
            assert expected.get("tag_count") in (tidy["tag"].n_unique(), None)
            for tag in expected["tags"]:
                values = tidy.filter(pl.col("tag").cast(pl.String).str.contains(tag["name"], literal=True))["value"]
                if "opens_with" in tag:
                    assert values.head(len(tag["opens_with"])).to_list() == tag["opens_with"]
                else:
                    assert (len(values), values.sum()) == (tag["readings"], pytest.approx(tag["sum"]))


@pytest.mark.parametrize(
    ("names", "likeness"),
    [
        (("kiln_2025-06-17.csv", "kiln_2025-06-18.csv"), FileLikeness.BUT_FOR_DATES),
        (("yard March.csv", "yard April.csv"), FileLikeness.BUT_FOR_DATES),
        (("logger1.csv", "logger2.csv"), FileLikeness.BUT_FOR_NUMBERS),
        (("freezer.csv", "oven.csv"), FileLikeness.NONE),
    ],
)
def test_how_alike_two_names_are(names, likeness):
    assert FileLikeness.of(*names) is likeness


def test_a_file_whose_clock_was_never_set_is_refused():
    unset = table("Time,temp", lambda m: f"2000-01-01 00:{m:02}:00,{noise(4, m)}")
    assert len(settled(logged(4, 0), unset, cause="clock was not set").tidy) == 102


def test_two_halves_of_a_day_out_of_order_are_no_night_shift():
    text = table("Time,P", lambda h: f"2026-03-17 {h % 24:02}:00,{h}", range(8, 32))
    assert times(read(text)) == [at(60 * (hour - 8)) for hour in range(24)]


def test_twelve_hours_without_am_and_pm_are_refused():
    with pytest.raises(Refusal, match="no AM or PM"):
        read(table("Time,P", lambda h: f"2026-03-17 {(h - 1) % 12 + 1:02}:00,{h}", range(8, 17)))


def test_cells_that_are_merged_over_names_and_over_a_days_rows():
    lines = ([f"2026-03-{17 + h // 24}" if h % 24 == 0 else None, f"{h % 24}:00", h, 1, 2, 3] for h in range(48))
    result = read(
        workbook(data=[["Date", "Time", "Pump 1", None, "Pump 2"], [None, None, *["flow", "amps"] * 2], *lines])
    )
    assert list(series(result)) == ["Pump 1/flow", "Pump 1/amps", "Pump 2/flow", "Pump 2/amps"]
    assert times(result) == [at(60 * (hour - 8)) for hour in range(48)]


def test_an_ods_files_times_of_day():
    def row(*cells):
        return (
            "<table:table-row>"
            + "".join(f"<table:table-cell {cell}</table:table-cell>" for cell in cells)
            + "</table:table-row>"
        )

    names = (f'office:value-type="string"><text:p>{name}</text:p>' for name in ("Date", "Time", "P"))
    date, time, number = (
        f'office:value-type="{kind}" office:{key}="{{}}">'
        for kind, key in [("date", "date-value"), ("time", "time-value"), ("float", "value")]
    )
    body = row(*names) + "".join(
        row(date.format("2026-03-17"), time.format(f"PT08H{m:02}M00S"), number.format(m)) for m in MINUTES
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        book.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="a">{body}</table:table></office:document-content>',
        )
    assert times(read(file.getvalue())) == list(map(at, MINUTES))


def test_a_box_beside_the_table_is_not_read():
    head, first, *others = rows(4, 0)
    result = read(workbook(data=[[*head, None, "Figure", "Value"], [*first, None, "mean", 4.0], *others]))
    assert list(series(result)) == ["temp"] and result.exports[0].columns_not_read == "Figure; Value"


def test_a_channel_that_is_dead_throughout_is_asked_about():
    text = table("Time,P,Q,Limit", lambda m: f"{t(m)},{m},-1000000.000,9999")
    result = settled(text, cause="exactly -1000000 in 30 readings, and never anything else")
    assert series(result) == {"P": ramp(0), "Limit": [9999] * 30}


def test_a_short_row_among_padded_ones_is_not_shifted_into_other_tags():
    rows = {0: "{m},,", 1: ",10{m:02},", 2: ",,20{m:02}"}
    text = table("Time,A,B,C", lambda m: f"{t(m)}," + (",2020" if m == 20 else rows[m % 3].format(m=m)))
    result = read(text)
    assert series(result)["B"] == list(range(1001, 1030, 3)) and result.counts["rejected_lines"] == 1


def test_short_rows_are_read_where_empty_last_cells_are_left_out():
    result = read(table("Time,A,B", lambda m: f"{t(m)},{m}" + ("" if m % 3 == 0 else f",{m}")))
    assert series(result)["A"] == ramp(0) and len(series(result)["B"]) == 20


def test_a_column_of_percent_signs_is_no_tag():
    result = read(table("Time,Sign,Low,High", lambda m: f"{t(m)},%,{m},{m + 1}"))
    assert [tag.name for tag in result.plant.tags] == ["Low", "High"] and not result.counts["quarantined_by_reason"]


def test_times_that_were_filled_down_past_midnight_are_of_the_next_day():
    day = datetime(2026, 3, 14)
    hours = range(7, 31)
    book = openpyxl.Workbook()
    book.active.append(["Date", "Time", "Steam"])
    for hour in hours:
        book.active.append([day if hour == 7 else None, hour / 24, hour])
        book.active.cell(book.active.max_row, 2).number_format = "h:mm"
    book.save(file := io.BytesIO())
    assert times(read(file.getvalue())) == [day.replace(tzinfo=UTC) + timedelta(hours=hour) for hour in hours]


def test_recurring_names_are_told_apart_by_the_nearest_rows_and_not_by_a_title():
    header = ["Site,Plant,North,Client,Acme", ",Fuel,,Economiser,Flue", ",Gas,Oil,,", "Time,Flow,Flow,In,In,A,B,C"]
    text = table("\n".join(header), lambda m: t(m) + f",{m}" * 7)
    assert set(series(read(text))) == {*"ABC", "Gas/Flow", "Oil/Flow", "Economiser/In", "Flue/In"}


@pytest.mark.parametrize("header", ["Time,A,Time,B,C", "Time1,A,Time2,B,C", "Time,A,Time.1,B,C"])
def test_tables_side_by_side_keep_their_own_times_however_wide_they_are(header):
    result = read(table(header, lambda m: f"{t(m)},{m},{t(m + 60)},{m},{m}"))
    firsts = dict(result.tidy.group_by("tag").agg(pl.min("event_time")).iter_rows())
    assert firsts["B"] == firsts["C"] == firsts["A"] + timedelta(hours=1)


def test_a_sentence_far_above_aligned_rows_is_no_header():
    text = table("Data file for DataLogger.\n" + "[Settings]\n" * 6 + "30", lambda m: f"{t(m)}  10{m}.5  {m}.1")
    assert list(series(settled(text, cause="no header"))) == ["column 3", "column 4"]


def test_a_sheet_that_cannot_be_read_does_not_spoil_the_remedy_for_the_others():
    rows = [[t(m), m, m] for m in MINUTES]
    assert list(series(settled(workbook(Log=[["Time", "A", "B"], *rows], Sums=rows), cause="no header"))) == ["A", "B"]


@pytest.mark.parametrize(
    ("preamble", "zone", "hours"),
    [("Time Zone:,(UTC) Coordinated Universal Time\n", "", 0), ("", "-07:00 Denver", 7), ("", "-08:00 Los_Angeles", 8)],
)
def test_a_zone_with_its_name_beside_it(preamble, zone, hours):
    text = table(preamble + "Time,A,B", lambda m: f"2026-03-14T08:{m:02}:00{zone},{m},{m}")
    assert times(read(text))[0] == datetime(2026, 3, 14, 8 + hours, tzinfo=UTC)
