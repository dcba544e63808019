"""How the user says that one file is to be read: the general settings, overlaid by `battery_files`."""

from dataclasses import dataclass, field

from scripts.formats.date_fields import Order


@dataclass(frozen=True)
class CyclerFileOptions:
    timezone: str = "UTC"
    date_order: Order | None = None
    decimal_mark: str | None = None
    encoding: str | None = None
    device_id: str | None = None
    test_id: str | None = None
    start: str | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
