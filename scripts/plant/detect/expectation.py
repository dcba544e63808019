"""What a tag is expected to read, from the tags that move with it, the plant's states and the time of day."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from scripts.plant.detect.cycles import Seasonality
from scripts.plant.detect.weeks import FIRST_MONDAY, WEEK, Window
from scripts.plant.model.arrays import Floats, Ints
from scripts.units import DAY

# Two tags move together if their changes over so many rows have this correlation. Their levels would also
# correlate where both only follow the season.
CHANGE_ROWS, TOGETHER = 12, 0.5
MOST_RELATIVES, SAMPLE_ROWS = 4, 4000
LEAST_ROWS = 200


def relatives(values: Floats) -> list[Ints]:
    """For each tag, those that move with it, the closest first."""
    changes = (values[CHANGE_ROWS:] - values[:-CHANGE_ROWS])[:: len(values) // SAMPLE_ROWS + 1]
    ranks = pl.DataFrame(changes, nan_to_null=True, orient="row").select(pl.all().rank() - pl.all().rank().mean())
    # Tags that change only with the mode show it in a few large changes, which count for little as ranks.
    closeness = np.maximum(_correlations(ranks.to_numpy()), _correlations(changes)) - 2 * np.eye(values.shape[1])
    closest = np.argsort(-closeness, axis=1, kind="stable")[:, :MOST_RELATIVES]
    return [own[row[own] > TOGETHER] for own, row in zip(closest, closeness, strict=True)]


def _correlations(centred: Floats) -> Floats:
    columns = np.nan_to_num(centred)
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), np.finfo(float).tiny)
    return np.asarray(abs(columns.T @ columns))


def expected(
    values: Floats, others: Floats, states: Floats, cycle: Seasonality | None, window: Window
) -> Floats | None:
    """Their median under like conditions in the past. NaN where one of `others` was not measured."""
    wall, clock = window.wall_us - FIRST_MONDAY, []
    if cycle:
        clock = [wall % DAY, cycle.swing, *([wall % WEEK // DAY] if cycle.is_weekly else [])]
    known = ~np.isnan(others).any(axis=1) & ~np.isnan(values)
    past = np.flatnonzero(known & window.is_past)
    if len(past) < LEAST_ROWS:
        return None
    conditions = np.nan_to_num(np.column_stack([others, states, *clock]), nan=-1)
    past = np.random.default_rng(0).permutation(past)[:SAMPLE_ROWS]
    # More of a relative never means less of this tag, so that a long stop in high wind is not learnt.
    directions = [_direction(values, other, past) for other in others.T]
    regressor, threads = _boosting()
    model = regressor(
        loss="absolute_error",
        monotonic_cst=[*directions, *[0] * (conditions.shape[1] - len(directions))],
        max_iter=30,
        learning_rate=0.3,
        max_leaf_nodes=12,
        min_samples_leaf=30,
        max_bins=127,
        early_stopping=False,
        random_state=0,
    )
    result = np.full(len(values), np.nan)
    with threads.limit(limits=1):
        result[known] = model.fit(conditions[past], values[past]).predict(conditions[known])
    return result


def _direction(values: Floats, other: Floats, rows: Ints) -> int:
    """Zero unless their levels and their usual changes clearly go together, or clearly apart."""
    pair = pl.DataFrame({"own": values, "other": other}, nan_to_null=True)
    ranks = pl.corr("own", "other", method="spearman")
    of_levels, of_changes = (each[rows].select(ranks).item() or 0 for each in (pair, pair - pair.shift(CHANGE_ROWS)))
    return int(np.sign(of_levels)) if abs(of_levels) > TOGETHER and abs(of_changes) > TOGETHER else 0


@cache
def _boosting() -> tuple[Any, ThreadpoolController]:
    """It takes a second to load, and brings threads of its own."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor, ThreadpoolController()
