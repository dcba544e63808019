"""Awkward inputs, several faults to each, built whole under the default settings."""

import json
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from scripts.plant.model.birth import Birth
from scripts.simulator.link import LossyLink, stamp, transmit
from scripts.simulator.process import tags
from tests.plant.made import START, TAGS, at, birth, line, message, metric, sample, steady
from tests.plant.reports import valid_report


def says(report, *claims):
    assert [claim for claim in claims if claim not in report] == []


def test_damaged_lines_bad_values_and_dead_tags(folder):
    lines = steady(0, 360)
    for minute in range(60, 340):
        dead = metric("flow", None, minute, statusCode="Bad_DeviceFailure")
        lines[minute] = message(minute, metric("level", 50 + minute % 2, minute), dead)
    lines[10:16] = [sample(minute, level=bad) for minute, bad in enumerate(["x", True, np.nan, None, {}, 1e9], 10)]
    lines[16] = message(16, metric("level", 50, 16, sourceTimestamp="soon"), metric("stranger", 1, 16))
    lines[17] = message(17, metric("level", 50, 5 * 365 * 1440), metric("flow", 9, -56 * 365 * 1440))
    lines[20] = lines[20][:99] + "\n"
    lines[22] = line(22, "plant/tank/telemetry", "not an object")
    lines.insert(120, birth(tags=[*TAGS, {"name": "absent"}]))
    resaved = "\ufeff" + "".join(lines).replace("\n", " \r\n\r\n")
    folder.write("raw/stream-a.ndjson", resaved.encode() + b"\xff\xfe\n" + lines[-1][:50].encode())
    folder.build()
    counts = folder.read("results/counts.json")
    assert (counts["messages"], counts["rejected_lines"]) == (358, 4)
    assert counts["readings"] == 70 * 3 + 280 * 2 + 6 + 2 * 2
    assert (counts["quarantined"], counts["bad"]) == (280 + 6 + 2 * 2, 280)
    assert counts["tidy"] + counts["duplicates"] + counts["quarantined"] == counts["readings"]
    grid = folder.read("processed/grid.parquet")
    assert (len(grid), grid["flow"].null_count(), grid["absent"].null_count()) == (360, 280, 360)
    assert grid["level_filled"].arg_true().to_list() == [*range(10, 18), 20, 22]
    says(
        valid_report(folder),
        "4 lines could not be read",
        "290 were quarantined",
        "Feed flow and 1 more (longer than max_gap_minutes)",
        "absent (no good reading ever arrived)",
    )


def test_a_fast_plant_over_a_bad_link_with_a_slow_collector_and_two_restarts(folder):
    rng, link = np.random.default_rng(0), LossyLink(outage=0.02, outage_samples=(10, 20))

    def session(rows, start, epoch):
        values = rng.normal(50, 1, (rows, 53))
        values[120:150, 0] += 30
        declared = Birth(sample_interval_seconds=180, acceleration_factor=144, plant_epoch=epoch, tags=tags())
        return [json.loads(each) for each in transmit(values, declared, "p", start, link, rng)]

    later, next_day = START + timedelta(days=30, seconds=77, milliseconds=1), START + timedelta(days=1)
    restart = json.loads(line(3, "plant/p/event", {"type": "restart"}))
    files = {
        "a": [*session(240, START, START), restart, *session(30, later, START)],
        "b": session(30, next_day, next_day),
    }
    for name, envelopes in files.items():
        for envelope in envelopes:
            envelope["receivedAt"] = stamp(datetime.fromisoformat(envelope["receivedAt"]) - timedelta(minutes=5))
        folder.write(f"raw/stream-{name}.ndjson", [json.dumps(envelope) + "\n" for envelope in envelopes])
    folder.build()
    counts = folder.read("results/counts.json")
    payloads = [each["payload"] for envelopes in files.values() for each in envelopes if "metrics" in each["payload"]]
    suspect = sum(each["statusCode"] != "Good" for payload in payloads for each in payload["metrics"])
    assert (counts["readings"], counts["quarantined"]) == (53 * len(payloads), suspect)
    assert counts["replayed_messages"] == sum(payload["isHistorical"] for payload in payloads) > 0
    starts = folder.read("processed/grid.parquet").group_by("segment").agg(pl.col("event_time").min())["event_time"]
    assert sorted(starts) == [START, next_day, later]
    assert folder.read("results/disturbances.csv")["start"].to_list() == [at(120 * 3)]
    says(
        valid_report(folder),
        "in 3 segments",
        "at 144 times the collector's",
        "The births declare 2 plant clocks",
        "1 message on other topics",
        "the collector's clock is behind the publisher's",
        "**1 disturbance found.**",
    )


def test_a_quiet_plant_with_ten_second_samples_and_awkward_names(folder):
    rng, names = np.random.default_rng(0), ["Line 1/T°", "a.b", "event_time", "x|y"]
    declared = [{"name": name, "description": "<b>same</b>", "unit": "furlong"} for name in names]
    lines = [
        message(row / 6, *(metric(name, rng.normal(), row / 6, statusCode="Good_LocalOverride") for name in names))
        for row in range(400)
    ]
    folder.write("raw/stream-a.ndjson", [birth(tags=declared, sampleIntervalSeconds=10), *lines])
    folder.build()
    assert folder.read("results/counts.json")["tidy"] == 1600
    assert folder.read("processed/grid.parquet")["event_time"].to_list() == [at(row / 6) for row in range(400)]
    assert set(folder.read("results/watermark.csv")["completeness_pct"]) == {100}
    says(valid_report(folder), "to 2026-03-01 01:06:30", "every 10 s", "**No disturbance found.**", "No range is known")


def test_a_loggers_export_with_sentinels_and_empty_cells(folder):
    cells = [[str(20 + minute % 7), str(minute % 5)] for minute in range(30)]
    cells[3][0], cells[4][0], cells[9][1] = "-9999", "-9999", ""
    rows = [f"{at(minute):%Y-%m-%d %H:%M:%S};{a};{b}\r\n" for minute, (a, b) in enumerate(cells)]
    folder.write("raw/historian/log.csv", ["datetime;Temperature;Flow\r\n", *rows])
    folder.build()
    counts = folder.read("results/counts.json")
    assert (counts["tidy"], counts["duplicates"], counts["export_empty_cells"]) == (57, 0, 1)
    assert counts["quarantined_by_reason"] == {"sentinel": 2}
    says(valid_report(folder), "The record has 59 readings, of which 2 were set aside as suspect.")
