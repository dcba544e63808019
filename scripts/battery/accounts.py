"""What the rules pass on beside the tables: which tests a file holds, which files make a test, and what was mended."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Repair:
    file: str
    repair: str
    records: int
    first_line: int
    detail: str


@dataclass
class Part:
    """One file's records of one test, under the ids that the file gives them."""

    file: str
    device_id: str
    test_id: str
    records: int
    opening: str  # its first record, by which a longer export of the same test is known
    fields: list[str] = field(default_factory=list)  # those that any of its records has


@dataclass
class FileHeader:
    file: str
    vendor: str | None = None
    problem: str | None = None  # why it cannot be read
    quarantined: int = 0
    named: bool = False  # its records or the settings name its tests
    parts: list[Part] = field(default_factory=list)
    repairs: list[Repair] = field(default_factory=list)


@dataclass(frozen=True)
class Test:
    device_id: str
    test_id: str
    parts: list[Part]


@dataclass(frozen=True)
class Batch:
    """The tests that one job builds."""

    tests: list[Test]
    files: dict[str, list[str]]  # theirs, by the job that read them


@dataclass(frozen=True)
class TestSummary:
    test: Test
    records: int
    duplicates: int
    conflicts: int
    repairs: list[Repair]
