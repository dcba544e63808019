"""Binary exports, read by their libraries into the same sheets of text as every other export."""

import io
import tempfile
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from scripts.battery.accounts import CellSizes
from scripts.battery.fields import slices
from scripts.battery.read.mpr import read_mpr
from scripts.battery.read.res import read_res
from scripts.errors import Refusal, lack_of_room
from scripts.formats.sheets import Sheet, flat_parquet, from_table
from scripts.units import SECOND

NEWARE, ZIP, BIOLOGIC, PARQUET, ACCESS = SIGNATURES = (
    b"NEWARE",
    b"PK",
    b"BIO-LOGIC MODULAR FILE",
    b"PAR1",
    b"\0\1\0\0Standard ",
)
# These versions store the clock on the wall, which fastnda hands on as if it were UTC. The others store Unix time.
LOCAL_TIME = {".nda": {1, 3, 4, 26, 28, 29}, ".ndax": {1, 2, 3, 4, 5, 7}}
NDA_VERSION, NDC_VERSION = 14, 2  # the byte that gives it


@dataclass(frozen=True)
class Binary:
    opening: Sheet  # the header and the first rows
    rest: pl.DataFrame  # not yet as text
    cell: CellSizes = field(default_factory=CellSizes)
    doubts: list[str] = field(default_factory=list)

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


def _neware_mass(path: Path) -> float | None:
    """In mg. An ndax file keeps it among its steps, in µg."""
    import fastnda

    try:
        about = fastnda.read_metadata(path)
        return float(about.get("active_mass_mg") or float(about["Step"]["Head_Info"]["SCQ"]["Value"]) / 1000) or None
    except Exception:  # the records are good without it, whatever the library's parsing hits
        return None


def _neware(data: bytes, suffix: str, version: int) -> Binary:
    import fastnda

    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(record=True, action="always") as warned:
        path = Path(scratch, f"export{suffix}")  # the library goes by the name
        path.write_bytes(data)
        # The library swaps these for its own, whose errors would get past every later reader of gzip.
        standard = zlib.decompress, zlib.decompressobj
        try:
            table = fastnda.read(path, cycle_mode="raw")
            is_unverified = any(each.category.__name__ == "UnverifiedFormatWarning" for each in warned or [])
            mass = _neware_mass(path)
        finally:
            zlib.decompress, zlib.decompressobj = standard
    if version in LOCAL_TIME[suffix] and "unix_time_s" in table.columns:
        table = table.with_columns((pl.col("unix_time_s") * SECOND).round().cast(pl.Int64).cast(pl.Datetime("us")))
    doubt = f"fastnda has not been tried on real files of version {version}. Compare one with Neware's own export."
    return replace(_binary(table), cell=CellSizes(mass_mg=mass), doubts=[doubt] if is_unverified else [])


def _ndax(data: bytes) -> Binary | None:
    """None for a workbook, which is a zip file too."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if not any(name.endswith(".ndc") for name in archive.namelist()):
        return None
    with archive.open("data.ndc") as records:
        return _neware(data, ".ndax", records.read(NDC_VERSION + 1)[NDC_VERSION])


def _biologic(data: bytes) -> Binary:
    file = read_mpr(data)
    preamble = f"EC-Lab\nAcquisition started on : {file.started}"
    doubt = f"Columns of a newer EC-Lab were passed over, by their numbers: {', '.join(map(str, file.passed_over))}."
    return replace(_binary(file.table, preamble), cell=file.cell, doubts=[doubt] if file.passed_over else [])


def _arbin(data: bytes) -> Binary:
    file = read_res(data)
    return replace(_binary(file.table), cell=file.cell)


def read_binary(data: bytes) -> Binary | None:
    """None if this is no binary format of a cycler."""
    try:
        with warnings.catch_warnings(action="ignore"):
            if data.startswith(NEWARE):
                return _neware(data, ".nda", data[NDA_VERSION])
            if data.startswith(ZIP):
                return _ndax(data)
            if data.startswith(BIOLOGIC):
                return _biologic(data)
            if data.startswith(ACCESS):
                return _arbin(data)
            return _parquet(data) if data.startswith(PARQUET) else None
    except Refusal:
        raise
    except Exception as error:  # these libraries raise whatever their parsing happens to hit
        if lack_of_room(error):
            raise
        cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0][:200]}"
        raise Refusal(f"it is damaged, or of a version that cannot be read ({cause}). Export it as text.") from None
