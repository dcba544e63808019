"""What the page draws of some of the grid's rows. Each partition keeps its own, so the page need not read the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from scripts.plant.model.arrays import Floats, Ints, Mask
from scripts.reporting.thinning import extremes_of_each

ROWS_PER_POINT = 16


class TagOutline(NamedTuple):
    """Its points are some of its cells, in order. The masks have an entry for every row."""

    rows: Ints
    values: Floats
    is_filled: Mask
    is_empty: Mask

    @classmethod
    def whole(cls, values: Floats, is_filled: Mask) -> Self:
        return cls(np.arange(len(values)), values, is_filled, np.isnan(values))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class SlabOutline:
    """Each array has a row for each tag."""

    length: int
    rows: NDArray[np.uint32]  # in the whole grid
    values: Floats
    filled_bits: NDArray[np.uint8]
    empty_bits: NDArray[np.uint8]

    @classmethod
    def of(cls, first_row: int, values: Floats, is_filled: Mask) -> Self:
        rows = extremes_of_each(values, width=2 * ROWS_PER_POINT)
        filled_bits, empty_bits = (np.packbits(mask, axis=1) for mask in (is_filled, np.isnan(values)))
        points = np.take_along_axis(values, rows, axis=1)
        return cls(values.shape[1], (rows + first_row).astype(np.uint32), points, filled_bits, empty_bits)

    def of_tags(self, tags: Sequence[int]) -> list[TagOutline]:
        bits = (self.filled_bits[tags], self.empty_bits[tags])
        masks = (np.unpackbits(own, axis=1, count=self.length).view(bool) for own in bits)
        return list(map(TagOutline, self.rows[tags], self.values[tags], *masks))
