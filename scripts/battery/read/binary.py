"""Binary exports, read by their libraries into the same sheets of text as every other export."""

import io
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from scripts.battery.fields import slices
from scripts.errors import Refusal, lack_of_room
from scripts.formats.sheets import Sheet, flat_parquet, from_table

NEWARE, ZIP, BIOLOGIC, PARQUET = SIGNATURES = b"NEWARE", b"PK", b"BIO-LOGIC MODULAR FILE", b"PAR1"


@dataclass(frozen=True)
class Binary:
    opening: Sheet  # the header and the first rows
    rest: pl.DataFrame  # not yet as text

    def later_sheets(self) -> Iterator[Sheet]:
        """The rest, a part at a time and without a header."""
        lines_before = self.opening.rows["line"][-1]
        for rows in slices(len(self.rest)):
            sheet = from_table(self.rest[rows])
            records = sheet.rows.filter(pl.col("line") > 0)
            yield replace(sheet, rows=records.with_columns(pl.col("line") + lines_before + rows.start))


def _binary(table: pl.DataFrame, preamble: str = "") -> Binary:
    first = slices(len(table))[0]
    return Binary(from_table(table[first], preamble), table[first.stop :])


def _parquet(data: bytes) -> Binary:
    with flat_parquet():
        return _binary(pl.read_parquet(data))


def _neware(data: bytes, suffix: str) -> Binary:
    import fastnda

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"export{suffix}")  # the library goes by the name
        path.write_bytes(data)
        # The library swaps these for its own, whose errors would get past every later reader of gzip.
        standard = zlib.decompress, zlib.decompressobj
        try:
            return _binary(fastnda.read(path, cycle_mode="raw"))
        finally:
            zlib.decompress, zlib.decompressobj = standard


def _biologic(data: bytes) -> Binary:
    try:
        from galvani.BioLogic import MPRfile
    except ImportError:
        raise Refusal(
            "a BioLogic .mpr needs galvani, which is an extra because it is GPL. "
            "Run `uv run --extra mpr snakemake`, or export the file as text."
        ) from None
    file = MPRfile(io.BytesIO(data))
    started = getattr(file, "timestamp", None) or getattr(file, "startdate", None)
    table = pl.DataFrame({name: file.data[name].copy() for name in file.data.dtype.names})
    return _binary(table, f"Acquisition started on : {started:%Y-%m-%d %H:%M:%S.%f}" if started else "")


def read_binary(data: bytes) -> Binary | None:
    """None if this is no binary format of a cycler."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if data.startswith(NEWARE):
                return _neware(data, ".nda")
            if data.startswith(ZIP) and any(
                name.endswith(".ndc") for name in zipfile.ZipFile(io.BytesIO(data)).namelist()
            ):
                return _neware(data, ".ndax")
            if data.startswith(BIOLOGIC):
                return _biologic(data)
            return _parquet(data) if data.startswith(PARQUET) else None
    except Refusal:
        raise
    except Exception as error:  # these libraries raise whatever their parsing happens to hit
        if lack_of_room(error):
            raise
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise Refusal(f"it is damaged, or of a version that cannot be read ({cause}). Export it as text.") from None
