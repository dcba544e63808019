"""The layout that the stages pass on, and the choice of the engine that implements them."""

from importlib import import_module
from types import ModuleType

# Every other column is a sensor, or after the fill, a sensor's mask.
FILE, CONDITION, RUN, ORDER = KEYS = ["_file", "_condition", "_run", "_order"]
RUN_KEYS = KEYS[:3]
MASK = "_filled:"


def sensors(columns: list[str]) -> list[str]:
    return [name for name in columns if name not in KEYS and not name.startswith(MASK)]


def why_dropped(missing: float, constant: bool, limit: float) -> str | None:
    if missing > limit or missing == 1:
        return f"{missing:.1%} missing"
    return "constant" if constant else None


def engine(name: str) -> ModuleType:
    """Imported on demand, so that neither engine pays for loading the other."""
    return import_module(f"scripts.conditions.with_{name}")
