"""How a table of an export was read, in words for a report, and for a refusal with the config that would settle it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl
import yaml

from scripts.errors import Refusal
from scripts.reporting.prose import count, listed

SHOWN = 3
SHEET = "{sheet}"  # in a prefix, stands for the name of a workbook's sheet
ZoneSource = Literal["file", "setting", "assumed"]
ZONE_SOURCES: dict[ZoneSource, str] = {
    "file": "as the file says",
    "setting": "by setting",
    "assumed": "assumed, since the file names no zone",
}


@dataclass(frozen=True)
class ReadAs:
    """The lists hold the names of columns."""

    time: list[str]
    zone: str
    zone_source: ZoneSource
    has_working_days: bool
    keys: list[str]
    values: list[str]
    quality: list[str]
    quality_codes: list[str]  # the schemes that they follow
    prefix: str
    keys_stated: bool
    encoding: str  # of a text

    @property
    def sentence(self) -> str:
        schemes = f" ({listed(self.quality_codes)})" if self.quality_codes else ""
        clauses = [
            f"time from {listed(self.time, SHOWN)}, in {self.zone} ({ZONE_SOURCES[self.zone_source]})",
            "the rows that end a date after midnight moved to the next day" if self.has_working_days else "",
            f"series told apart by {listed(self.keys, SHOWN)}" if self.keys else "",
            f"values from {listed(self.values) if len(self.values) <= SHOWN else count(len(self.values), 'column')}",
            f"quality from {listed(self.quality, SHOWN)}{schemes}" if self.quality else "",
            f"tags prefixed {self.prefix}" if self.prefix else "",
        ]
        return "; ".join(filter(None, clauses))


def account(tables: Sequence[ReadAs]) -> str:
    """Of a file, which may hold several tables."""
    return ". Then ".join(dict.fromkeys(table.sentence for table in tables))


def misread(cause: str, read: Mapping[str, str], *remedies: str) -> Refusal:
    """`read` says for each file how it was read, and each remedy is made by `settled_by`."""
    accounts = [f"raw/{file} was read with {how}." for file, how in read.items()]
    return Refusal("\n".join([cause, *accounts, *remedies]))


def settled_by(advice: str, entries: Mapping[str, Mapping[str, object]]) -> str:
    """The advice, and under it some entries of `historian_files`, by file or pattern, to paste into config.yaml."""
    return pasted(advice, {"historian_files": {file.split("/", 1)[-1]: dict(entry) for file, entry in entries.items()}})


def pasted(advice: str, config: Mapping[str, object]) -> str:
    lines = yaml.safe_dump(dict(config), default_flow_style=None, sort_keys=False, allow_unicode=True, width=100)
    return f"{advice}, put this in config.yaml:\n{lines.rstrip()}"


@dataclass(frozen=True)
class ExportRow:
    """A row of exports.csv."""

    file: str
    rows: int
    tags: int
    utc_assumed: bool
    read_with: str
    columns_not_read: str
    encoding: str
    facts: str


def read_exports(path: str) -> list[ExportRow]:
    return [ExportRow(**row) for row in pl.read_parquet(path).to_dicts()]
