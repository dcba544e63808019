"""A channel is one of a tag's residuals, averaged over some rows. Every tag has the same ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scripts.plant.detect.model import Model, Residuals
from scripts.plant.detect.numerics import Array, batches, window_sums
from scripts.plant.detect.record import Rows
from scripts.plant.model.arrays import Ints, Mask, Singles


class Check(NamedTuple):
    """Its bar is so many `times` its ordinary peak, and at `least` that share of the tag's range."""

    residual: str
    is_signed: bool  # or else it is the residual's size that is averaged
    widths: tuple[int, ...]  # in rows
    times: float
    least: float


CHECKS = [
    Check("change", False, (24,), 5, 0.005),
    Check("joint", False, (1, 6, 24), 3.9, 0.005),
    Check("forecast", False, (1, 6, 24), 3.9, 0.005),
    Check("forecast", True, (6,), 3.7, 0.005),
    Check("relation", True, (6, 24), 3.5, 0.035),
    Check("level", True, (6, 24), 2.4, 0.08),
    Check("idle", True, (6, 24), 1.8, 0.14),
]
CHANNELS = [check._replace(widths=(width,)) for check in CHECKS for width in check.widths]
MARGIN = max(channel.widths[0] for channel in CHANNELS)
LEAST_DENSITY = 0.2  # of a residual, which a mean of one stray cell must not pass for
ONE_MEAN = 0.8  # beside a hole there is only one mean, which counts for this much


def of_residuals(*names: str) -> Mask:
    """Which channels are."""
    return np.array([channel.residual in names for channel in CHANNELS])


def with_margins(span: range) -> range:
    """The rows that the channels of these depend on."""
    return range(span.start - MARGIN, span.stop + MARGIN)


def channels(model: Model, rows: Rows) -> Iterator[tuple[Ints, Singles]]:
    """Some tags at a time, as channels by tags by the rows inside the margins. NaN where the tag was not measured."""
    features = model.features(rows)
    for tags in batches(model.tags, len(rows.span)):
        yield tags, _averages(model.residuals(features, tags, rows.follows_on), max(rows.is_measured.sum(), 1))


def _averages(residuals: Residuals, measured_rows: int) -> Singles:
    """Each is the lesser of the means up to a row and from it on, so an upset is not smeared beyond its own rows."""
    holes = 0 * residuals.level[:, MARGIN:-MARGIN]
    found, rows = np.empty((len(CHANNELS), *holes.shape), np.float32), holes.shape[1]
    for channel, (width, means, has_holes) in zip(found, _moving_means(residuals, measured_rows), strict=True):
        up_to, from_on = means[:, MARGIN - width + 1 :][:, :rows], means[:, MARGIN:][:, :rows]
        np.fmin(up_to, from_on, out=channel)
        if has_holes:
            channel[np.isnan(up_to + from_on)] *= ONE_MEAN
            channel += holes
    return found


def _moving_means(residuals: Residuals, measured_rows: int) -> Iterator[tuple[int, Array, bool]]:
    """Each channel's width and means, and whether some are NaN for having under half of the tag's usual cells."""
    for check in CHECKS:
        residual = getattr(residuals, check.residual)
        values, known = residual if check.is_signed else abs(residual), residual == residual
        if known.all() or not known.any():
            yield from ((width, abs(window_sums(values, width)) / width, False) for width in check.widths)
            continue
        density = np.maximum(known.sum(axis=1, keepdims=True) / measured_rows, LEAST_DENSITY)
        values = np.where(known, values, np.float32(0))
        for width in check.widths:
            counts = window_sums(known.astype(np.float32), width)
            counts[counts <= (width * density // 2).astype(np.float32)] = np.nan
            yield width, abs(window_sums(values, width)) / counts, True
