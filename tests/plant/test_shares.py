"""With `period_jobs`, several jobs share the grid's and the detector's work, and no result changes."""

from pathlib import Path

import numpy as np
import pytest

from scripts.plant.detect import fitting
from scripts.plant.steps import disturbances, fit_share, grid, grid_share
from tests.plant.exports import read, t

SHARES = ["1-of-3", "2-of-3", "3-of-3"]


def assert_same_bytes(first, second, names):
    for name in names.split():
        assert Path(getattr(first, name)).read_bytes() == Path(getattr(second, name)).read_bytes(), name


@pytest.mark.parametrize(("swing", "model"), [(0, "residual"), (9, "habit")])
def test_shares_change_no_byte_and_leave_nothing_to_fit(monkeypatch, tmp_path, swing, model):
    monkeypatch.setattr("scripts.plant.tables.slabs.SLAB_CELLS", 400)
    monkeypatch.setattr("scripts.plant.tables.slabs.WIDE_SLAB_CELLS", 400)
    monkeypatch.setattr("scripts.plant.detect.residual.BLOCK_ROWS", 300)
    rows = np.r_[:195, 203:700]  # of half an hour, with a hole across a slab's edge
    values = np.random.default_rng(0).normal(size=(2, len(rows))) + swing * np.sin(rows * np.pi / 24)
    values[0, 500:510] += 30
    result = read(
        "Time,a,b\n" + "".join(f"{t(30 * int(row))},{a},{b}\n" for row, a, b in zip(rows, *values, strict=True))
    )

    cells = [result.run(grid_share, share=share).cells for share in SHARES]
    assert_same_bytes(result.run(grid), result.run(grid, shares=cells), "grid fills gaps summary")

    models = [result.run(fit_share, share=share).models for share in SHARES]
    alone = result.run(disturbances)
    for path in Path(result.scratch.name, "models").glob("*.npz"):
        path.unlink()
    monkeypatch.setattr(fitting, "_fitted", lambda task: pytest.fail("a share left a model to fit"))
    assert_same_bytes(alone, result.run(disturbances, shares=models), "episodes tags scores summary")
    assert f'"{model}"' in Path(alone.summary).read_text()
