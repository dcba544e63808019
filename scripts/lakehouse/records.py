"""What a delivery is told, and what it tells."""

from dataclasses import dataclass, field

from scripts.formats.files import read_csv
from scripts.reporting.prose import count
from scripts.workflow.summary_lines import Line


@dataclass(frozen=True)
class LakehouseOptions:
    lakehouse_catalog: str | None
    lakehouse_namespace: str | None
    lakehouse_owner: str | None
    lakehouse_keep_days: float
    example: bool  # the results are the simulated example's
    guarded: dict[str, str] = field(default_factory=dict)  # tables not to be emptied, each with its input's folder


@dataclass(frozen=True)
class Delivered:
    """A row of results/lakehouse.csv."""

    table: str
    rows: int
    files_written: int
    files_removed: int
    snapshots_expired: int
    metadata: str  # the file from which any engine can read the table as it now is

    def __str__(self) -> str:
        change = f"{count(self.files_written, 'file')} written, {self.files_removed:,} removed"
        has_changed = self.files_written or self.files_removed
        return f"{self.table}: {count(self.rows, 'row')}, {change if has_changed else 'unchanged'}"


def last_lines(path: str) -> list[Line]:
    return [*(Line(str(Delivered(*row))) for row in read_csv(path).iter_rows()), Line("Where each table is", path)]
