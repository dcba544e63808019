"""One delivery: every table is checked, and then each is brought up to date and tidied."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pyiceberg.table import Table

from scripts.errors import Refusal
from scripts.lakehouse.access import masked, told_briefly
from scripts.lakehouse.catalog import Namespace, configured, spelt
from scripts.lakehouse.mirror import holds_real_rows, mirror
from scripts.lakehouse.records import Delivered, LakehouseOptions
from scripts.lakehouse.tables import LAYOUTS, TableLayout
from scripts.lakehouse.upkeep import Upkeep
from scripts.reporting.prose import listed
from scripts.workflow import journal
from scripts.workflow.folders import STATE
from scripts.workflow.vanished import how_to_confirm

NOTES = STATE / "lakehouse"


@dataclass(frozen=True)
class Remarks:
    """Where a failure of upkeep is told, since it must not stop a delivery."""

    properties: Mapping[str, object]  # the catalog's, with its secrets
    receipt: Path

    @contextmanager
    def on_failure(self, table: str, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = masked(error, self.properties)
            journal.remark(
                f"{table} was delivered, but {step} failed with {cause}. The next delivery tries again",
                str(self.receipt),
            )


def deliver(results: Mapping[str, str], options: LakehouseOptions, own_folder: Path) -> list[Delivered]:
    """`results` are paths, by table. A table that has none is emptied, unless it is guarded."""
    name = options.lakehouse_catalog and spelt(options.lakehouse_catalog)
    properties = configured(name)
    remarks = Remarks(properties, own_folder.with_suffix(".csv"))
    with told_briefly(f"the catalog `{name}`" if name else str(own_folder), properties):
        place = Namespace.of(options, own_folder)
        existing = {layout.name: place.existing(layout, layout.name in results) for layout in LAYOUTS}
        if options.example and any(table and holds_real_rows(table) for table in existing.values()):
            raise Refusal(
                f"raw/ holds no input, and the simulated example would replace your rows in {place.namespace}. "
                "Put the input back, or set another `lakehouse_namespace`."
            )
        _require_input({name: table for name, table in existing.items() if table and name not in results}, options)
        for layout in LAYOUTS:
            if layout.name in results and not existing[layout.name]:
                existing[layout.name] = place.create(layout)
        tables = [(table, layout) for layout in LAYOUTS if (table := existing[layout.name])]
        return [
            _bring_up_to_date(table, layout, results.get(layout.name), options, remarks)
            for table, layout in journal.tracked(tables, len(tables))
        ]


def _require_input(without_result: Mapping[str, Table], options: LakehouseOptions) -> None:
    """The catalog may hold rows that this folder knows nothing of, as when it is made afresh for each run."""
    if lost := [name for name, table in without_result.items() if name in options.guarded and holds_real_rows(table)]:
        folders = sorted({options.guarded[name] for name in lost})
        raise Refusal(
            f"{folders[0]}/ holds no input for the lakehouse's {listed(lost)}, whose rows would be deleted. "
            f"No table was changed. {how_to_confirm(folders)}"
        )


def _bring_up_to_date(
    table: Table, layout: TableLayout, result: str | None, options: LakehouseOptions, remarks: Remarks
) -> Delivered:
    name, upkeep, expired = ".".join(table.name()), Upkeep(table, NOTES), 0
    change = mirror(table, layout, layout.files(result) if result else [], upkeep, options.example)
    if upkeep.is_allowed:
        with remarks.on_failure(name, "expiring its old snapshots"):
            expired = upkeep.expire(datetime.now(UTC) - timedelta(days=options.lakehouse_keep_days))
        with remarks.on_failure(name, "deleting its unused files"):
            upkeep.delete_the_unused()
    return Delivered(name, **asdict(change), snapshots_expired=expired, metadata=table.metadata_location)
