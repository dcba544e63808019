"""Each channel's bar, from how high it rises on the plant's ordinary days."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.plant.detect.channels import CHANNELS, of_residuals
from scripts.plant.detect.model import Model
from scripts.plant.detect.numerics import quantiles
from scripts.plant.model.arrays import Ints, Mask, Singles

ORDINARY = 0.75  # the quantile of the daily peaks
LEAST_PEAKS = 3
LEAST_CALM = 0.3  # of a day, if its peak is to count
LEAST_TIMES = 1.4  # the ordinary peak, whatever else holds
RESOLUTION_TIMES = 0.5
# A bar is wider with few peaks to go by, with many tags that could raise a false alarm, and for a level that drifts.
FEW_PEAKS, MANY_TAGS, DRIFTING = 3, 0.1, 10
# A check's `times` is for a tag whose peaks have this ratio of their quartiles. Steadier noise has a nearer bar.
USUAL_RATIO, MOST_RATIO = 2, 4

IS_SIZE = np.array([not channel.is_signed for channel in CHANNELS])
IS_PREDICTED = of_residuals("joint", "forecast")
IS_ONE_STEP, IS_LEVEL = of_residuals("change", "joint", "forecast"), of_residuals("level", "relation")


@dataclass(frozen=True)
class Peaks:
    """Channels by tags by periods of equal length. NaN where a period does not count."""

    highest: Singles
    mean: Singles

    def __len__(self) -> int:
        return int(self.highest.shape[-1])

    @classmethod
    def none(cls, tags: int, periods: int) -> Self:
        return cls(*np.full((2, len(CHANNELS), tags, periods), np.nan, np.float32))

    def note(self, tags: Ints, channels: Singles, rows: int, first: int = 0) -> None:
        """Those tags' in each period of so many rows, from the `first` period on."""
        highest, mean = _reduced(channels, channels, rows)
        own = slice(first, first + highest.shape[-1])
        self.highest[:, tags, own], self.mean[:, tags, own] = highest, mean

    def pooled(self, periods: int, counting: Mask) -> "Peaks":
        """So many periods as one, of those that count."""
        holes = np.where(counting, 0, np.nan).astype(np.float32)
        highest, mean = _reduced(self.highest + holes, self.mean + holes, periods)
        too_few = np.add.reduceat(counting, np.arange(0, len(self), periods)) < LEAST_CALM * periods
        highest[..., too_few] = mean[..., too_few] = np.nan
        return Peaks(highest, mean)

    def followed_by(self, later: "Peaks") -> "Peaks":
        return Peaks(*(np.concatenate(pair, -1) for pair in [(self.highest, later.highest), (self.mean, later.mean)]))

    def last(self, periods: int) -> "Peaks":
        return Peaks(self.highest[..., -periods:], self.mean[..., -periods:])


def _reduced(highest: Singles, mean: Singles, size: int) -> tuple[Singles, Singles]:
    firsts, known = np.arange(0, mean.shape[-1], size), mean == mean
    totals, counts = (np.add.reduceat(each, firsts, axis=-1, dtype=np.float32) for each in (np.fmax(mean, 0), known))
    return np.fmax.reduceat(highest, firsts, axis=-1), np.asarray(totals / counts)


@dataclass(frozen=True)
class Bars:
    """Channels by tags, in the tags' units. A score is 0 at the `usual` level, and 1 at so much `room` above it."""

    usual: Singles
    room: Singles  # NaN for a channel that cannot be judged

    @classmethod
    def of(cls, peaks: Peaks, model: Model, ordinary: float = ORDINARY) -> Self:
        tags, scales, count = model.tags, model.scales, (peaks.highest == peaks.highest).sum(axis=-1)
        usual = np.where(IS_SIZE[:, None], quantiles(peaks.mean, [0.5])[0], 0)
        low, high = quantiles(peaks.highest, [1 - ORDINARY, ordinary]) - usual
        ratio = np.nan_to_num(
            quantiles((high / low)[IS_SIZE & IS_PREDICTED].clip(1, MOST_RATIO).T, [0.5])[0], nan=MOST_RATIO
        )

        times, least, width = np.array([(each.times, each.least, *each.widths) for each in CHANNELS]).T[..., None]
        times = times * (1 + FEW_PEAKS / count) * (1 + MANY_TAGS * np.log(len(tags)))
        times[IS_ONE_STEP] *= ratio / USUAL_RATIO
        times[IS_LEVEL] *= 1 + DRIFTING * model.drift**2
        rounding = scales.resolution[tags] / np.where(IS_SIZE[:, None], 1, np.sqrt(width))  # which a mean evens out
        floor = np.maximum(least * scales.range[tags], RESOLUTION_TIMES * rounding)
        room = np.maximum(np.maximum(times * high, LEAST_TIMES * (usual + high) - usual), floor)
        return cls(usual.astype(np.float32), np.where(count >= LEAST_PEAKS, room, np.nan).astype(np.float32))

    def widened(self, times: float) -> "Bars":
        return Bars(self.usual, self.room * np.float32(times))

    def at_least(self, other: "Bars") -> "Bars":
        usual = np.fmax(self.usual, other.usual)
        return Bars(usual, np.fmax(self.usual + self.room, other.usual + other.room) - usual)

    def scores(self, channels: Singles, tags: Ints | slice = slice(None)) -> Singles:
        return np.asarray((channels - self.usual[:, tags, None]) / self.room[:, tags, None])
