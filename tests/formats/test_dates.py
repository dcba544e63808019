"""Timestamps, by their fields."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from babel.dates import format_datetime
from hypothesis import given
from hypothesis import strategies as st

from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.date_order import candidates
from scripts.formats.date_words import LANGUAGES

SPELLINGS = """
2026-03-14 15:04|2026-03-14T17:04:00.000+02:00|2026/3/14 15.04.00|14/03/2026 15:04|3/14/26 3:04:00 PM|14.03.2026 15:4:0
14-Mar-26 3:04 p.m.|Saturday, March 14th, 2026 15:04 UTC|20260314150400|202603141504|20260314T150400Z|20260314 1504
Sat Mar 14 15:04:00 2026|Sat Mar 14 16:04:00 CET 2026|1773500640|1773500640000|46095.6277777778|1.77350064E+12
639090974400000000|134179742400000000|202603141504.0|/Date(1773500640000+0100)/|DT#2026-03-14-15:04:00|2026-073 15:04
14 - 三月 - 2026 15:04:00|14 - 3月 - 2026 15:04|2026年3月14日 15时04分|2026年3月14日星期六 下午3:04|2026/03/14(土) 15:04
2026. 3. 14. 오후 3:04:00|14 mars 2026 à 15h04|mar. 14 mars 2026 15:04|sábado, 14 de marzo de 2026 15:04
14. März 2026 15:04 Uhr|14.Mrz.2026 15:04|2026-03-14-15-04-00|2026_03_14_15_04|2026:03:14 15:04:00|2026 03 14 15 04
14/Mar/2026:16:04:00 +0100|14MAR2026:15:04:00|15:04:00 14/03/2026|3:04 PM 3/14/2026|14-MAR-26 03.04.00.000000 PM
Sat Mar 14 2026 16:04:00 GMT+0100 (Central European Standard Time)|2026-03-14T16:04:00+01:00[Europe/Paris]
2026-03-14 16:04 Europe/Oslo|2026-03-14 10:04 EST|2026-03-14 10:04:00-05|2026-03-14 15:04:00 +0000 UTC
14/03/2569 15:04|2026-03-14 15:04:00\u00a0to\u00a02026-03-14 15:19:00
14.03.2026 15:04 - 14.03.2026 15:19|14.03.2026 15:04 - 15:19|14.03.2026 - 15:04|14.03.2026, 15:04:00,000
"""


def read(*cells, zone="UTC"):
    column = pl.Series(cells, dtype=pl.String)
    return dates.parse(column, candidates([column]).only).utc(zone).to_list()


@pytest.mark.parametrize("text", SPELLINGS.strip().replace("\n", "|").split("|"))
def test_spellings(text):
    assert read(text, None, "never") == [datetime(2026, 3, 14, 15, 4, tzinfo=UTC), None, None]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("2026-03-14 15", (3, 14, 15)),
        ("14.03.2026", (3, 14)),
        ("2026/03/14 [UTC-01:00]", (3, 14, 1)),
        ("2026-03-13 24:00", (3, 14)),
        ("2026-03", (3, 1)),
        ("März 2026", (3, 1)),
    ],
)
def test_the_last_fields_may_be_absent(text, fields):
    assert read(text) == [datetime(2026, *fields, tzinfo=UTC)]


@pytest.mark.parametrize(
    "text",
    [
        "26-000-A",
        "10.12.20.15",
        "1.2.3",
        "08:00:00",
        "12.5 kW",
        "10h 11m 12s",
        "2026-001",
        "2026-02-30",
        "2026.03",
        "03/17  08:00:00",
        "Mar 17 08.00",
    ],
)
def test_what_only_looks_like_a_date(text):
    assert read(text) == [None]


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_every_month_in_each_language(language):
    times = [datetime(2026, month, 14, 15, 4, tzinfo=UTC) for month in range(1, 13)]
    for form in ("d MMMM y HH:mm", "d MMM y HH:mm"):
        assert read(*(format_datetime(time, form, locale=language) for time in times)) == times


@given(
    time=st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1), timezones=st.just(UTC)),
    order=st.sampled_from(["DMY", "MDY", "YMD"]),
    marks=st.tuples(st.sampled_from("-/._ "), st.sampled_from([" ", "T", "_", ", "]), st.sampled_from(":.-")),
    year=st.sampled_from(["%Y", "%y"]),
    fields=st.integers(2, 4),
)
def test_whatever_separates_the_fields(time, order, marks, year, fields):
    date = marks[0].join({"D": "%d", "M": "%m", "Y": year}[letter] for letter in order)
    form = date + marks[1] + marks[2].join(["%H", "%M", "%S"][:fields]) + ".%f" * (fields == 4)
    meant = time.replace(second=time.second * (fields > 2), microsecond=time.microsecond * (fields > 3))
    assert dates.parse(pl.Series([f"{time:{form}}"]), order).utc("UTC").to_list() == [meant]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1/2/2026", "1/13/2026"], (2026, 1, 2)),
        (["1/1/2026"], (2026, 1, 1)),
        (["1.2.2026"], (2026, 2, 1)),
        (["1/2/2026 23:50", "1/3/2026 00:00"], (2026, 1, 2, 23, 50)),
        ([f"26-03-{day:02}" for day in range(1, 20)], (2026, 3, 1)),
        ([f"01/{month % 12 + 1:02}/{2024 + month // 12}" for month in range(1, 30)], (2024, 2, 1)),
    ],
    ids=range(6),
)
def test_the_dates_themselves_settle_their_order(cells, first):
    assert read(*cells)[0] == datetime(*first, tzinfo=UTC)


@pytest.mark.parametrize("cells", [["1/2/2026"], ["26-03-17 08:00"], [f"{day}/01/2026" for day in range(1, 13)]])
def test_an_order_that_nothing_settles_is_not_guessed(cells):
    with pytest.raises(Refusal, match="Set `date_order`"):
        read(*cells)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    ("day", "times", "minutes"),
    [
        ("10-25", "01:30 02:00 02:30 02:00 02:30 03:00", 30),
        ("10-25", "01:00 02:00 02:00 03:00", 60),
        ("10-25", "01:30 02:00 02:30 03:00 02:30 03:00 03:30", 30),
        ("10-25", "01:00 02:00 03:00 03:00 04:00", 60),
        ("03-29", "01:00 01:30 02:00 03:30 04:00", 30),
    ],
)
def test_a_change_of_clocks_loses_nothing_at_either_end_of_an_interval(day, times, minutes, newest_first):
    found = read(*(f"2026-{day} {time}" for time in times.split()[:: -1 if newest_first else 1]), zone="Europe/Oslo")
    assert set(pl.Series(found).diff()[1:]) == {timedelta(minutes=-minutes if newest_first else minutes)}


@pytest.mark.parametrize(
    ("times", "hours"),
    [("06:00-14:00 14:00-22:00", [6, 14]), ("07:00-08:00 08:00-09:00", [7, 8]), ("07:00-05:00 08:00-05:00", [12, 13])],
)
def test_an_intervals_end_is_told_from_an_offset(times, hours):
    assert [time.hour for time in read(*(f"2026-03-13 {time}" for time in times.split()))] == hours


def test_the_repeated_hour_sorted_by_local_time():
    times = ["01:30", "02:00", "02:00", "02:30", "02:30", "03:00"]
    found = read(*(f"2026-10-25 {time}" for time in times), zone="Europe/Oslo")
    assert [f"{time:%R}" for time in found] == ["23:30", "00:00", "01:00", "00:30", "01:30", "02:00"]


def test_a_long_column_of_numbers_keeps_the_dates_among_them():
    assert dates.parse(pl.Series(["25690301"] * 600)).clock.unique().to_list() == [datetime(2026, 3, 1)]
    clock = dates.parse(pl.Series(["1770000000"] * 1601 + ["20260317120000"])).clock
    assert clock[-2:].to_list() == [datetime(2026, 2, 2, 2, 40), datetime(2026, 3, 17, 12)]
