"""Single readings that jump far out and straight back, while the readings around them stay calm."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from scripts.plant.model.arrays import Floats, Ints

SIGMAS = 8
ISOLATION = 4
NEIGHBOURS = 3


def spike_rows(values: Floats, segment: Ints) -> Ints:
    """Their positions among one tag's measured values."""
    steps = np.where(np.diff(segment) == 0, np.diff(values), np.nan)
    sizes = abs(steps[~np.isnan(steps)])
    if len(sizes) < 2 * NEIGHBOURS + 2:
        return segment[:0]
    # A coarse sensor mostly repeats itself, and its usual step is then no spike.
    moves = sizes[sizes > 0]
    is_coarse = 0.02 * len(sizes) + 4 < len(moves) < 0.99 * len(sizes)
    noise = max(1.4826 * np.median(sizes), np.median(moves) / 2 if is_coarse else 0)
    out, back = steps[:-1], steps[1:]
    jump = np.minimum(abs(out), abs(back))
    suspects = np.flatnonzero((out * back < 0) & (jump > SIGMAS * noise))
    if not len(suspects):
        return segment[:0]
    around = sliding_window_view(np.pad(np.nan_to_num(abs(steps)), NEIGHBOURS), 2 * NEIGHBOURS + 2)[suspects]
    calm = np.delete(around, [NEIGHBOURS, NEIGHBOURS + 1], axis=1).max(axis=1, initial=0)
    return np.asarray(1 + suspects[jump[suspects] > ISOLATION * np.maximum(calm, abs(out + back)[suspects])])
