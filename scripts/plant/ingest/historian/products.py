"""The products whose exports need more than their columns' names to be read."""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

PRODUCTS_FILE = Path(__file__).with_name("products.yaml")


@dataclass(frozen=True)
class Product:
    """An entry of that file, which explains the fields."""

    known_by: str
    header_row: int | None = None
    bookkeeping: str = "^$"
    keys: str = "^$"
    good_quality: tuple[str, ...] = ()
    prefix: str | None = None


PRODUCTS = msgspec.yaml.decode(PRODUCTS_FILE.read_bytes(), type=dict[str, Product])


def product_of(lines: str) -> Product:
    """Cells are parted by tabs."""
    return next((product for product in PRODUCTS.values() if re.search(product.known_by, lines)), Product(""))
