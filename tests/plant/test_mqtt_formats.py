"""Publishers' clocks that cannot be believed, and what OPC UA, SenML and line protocol specify."""

from datetime import timedelta

import pytest
import yaml

from scripts.errors import Refusal
from tests.plant.test_mqtt import DELAY, FLOWS, START, at, capture, iso, line, ms, read, series, ua

ROWS = range(40)


def minute(row):
    return START + timedelta(minutes=row)


def stamped(stamp):
    return [line(minute(row), "t", {"ts": stamp(row), "flow": row + 0.5, "link": 7}) for row in ROWS]


def out_from_20(minutes):
    return lambda row: f"{minute(row + minutes * (row >= 20)):%FT%T}"


FAULTS = {
    "stuck": ("stands still", lambda row: "2026-03-16T07:23:04Z"),
    "one is ten minutes ahead": ("jumped", lambda row: f"{minute(row + 10 * (row == 25)):%FT%TZ}"),
    "stuck from the middle": ("stands still", lambda row: f"{minute(min(row, 20)):%FT%TZ}"),
    "a count of messages": ("stands still", lambda row: 2_000_000_000 + row),
    "a count from the right time": ("stands still", lambda row: ms(0) // 1000 + row),
    "an uptime": ("is years out", lambda row: 1_200_000_000 + 60_000 * row),
    "never set": ("is years out", lambda row: f"2000-01-01T00:{row:02}:00Z"),
    "an hour ahead": ("jumped", out_from_20(60)),
    "an hour back": ("jumped", out_from_20(-60)),
    "ten minutes back": ("jumped", out_from_20(-10)),
}


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_clock_gives_way_to_the_arrival_and_says_so(name, files):
    fault, stamp = FAULTS[name]
    lines = stamped(stamp)
    result = read(*([lines] if files == 1 else [lines[:30], lines[30:]]))
    assert series(result) == {"t/flow": [row + 0.5 for row in ROWS], "t/link": [7] * 40}
    assert result.tidy.filter(tag="t/flow")["event_time"].to_list() == list(map(minute, ROWS))
    assert result.topics["clock_fault"].to_list() == [fault]


@pytest.mark.parametrize(
    "arrival",
    [lambda row: row + 7, lambda row: row + 30 * (row >= 20), lambda row: max(row, 25 + row / 100) if row > 9 else row],
    ids=["always delayed", "delayed from the middle", "a backlog"],
)
def test_a_late_message_keeps_its_own_time(arrival):
    result = read([line(minute(arrival(row)), "t", {"ts": f"{minute(row):%FT%TZ}", "flow": row + 0.5}) for row in ROWS])
    assert result.tidy["event_time"].to_list() == list(map(minute, ROWS)) and not result.topics["clock_fault"].count()


def test_a_stuck_clock_shows_in_a_states_changes_too():
    result = read([line(minute(row), "t", {"time": iso(-9000), "pump": ["RUN", "STOP"][row // 5 % 2]}) for row in ROWS])
    assert result.tidy["event_time"].to_list() == list(map(minute, ROWS))


def test_an_analyser_that_repeats_its_result_is_not_stuck():
    lines = [line(minute(row), "t", {"ts": f"{minute(row // 10 * 10):%FT%TZ}", "pH": 7.5 + row // 10}) for row in ROWS]
    assert series(read(lines)) == {"t/pH": [7.5, 8.5, 9.5, 10.5]}


def test_a_topic_is_held_to_the_same_share_of_conflicts_as_an_export():
    lines = [line(at(row), "t", {"ts": ms(row // 2 * 2), "flow": row + 0.5}) for row in ROWS]
    with pytest.raises(Refusal, match="The topic t gives 20 of its 40 readings") as refusal:
        read(lines, tag_table="tag,formerly\nFeed,t/flow\n")
    assert len(read(lines, **yaml.safe_load(str(refusal.value).split("config.yaml:\n")[1])).tidy) == 40


@pytest.mark.parametrize(
    "bad",
    [
        0x80310000,
        {"Type": 19, "Body": 0x80310000},
        {"UaType": 19, "Value": {"Code": 0x80310000}},
        {"Code": 0x80310000, "Symbol": "BadNoCommunication"},
    ],
)
def test_a_status_code_in_place_of_a_value(bad):
    result = read(
        capture(lambda row, v: ua(row, {"Flow": bad if row == 3 else {"Type": 11, "Body": v}}, Timestamp=iso(row)))
    )
    assert series(result) == {"t/skid/7/Flow": FLOWS[:3] + FLOWS[4:]}
    assert result.quarantine.select("tag", "reason").rows() == [("t/skid/7/Flow", "bad status")]


def test_senml_times_count_from_now_below_2_to_the_28():
    result = read(capture(lambda row, v: [{"n": "flow", "t": -5, "v": v}, {"n": "flow", "v": v}]))
    expected = [at(row) + DELAY - timedelta(seconds=before) for row in range(12) for before in (5, 0)]
    assert result.tidy["event_time"].to_list() == expected and list(series(result)) == ["t/flow"]


def test_senml_sums_and_base_values():
    def pack(row, _):
        return [{"bn": "m:", "bv": 100, "bs": 5000, "n": "power", "u": "W", "v": row, "s": 10 * row}, {"n": "idle"}]

    result = read(capture(pack))
    assert series(result) == {
        "t/m:power": [100 + row for row in range(12)],
        "t/m:power/sum": [5000 + 10 * row for row in range(12)],
        "t/m:idle": [100] * 12,
        "t/m:idle/sum": [5000] * 12,
    }
    assert {tag.name: tag.unit for tag in result.plant.tags}["t/m:power/sum"] == "W·s"


def test_line_protocol_has_comments_and_tags_that_differ_only_in_their_keys():
    def points(row, v):
        return f"# polled\n\nm,line=1 x={v} {ms(row)}000000\nm,tank=1 x=1e3 {ms(row)}000000\n".encode()

    lines = capture(points)
    assert series(read(lines[:6], lines[6:])) == {"t/m/1/x": FLOWS, "t/m/tank=1/x": [1000] * 12}


def test_the_terminal_the_report_and_the_page_name_a_faulty_clock(folder):
    folder.write("raw/stream-1.ndjson", stamped(FAULTS["stuck"][1]))
    assert "the clock on t stands still" in folder.build()
    assert "such as t, whose clock stands still" in folder.read("REPORT.md")
    assert "such as t, whose clock stands still" in (folder / "results/report.html").read_text()
