"""The catalog, and which of its tables are this folder's to write."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import pyarrow as pa
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.io.pyarrow import pyarrow_to_schema
from pyiceberg.partitioning import PARTITION_FIELD_ID_START, PartitionField, PartitionSpec
from pyiceberg.schema import Schema, assign_fresh_schema_ids
from pyiceberg.table import Table
from pyiceberg.table.sorting import SortField, SortOrder
from pyiceberg.transforms import IdentityTransform, MonthTransform
from pyiceberg.utils.config import Config

from scripts.errors import Refusal
from scripts.lakehouse.records import LakehouseOptions
from scripts.lakehouse.tables import TableLayout
from scripts.workflow.identity import Place, identity

OWNER, PLACE = "tagmill.owner", "tagmill.place"  # a table's properties: who may write it, and from where it last did
NO_PLACE = "none"
EVERY_SNAPSHOT = {"snapshot-loading-mode": "all"}  # upkeep must see them all, and a REST catalog may send only some
PROPERTIES = {
    "format-version": "2",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "5",
    "commit.manifest-merge.enabled": "true",
    "commit.manifest.min-count-to-merge": "2",
}


def spelt(name: str) -> str:
    """As pyiceberg has it, which reads `_` in a variable's name as `-`."""
    dashed = name.replace("_", "-")
    return dashed if Config().get_catalog_config(dashed) and not Config().get_catalog_config(name) else name


def configured(name: str | None) -> Mapping[str, object]:
    """The properties of the catalog of that name."""
    if name is None:
        return {}
    if found := Config().get_catalog_config(name):
        return found
    raise Refusal(
        f"`lakehouse_catalog` names `{name}`, and pyiceberg's configuration has no such catalog. "
        f"Describe it in ~/.pyiceberg.yaml, or set PYICEBERG_CATALOG__{name.upper().replace('-', '_')}__URI."
    )


@dataclass(frozen=True)
class Namespace:
    """A namespace, and who writes to it."""

    catalog: Catalog
    namespace: str
    owner: str
    own_folder: Path | None  # that of the catalog, unless it is a named one
    place: Place | None = None  # the owner's, unless a setting names the owner

    @classmethod
    def of(cls, options: LakehouseOptions, own_folder: Path) -> Self:
        namespace = options.lakehouse_namespace
        if options.lakehouse_catalog is None:
            own_folder.mkdir(parents=True, exist_ok=True)
            warehouse = str(own_folder.resolve() / "warehouse")
            catalog = SqlCatalog("tagmill", uri=f"sqlite:///{own_folder.as_posix()}/catalog.db", warehouse=warehouse)
            return cls(catalog, namespace or "tagmill", warehouse, own_folder)
        folder = identity()
        namespace = namespace or "tagmill_" + re.sub(r"[^a-z0-9]+", "_", folder.folder_name.lower())
        named = load_catalog(spelt(options.lakehouse_catalog), **EVERY_SNAPSHOT)
        if options.lakehouse_owner:
            return cls(named, namespace, options.lakehouse_owner, None)
        return cls(named, namespace, folder.name, None, folder.place)

    def existing(self, layout: TableLayout, is_needed: bool) -> Table | None:
        """This folder's table. Another's of that name is refused if it is in the way, and else passed over."""
        name = f"{self.namespace}.{layout.name}"
        try:
            table = self.catalog.load_table(name)
        except NoSuchTableError:
            return None
        except FileNotFoundError:
            if self.own_folder:
                raise Refusal(_moved(self.own_folder)) from None
            raise
        if (owner := table.properties.get(OWNER)) == self.owner or self._is_from_this_place(table):
            self._sign(table)
            _add_new_columns(table, layout)
            _require_unaltered(table, layout)
            return table
        if not is_needed:
            return None
        if owner is None:
            raise Refusal(f"the table {name} exists, and Tagmill did not make it. Set another `lakehouse_namespace`.")
        if self.own_folder:
            raise Refusal(_moved(self.own_folder))
        raise Refusal(
            f"the table {name} belongs to `{owner}`. Set another `lakehouse_namespace`. "
            "Or, if this folder takes that one's place, set `lakehouse_owner` to that name."
        )

    def create(self, layout: TableLayout) -> Table:
        numbers, fields = count(1), layout.schema.to_frame().to_arrow().schema
        schema = assign_fresh_schema_ids(pyarrow_to_schema(pa.schema(_numbered(each, numbers) for each in fields)))
        order = (SortField(schema.find_field(name).field_id, IdentityTransform()) for name in layout.sorted_by)
        self.catalog.create_namespace_if_not_exists(self.namespace)
        return self.catalog.create_table(
            f"{self.namespace}.{layout.name}",
            schema,
            partition_spec=_partitioning(layout, schema),
            sort_order=SortOrder(*order),
            properties=PROPERTIES | self._signature,
        )

    @property
    def _signature(self) -> dict[str, str]:
        return {OWNER: self.owner} | ({} if self.own_folder else {PLACE: str(self.place or NO_PLACE)})

    def _is_from_this_place(self, table: Table) -> bool:
        """As when this folder was restored, or made afresh. A table that has no PLACE has its address as its OWNER."""
        if not self.place:
            return False
        known = table.properties
        return known[PLACE] == str(self.place) if PLACE in known else known.get(OWNER) == self.place.address

    def _sign(self, table: Table) -> None:
        """From then on, any folder that had the table before is refused."""
        if not self._signature.items() <= table.properties.items():
            with table.transaction() as change:
                change.set_properties(self._signature)


def _moved(own_folder: Path) -> str:
    return (
        f"{own_folder} was moved or copied, or has lost files, and its tables point elsewhere. "
        f"Delete {own_folder} here, and run the command again."
    )


def _numbered(field: pa.Field, numbers: Iterator[int]) -> pa.Field:
    """Iceberg knows a field by its number."""
    if pa.types.is_map(kind := field.type):
        field = field.with_type(pa.map_(_numbered(kind.key_field, numbers), _numbered(kind.item_field, numbers)))
    return field.with_metadata({"PARQUET:field_id": str(next(numbers))})


def _add_new_columns(table: Table, layout: TableLayout) -> None:
    """To a table that an earlier release made."""
    if new := [name for name in layout.added if name not in table.schema().column_names]:
        with table.update_schema() as update:
            update.union_by_name(layout.schema.to_frame().select(new).to_arrow().schema)


def _require_unaltered(table: Table, layout: TableLayout) -> None:
    name, remedy = ".".join(table.name()), "Undo that, or drop the table, and deliver again."
    if lacking := [column for column in layout.schema if column not in table.schema().column_names]:
        raise Refusal(f"the table {name} has lost its column `{lacking[0]}`. {remedy}")
    if not table.spec().compatible_with(_partitioning(layout, table.schema())):
        raise Refusal(f"the partitions of the table {name} were changed. {remedy}")


def _partitioning(layout: TableLayout, schema: Schema) -> PartitionSpec:
    fields: list[PartitionField] = []
    for name in filter(None, [*layout.by_value, layout.by_month]):
        source, number = schema.find_field(name).field_id, PARTITION_FIELD_ID_START + len(fields)
        if name == layout.by_month:
            fields.append(PartitionField(source, number, MonthTransform(), f"{name}_month"))
        else:
            fields.append(PartitionField(source, number, IdentityTransform(), name))
    return PartitionSpec(*fields)
