"""What the page draws of a long grid comes from its partitions' outlines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts.plant.report.trends import Thinning
from tests.plant.made import at, process
from tests.plant.test_parts import small_parts


@given(seed=st.integers(0, 2**32), size=st.integers(20, 200))
def test_the_outline_of_a_grid_keeps_its_extremes_and_its_holes(seed, size):
    rng = np.random.default_rng(seed)
    values, gone = rng.normal(50, 1, (300, 2)).round(2), range(first := rng.integers(1, 250), first + 40)
    rows = [f"{at(row):%F %T},{'' if row in gone or row % 50 == 7 else a},{b}\n" for row, (a, b) in enumerate(values)]
    with small_parts(size):
        result = process(exports=[["Time,a,b\n", *rows]], max_gap_minutes=5)
    grid = result.grid_record
    for thinned, whole in zip(grid.outlines(least_points=1), grid.outlines(least_points=300), strict=True):
        assert len(thinned.rows) < 100 and len(whole.rows) == 300
        np.testing.assert_array_equal(thinned.values, whole.values[thinned.rows])
        assert [each(thinned.values) for each in (np.nanmin, np.nanmax)] == [
            each(whole.values) for each in (np.nanmin, np.nanmax)
        ]
        assert (thinned.is_filled == whole.is_filled).all() and (thinned.is_empty == whole.is_empty).all()
        cells = np.split(whole.values, (thinning := Thinning.of(thinned, most=6)).firsts[1:])
        buckets, known = thinning.buckets(thinned), [own[~np.isnan(own)] for own in cells]
        assert buckets.known == list(map(len, known))
        assert buckets.mean == [pytest.approx(own.mean(), rel=1e-5) if len(own) else None for own in known]
        assert buckets.sd == [pytest.approx(own.std(ddof=1), rel=1e-3) if len(own) > 1 else None for own in known]
        np.testing.assert_allclose(np.array(buckets.sample, float), whole.values[thinning.sample_rows], rtol=1e-5)
    assert grid.cells_at({"b": np.array([0, 150, 299])})["b"].tolist() == values[[0, 150, 299], 1].tolist()
