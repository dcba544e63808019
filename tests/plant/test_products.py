"""Each entry of products.yaml has a folder with an export, and the readings that it must give."""

from pathlib import Path

import polars as pl
import pytest

from scripts.formats.files import read_csv
from scripts.plant.ingest.historian.products import PRODUCTS
from tests.plant.exports import read

CASES = Path(__file__).with_name("products")


@pytest.mark.parametrize("product", PRODUCTS)
def test_a_products_export_gives_its_readings(product):
    tidy = read((CASES / product / "export.txt").read_bytes()).tidy
    expected = read_csv(CASES / product / "readings.csv", text=("tag",))
    assert tidy.select(pl.col("tag").cast(pl.String), "event_time", "value").rows() == expected.rows()
