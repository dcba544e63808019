"""The cell's mass, area and nominal capacity, where the lines above the header give them."""

import re

from scripts.battery.accounts import CellSizes
from scripts.battery.fields import UNITS
from scripts.battery.read.recognise import Dialect

SIZE_UNITS = {
    "mass_mg": {"µg": 1e-3, "ug": 1e-3, "mg": 1, "g": 1e3, "kg": 1e6},
    "area_cm2": {"mm": 1e-2, "cm": 1, "m": 1e4},  # the square is written in too many ways
    "nominal_Ah": UNITS["capacity"],
}


def _size(name: str, pattern: str, above: str) -> float | None:
    found = re.search(pattern, above)
    if not found or not re.fullmatch(r"\d+([.,]\d*)?", found["value"]):
        return None
    worth = SIZE_UNITS[name].get(re.sub("[^a-zµ]", "", found["unit"].lower()), 0)
    return float(found["value"].replace(",", ".")) * worth or None


def stated_cell(above: str, dialect: Dialect) -> CellSizes:
    return CellSizes(**{name: _size(name, pattern, above) for name, pattern in dialect.cell.items()})
