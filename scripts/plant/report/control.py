"""Each tag's control chart of individuals, as control.js draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scripts.plant.model.by_tag import Series
from scripts.plant.model.contract import Column
from scripts.plant.review.spread import ControlLimits
from scripts.reporting.charts import Chart, with_steps_kept
from scripts.units import MILLISECOND

CHART = Chart("Control chart", [], {"height": 320, "showlegend": True}, empty="It has under two readings to chart.")


@dataclass(frozen=True)
class ControlChart:
    limits: ControlLimits
    readings: int  # in the whole review, of which the samples are the newest
    steps: list[int]  # in ms, from each one's time to the next's
    values: list[float | None]


def control_charts(
    tags: Sequence[Column], samples: Sequence[Series], readings: Sequence[int]
) -> dict[str, ControlChart]:
    return {
        tag.name: ControlChart(
            ControlLimits.of(own.value),
            count,
            np.diff(own.time_us // MILLISECOND, prepend=0).tolist(),
            with_steps_kept(own.value, digits=9),
        )
        for tag, own, count in zip(tags, samples, readings, strict=True)
        if len(own.value) > 1
    }
