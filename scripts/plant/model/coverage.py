"""What one table of an export covers, so that files can be held against one another without their readings."""

from dataclasses import dataclass

STRAY_TIME = "stray time"  # a reason for quarantine
# Where a clock that was never set starts, or one that ran over ends
UNSET_YEARS = (1601, 1899, 1900, 1904, 1969, 1970, 1980, 2000, 2001, 2036, 2038, 2099, 2100, 2106)


@dataclass(frozen=True)
class Period:
    first_us: int
    last_us: int


@dataclass(frozen=True)
class Level:
    """Of a tag that moves both ways, as a counter does not."""

    mean: float
    deviation: float
    first: float  # in time
    last: float


@dataclass(frozen=True)
class TableCoverage:
    sheet: str
    device: str  # as its preamble names it
    period: Period
    levels: dict[str, Level]  # of some of its tags
