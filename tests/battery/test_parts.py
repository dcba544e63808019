"""A long test is read and written in parts, and comes out as it would whole."""

import gzip
from datetime import datetime

import polars as pl
import pytest

from scripts.battery import accounts, fields
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.steps import battery_read as read
from scripts.battery.steps import battery_tables
from scripts.errors import Refusal
from scripts.formats import dates, long_text
from tests.battery.made import ARBIN, BDF, cell, export
from tests.battery.test_messages import LINES
from tests.battery.test_vendors import EXPORTS, nested

ROW = pl.int_range(pl.len())
PLAIN = export(cell(), ARBIN)
ROWS = PLAIN.splitlines(keepends=True)
LATE_CHANNEL = {"Late": pl.when(ROW > 150).then(1.5), "T (°C)": "volts"}
DIFFICULT = {
    "damaged and torn": "".join([*ROWS[:60], "\n", ROWS[0], 'a,"b\n', ROWS[60][:-1] + ",9\n", *ROWS[61:]])[:-50],
    "repeats and a conflict": "".join([*ROWS, *ROWS[20:40], ROWS[7].replace(",1.0,", ",1.5,")]),
    "a footer with other separators": "".join([*ROWS[:90], *["a;b;c;d;e;f\n"] * 40, *ROWS[90:]]),
    "a day that shows its order late": export(
        cell(start=datetime(2026, 3, 12, 21)), ARBIN, datetime_format="%d/%m/%Y %H:%M:%S"
    ),
    "two months and a late channel": export(cell(start=datetime(2026, 3, 31, 22)), ARBIN | LATE_CHANNEL),
    "decimal commas that show late": export(
        cell(), BDF | {"Force": pl.when(ROW > 180).then(1.5).otherwise(1.234)}, separator=";", decimal_comma=True
    ),
    "UTF-16": export(cell(), ARBIN | LATE_CHANNEL, separator="\t", line_terminator="\r\n").encode("utf-16"),
    "a byte order mark": PLAIN.encode("utf-8-sig"),
    "Windows-1252 that shows late": "".join([*ROWS[:150], "Gerät geöffnet\n", *ROWS[150:]]).encode("cp1252"),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "nested and damaged": nested().replace(",-2.0,3.8,", ",-2.0,OPEN,"),
    "fractions of a second, and a last step of one record": export(
        cell()[:169], BDF | {"Test Time / s": pl.col("time") * 1.0013, "Step ID": "step"}
    ),
    "messages": "".join(LINES[::-1]),
}


def small_parts(monkeypatch):
    monkeypatch.setattr(read, "LONG_BYTES", 700)
    monkeypatch.setattr(long_text, "FIRST_CHARACTERS", 1500)
    monkeypatch.setattr(long_text, "OPENING_LINES", 1)
    monkeypatch.setattr(long_text, "PART_CHARACTERS", 700)
    monkeypatch.setattr(long_text, "WIDE_PART_FACTOR", 1)
    monkeypatch.setattr(dates, "PART_CELLS", 23)
    monkeypatch.setattr(fields, "PART_ROWS", 23)


def everything(path, folder):
    """All that the pipeline makes of one file."""
    folder.mkdir()
    reading, records = read.FileReader("battery/a", CyclerFileOptions(), scratch=folder), folder / "records"
    with read.records_writer(records) as writer:
        header = read.store(path, reading, writer)
    tables = battery_tables.build(accounts.Test("d", "t", header.parts), {header.file: str(records)}, folder)
    records.unlink()
    files = {
        file.relative_to(folder): pl.read_parquet(file).rows() if file.suffix == ".parquet" else file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }
    frames = [pl.concat(reading.quarantine), tables.steps, tables.cycles, tables.conflicts]
    return header, tables.summary, files, [frame.rows() for frame in frames]


@pytest.mark.parametrize("name", [*EXPORTS, *DIFFICULT])
def test_parts_give_what_the_whole_gives(tmp_path, monkeypatch, name):
    content, path = (EXPORTS | DIFFICULT)[name], tmp_path / "export"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    whole = everything(path, tmp_path / "whole")
    small_parts(monkeypatch)
    assert everything(path, tmp_path / "parts") == whole


def test_a_long_text_is_cut_even_if_zipped_and_a_damaged_one_is_refused(tmp_path, monkeypatch):
    small_parts(monkeypatch)
    (path := tmp_path / "export.gz").write_bytes(gzip.compress(PLAIN.encode()))
    sheets = list(long_text.LongText(path).sheets())
    assert len(sheets) > 10
    assert [line for sheet in sheets for line in sheet.rows["line"]] == list(range(1, len(ROWS) + 1))
    path.write_bytes(path.read_bytes()[:-100])
    with read.records_writer(tmp_path / "records") as writer, pytest.raises(Refusal, match="cannot be read"):
        read.write_records(path, read.FileReader("battery/a", CyclerFileOptions()), writer)
