"""An export's times, however it spreads them over its columns and its preamble, and the grid that they give."""

import pytest

from scripts.errors import Refusal
from tests.plant.exports import MINUTES, at, read, series, settled, t, table
from tests.plant.made import birth, process, sample
from tests.plant.test_parts import small_parts

FORMS = {
    "an offset in the header": ('"Time, GMT-05:00",P', lambda m: t(m - 300)),
    "a place in the header": ("Time (Europe/Oslo),P", lambda m: t(m + 60)),
    "UTC in the header": ("time_utc,P", t),
    "a zone under the header": ("Time,P\nUTC+1,bar", lambda m: t(m + 60)),
    "a zone in the preamble": ("# Time zone: America/New_York\nTime,P", lambda m: t(m - 240)),
    "a zone after each time": ("Time,P", lambda m: f"{at(m - 240):%d-%b-%y %I:%M:%S %p} EDT"),
    "a column of zones": ("Time,tz,P", lambda m: f"{t(m - 300)},EST" if m < 9 else f"{t(m - 240)},EDT"),
    "a column of hours": ("Time,UTC offset,P", lambda m: f"{t(m + 330)},5.5"),
    "a column of places": ("Time,Timezone,P", lambda m: f"{t(m + 60)},Europe/Oslo"),
    "an offset in the preamble": ("UTC offset: -5\nTime,P", lambda m: t(m - 300)),
    "half an hour": ("Time (UTC+5.5),P", lambda m: t(m + 330)),
    "a zone after the start": ("Start: 2026-03-17 03:00:00 EST\nTime (s),P", lambda m: 60 * m),
    "local and UTC": ("Date Local,Time Local,Date GMT,Time GMT,P", lambda m: f"{t(m - 60)} {t(m)}".replace(" ", ",")),
}
LOCAL = {
    "YYYYMMDDHHMM": ("TIMESTAMP_START,TIMESTAMP_END,P", lambda m: f"{at(m):%Y%m%d%H%M},{at(m + 1):%Y%m%d%H%M}"),
    "a date and HHMM": ("Date,Time,P", lambda m: f"{at(m):%Y%m%d,%H%M}"),
    "the time before the date": ("Time,Date,P", lambda m: f"{at(m):%T,%F}"),
    "year and day of year": ("Year,DOY,HHMM,P", lambda m: f"2026,76,{800 + m}"),
    "a column for each piece": ("#YY,MM,DD,hh,mm,P", lambda m: f"2026,03,17,08,{m:02}"),
    "seconds since a start": ("Date,2026/03/17\nTime,08:00:00\n\nX_Value,P", lambda m: f"{60 * m}.0"),
    "minutes since a start": ("Start time: 17.03.2026 08:00\nEnd time: 18.03.2026 09:00\nElapsed (min),P", str),
    "a stopwatch": ("Started,2026-03-17,08:00:00\nTime,P", lambda m: f"00:{m:02}:00"),
    "the year first": ("Trigger Time,'26-03-17 08:00:00\nTime,P", lambda m: f"{60 * m}"),
    "microseconds since a start": ("Start: 2026-03-17 08:00\nTime (us),P", lambda m: 60_000_000 * m),
    "a server's finer clock": ("ServerTimestamp,SourceTimestamp,P", lambda m: f"{t(m, 3)}.25,{t(m)}"),
    "intervals": ("Date,Time,P", lambda m: f"{at(m):%F,%H:%M}-{at(m + 1):%H:%M}"),
    "a column of AM and PM": ("Date,Time,AM/PM,P", lambda m: f"{at(m):%F,%I:%M,%p}"),
    "a second clock": ("Time,epoch time,P", lambda m: f"{t(m)},{at(m).timestamp():.0f}"),
}


def times(header, stamp, **changes):
    result = read(table(header, lambda m: f"{stamp(m)},{m}"), **changes)
    assert [tag.name for tag in result.plant.tags] == ["P"]
    return result.tidy["event_time"].to_list()


@pytest.mark.parametrize("form", FORMS)
def test_the_zone_that_a_file_states_counts_before_the_general_setting(form):
    assert times(*FORMS[form]) == times(*FORMS[form], timezone="Asia/Tokyo") == list(map(at, MINUTES))


@pytest.mark.parametrize("form", LOCAL)
def test_times_in_pieces(form):
    assert times(*LOCAL[form]) == list(map(at, MINUTES))


def test_a_zone_stated_for_the_file_counts_before_its_header():
    assert times("Time (UTC),P", lambda m: t(m + 60), historian_files={"0": {"timezone": "Europe/Oslo"}})[0] == at(0)


def test_a_column_of_milliseconds():
    assert times("Date,Time,Millitm,P", lambda m: f"{at(m):%m/%d/%Y,%T},50")[1] == at(1, 0.05)


def test_a_speed_is_no_column_of_milliseconds():
    assert list(series(read(table("Time,m/s,deg", lambda m: f"{t(m)},{m % 9},270")))) == ["m/s", "deg"]


def test_each_block_has_its_own_start():
    runs = (table(f"Start: {t(minute)}\nTime (min),P", lambda m: f"{m},{m}") for minute in (0, 600))
    assert read("".join(runs)).tidy["event_time"].to_list() == [at(start + m) for start in (0, 600) for m in MINUTES]


def test_a_format_may_end_with_the_hour():
    stated = {"0": {"time": ["Day", "Hour"], "time_format": "%d.%m.%Y %H"}}
    assert times("Day,Hour,P", lambda m: f"{at(60 * m):%d.%m.%Y,%H}", historian_files=stated)[1] == at(60)


def test_a_time_of_day_runs_on_over_midnight():
    with small_parts():
        found = times("Date: 2026-03-17\nTime,P", lambda m: f"{at(100 * m):%T}")
    assert found == [at(100 * minute) for minute in MINUTES]


@pytest.mark.parametrize(
    "header",
    [
        "Time (CST),P",
        "Time (Eastern Time),P",
        "Time Zone: (UTC+01:00) Oslo (winter)\nTime,P",
        "Time zone: W. Europe Standard Time\nTime,P",
    ],
)
def test_a_zone_that_is_named_unclearly_is_not_taken_for_utc(header):
    with pytest.raises(Refusal, match="Set `timezone`"):
        times(header, t)
    assert times(header, t, timezone="Europe/Berlin")[0] == at(-60)


def test_a_year_that_may_come_first_is_not_guessed():
    with pytest.raises(Refusal, match="date_order"):
        times("Time,P", lambda m: f"{at(m):%y-%m-%d %T}")
    for form in ("%y-%m-%d %T", "%y/%m/%d %T", "%d-%m-%y %T"):
        assert times("Time,P", lambda m, form=form: f"{at(60 * m):{form}}")[0] == at(0)


def test_an_hour_that_comes_twice_shows_that_times_are_local():
    clock = ["01:00", "01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    text = table("Time,P", lambda row: f"2026-10-25 {clock[row]},{row}", range(7))
    assert settled(text, cause="its times are local").grid["P"].to_list() == list(range(7))


def test_times_that_cannot_be_read_stop_the_build():
    text = table("Zeit,P", lambda m: f"17.03.2026 Stunde 8 Nr {m},{m}")
    with pytest.raises(Refusal, match=r"no rows have a date(?s:.*)time_format"):
        read(text)
    stated = {"time": "Zeit", "time_format": "%d.%m.%Y Stunde %H Nr %M"}
    assert read(text, historian_files={"0": stated}).tidy["event_time"].to_list() == list(map(at, MINUTES))
    with pytest.raises(Refusal, match="30 of its 30 readings have no time"):
        read(text, historian_files={"0": stated | {"time_format": "%F %T"}})


def test_the_report_says_how_each_file_was_read_and_where_utc_was_assumed(folder, open_page, subtests):
    folder.write("raw/historian/a.csv", table("Time,<b>P</b>", lambda m: f"{t(m)},{m}"))
    folder.write("raw/historian/b.csv", table("Time (UTC+1),Turbine,P", lambda m: f"{t(m + 60)},T1,{m}"))
    assert "Times were taken as UTC in raw/historian/a.csv" in folder.build()
    report = folder.read("REPORT.md")
    assert "UTC was assumed for 1 file that names no time zone" in report and "<b>" not in report
    with subtests.test("in a browser"):
        page = open_page(folder / "results/report.html")
        said = "time from Time (UTC+1), in UTC+01:00 (as the file says); series told apart by Turbine"
        assert said in page.inner_text("#exports")
        assert "values from <b>P</b>" in page.inner_text("#exports") and "UTC was assumed" in page.inner_text(
            "#account"
        )

    folder.write("config.yaml", "historian_files: {a.*: {timezone: Europe/Oslo}}")
    assert {job for job in folder.planned() if job.startswith("decode")} == {"decode_export:historian/a.csv+1"}
    assert "matches no file" in folder.refusal("--config", "historian_files={c.csv: {prefix: c}}")


@pytest.mark.parametrize("second", [-30, -17, -2, 25])
def test_the_grids_phase_comes_from_the_readings_as_a_whole(second):
    result = read(table(f"Time,P\n{t(-1, second)},99", lambda m: f"{t(m)},{m}"))
    assert result.grid.select("event_time", "P").rows() == [(at(-1), 99), *((at(m), m) for m in MINUTES)]


def test_a_streams_stray_first_reading_does_not_set_the_phase():
    result = process([birth(), sample(0.6, level=1), *(sample(minute, level=2) for minute in range(2, 30))])
    assert set(result.grid["event_time"].dt.second()) == {0}


def test_one_burst_does_not_set_the_interval():
    burst = table("Tag,Time,Value", lambda step: f"{'ab'[step % 2]},{at(5, 1 + step / 100).isoformat()},1", range(400))
    result = read(burst + "".join(f"a,{at(minute).isoformat()},2\n" for minute in MINUTES))
    assert len(result.grid) == 30 and len(series(result)["a"]) == 230


def test_short_sessions_are_no_bursts():
    text = table("Time,P", lambda step: f"{t(step // 60 * 1440, step % 60)},1", range(20 * 60))
    assert read(text).segments["interval_us"].unique().to_list() == [1_000_000]
