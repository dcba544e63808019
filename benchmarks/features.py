"""The plant's other features, each on a small and a large input: python -m benchmarks.features [PART ...]

The parts are workbook, sparkplug, formulas and what-if. Each build is from nothing, through the command line.
"""

import base64
import json
import sys
import tempfile
from datetime import UTC
from pathlib import Path

import polars as pl

from benchmarks import export_data, plant_data
from benchmarks.builds import FIVE, build, show
from benchmarks.export_data import Site
from benchmarks.measure import machine, measure
from scripts.formats.sparkplug_payload_pb2 import Payload

DOUBLE = 10  # Sparkplug's data type
FORMULAS = 20


def exports_in(folder: Path) -> Path:
    (exports := folder / "raw/historian").mkdir(parents=True)
    return exports


def workbook(folder: Path, is_large: bool) -> None:
    site = Site(tags=30, interval_seconds=60, days=90 if is_large else 1)
    pl.concat(site.each_day()).write_excel(exports_in(folder) / "log.xlsx")
    build(folder, f"a workbook of {site.readings:,} readings, the five files", *FIVE)


def sparkplug(folder: Path, is_large: bool) -> None:
    site, lines = Site(tags=30, interval_seconds=60, days=90 if is_large else 1), []
    for number, (time, *values) in enumerate(row for day in site.each_day() for row in day.iter_rows()):
        sent_ms = round(time.replace(tzinfo=UTC).timestamp() * 1000)
        payload = Payload(timestamp=sent_ms, seq=number % 256)
        for alias, value in enumerate(values):
            declared = {} if number else {"name": f"TI{alias:02}".encode(), "datatype": DOUBLE}
            payload.metrics.add(alias=alias, timestamp=sent_ms, double_value=value, is_null=value is None, **declared)
        envelope = {"receivedAt": f"{time:%FT%T}.000Z", "topic": f"spBv1.0/g/{'NDATA' if number else 'NBIRTH'}/n"}
        encoded = base64.b64encode(payload.SerializeToString()).decode()
        lines.append(json.dumps(envelope | {"payload": None, "payloadBase64": encoded}) + "\n")
    (folder / "raw").mkdir(parents=True)
    (folder / "raw/stream-a.ndjson").write_text("".join(lines))
    build(folder, f"Sparkplug, {site.readings:,} readings, the five files", *FIVE)


def formulas(folder: Path, is_large: bool) -> None:
    """And `tagmill.load` on the same folder."""
    site = Site(tags=100, interval_seconds=60, days=120 if is_large else 1)
    export_data.write_wide(site, exports_in(folder))
    build(folder, f"{site.readings:,} readings, the grid and the review", "grid", "review")
    rows = [(f"mix {n}", f'"TI-{n:04}.PV" * "TI-{n + 1:04}.PV" / 60') for n in range(FORMULAS)]
    pl.DataFrame(rows, ["tag", "formula"], orient="row").write_csv(folder / "raw/tags.csv")
    build(folder, f"    with {FORMULAS} formulas", "grid", "review")
    for what, arguments in {"everything": "", "a day of two tags": ", ['mix 0', 'mix 1'], end='2025-01-02'"}.items():
        load = f"import tagmill; tagmill.load('.'{arguments})"
        show(f"    tagmill.load, {what}", measure([sys.executable, "-c", load], folder))


def what_if(folder: Path, is_large: bool) -> None:
    days = 100 if is_large else 1
    plant_data.write_days(folder, days, 1)
    build(folder, f"{days} days of the stream, to `all`", "all")
    build(folder, "    replay", "replay")
    build(
        folder,
        "    a sweep of four",
        "sweep",
        "--config",
        "sweep={fill_analyser: [hold, none], window_minutes: [15, 30]}",
    )


PARTS = {"workbook": workbook, "sparkplug": sparkplug, "formulas": formulas, "what-if": what_if}

if __name__ == "__main__":
    print(machine())
    for name in sys.argv[1:] or PARTS:
        for is_large in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                PARTS[name](Path(scratch), is_large)
