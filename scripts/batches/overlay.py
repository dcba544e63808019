"""What a page needs to draw batches on the golden envelope. Its wording is in reporting/templates/overlay.html.j2."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from scripts.batches.scoring import POINTS, Comparison, Mask
from scripts.reporting.charts import Chart, with_steps_kept

CELLS, MOST_TAGS = 500_000, 50


@dataclass(frozen=True)
class OverlaidBatch:
    name: str
    score: float
    tag: str
    departs_at: str
    is_golden: bool


@dataclass(frozen=True)
class Overlay:
    """As overlay.js reads it. The arrays are flat, with the points as their last axis."""

    tags: list[str]
    batches: list[OverlaidBatch]  # the worst first, as many as there is room for
    scored: int
    golden: int
    median_score: float
    centre: list[float | None]
    spread: list[float | None]
    curves: list[float | None]  # batches by tags

    @classmethod
    def of(
        cls, found: Comparison, is_golden: Mask, names: Sequence[str], departs_at: Sequence[str], tags: Sequence[str]
    ) -> Self | None:
        """None where no batch has a score."""
        ranked = np.argsort(-found.score, kind="stable")[: np.isfinite(found.score).sum()]
        if not len(ranked):
            return None
        varying = np.flatnonzero(np.isfinite(found.spread).any(axis=0))
        shown = sorted(list(dict.fromkeys([*found.tag[ranked].tolist(), *varying.tolist()]))[:MOST_TAGS])
        worst = ranked[np.isin(found.tag[ranked], shown)][: CELLS // (POINTS * len(shown))]
        batches = [
            OverlaidBatch(names[at], float(found.score[at]), tags[found.tag[at]], departs_at[at], bool(is_golden[at]))
            for at in worst.tolist()
        ]
        arrays = (
            with_steps_kept(each[..., shown].mT.ravel(), digits=6)
            for each in (found.centre, found.spread, found.aligned[worst])
        )
        return cls(
            [tags[place] for place in shown],
            batches,
            len(ranked),
            int(is_golden.sum()),
            float(np.nanmedian(found.score)),
            *arrays,
        )

    @property
    def chart(self) -> Chart:
        usual = "golden" if self.golden else "typical"
        axis = {"title": {"text": f"% of the {usual} course"}, "range": [0, 100]}
        note = "Each is stretched so that its phases line up. The band is three standard deviations on each side."
        return Chart(f"Against the {usual} course", [], {"height": 340, "xaxis": axis, "showlegend": True}, note)
