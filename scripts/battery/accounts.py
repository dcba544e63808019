"""What the rules pass on beside the tables: which tests a file holds, which files make a test, and what was mended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

# How much of its timestamps is known. The rest is counted from midnight, or from 1970.
Clock = Literal["dated", "date only", "undated"]
# Whose cycles a test is to have, as `battery_files` says it.
Counting = Literal["auto", "vendor", "charge_first", "discharge_first"]

IDS = ["device_id", "test_id"]  # the columns that name a test
REPEATS, SET_ASIDE_AS = "repeats", "set aside: "  # as repairs, of which the second ends in its reason


@dataclass(frozen=True)
class CellSizes:
    """The sizes by which a capacity is made specific."""

    mass_mg: float | None = None
    area_cm2: float | None = None
    nominal_Ah: float | None = None


@dataclass(frozen=True)
class FileMetadata:
    """What a file says of itself, beside its records."""

    vendor: str = ""
    clock: Clock = "dated"
    cell: CellSizes = CellSizes()
    bdf_columns: list[str] = field(default_factory=list)  # its header, if it is in Battery Data Format


@dataclass(frozen=True)
class Repair:
    file: str
    repair: str
    records: int
    first_line: int
    detail: str


@dataclass
class TestPart:
    """One file's records of one test, under the ids that the file gives them."""

    file: str
    device_id: str
    test_id: str
    records: int
    opening: str  # its first record, by which a longer export of the same test is known
    fields: list[str] = field(default_factory=list)  # those that any of its records has
    source: FileMetadata = field(default_factory=FileMetadata)


@dataclass
class FileHeader:
    file: str
    vendor: str | None = None
    problem: str | None = None  # why it cannot be read
    quarantined: int = 0
    named: bool = False  # its records or the settings name its tests
    parts: list[TestPart] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)


@dataclass(frozen=True)
class Test:
    device_id: str
    test_id: str
    parts: list[TestPart]

    @property
    def clock(self) -> Clock:
        """That of its worst dated file, whose records make the whole test's times unsure."""
        clocks = {part.source.clock for part in self.parts}
        return "undated" if "undated" in clocks else "date only" if "date only" in clocks else "dated"

    def stated(self, by_file: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """What `battery_files` states for any of its files."""
        return {name: value for part in self.parts for name, value in by_file.get(part.file, {}).items()}


@dataclass(frozen=True)
class Batch:
    """The tests that one job builds."""

    tests: list[Test]
    files: dict[str, list[str]]  # theirs, by the job that read them


@dataclass(frozen=True)
class Cycling:
    """How a test's charges and discharges pair up."""

    discharge_first: bool = False
    charge_returns: bool = False  # the charge gives back what the discharge stored, as in an anode's half cell


@dataclass(frozen=True)
class TestSummary:
    test: Test
    records: int
    duplicates: int
    conflicts: int
    repairs: list[Repair]
    start: str  # as much of it as is known: a time in UTC, a date, or nothing
    cycling: Cycling
