"""From an episode's excursions to upsets: each with its times, the tags that moved, and its signature."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby, pairwise

import numpy as np

from scripts.plant.detect import onsets
from scripts.plant.detect.bars import Bars
from scripts.plant.detect.channels import CHANNELS
from scripts.plant.detect.excerpt import Excerpt
from scripts.plant.detect.excursions import Episode, Excursion
from scripts.plant.detect.movers import Ending, Mover, movers_of
from scripts.plant.detect.signatures import signature
from scripts.plant.model.arrays import Floats, Singles
from scripts.plant.model.timeline import Span

CONFIDENCE = {"high": 2.5, "medium": 1.5, "low": 0.0}  # by the highest score
HIGHEST_SCORE = 100  # a tag that has never moved has no scale for its first move
BLAME = 2  # a tag that moved accounts for what is unexplained in another, up to so many times its own
WITH_COURSE = 3  # the leading tags
CLOSE = 0.2  # close relatives leave under this share of a tag's standard deviation
NOISE_BARS = 20  # where a residual's peaks are far above its noise, this share of its bar counts as its noise
ONE_STEP = [place for place, channel in enumerate(CHANNELS) if channel.widths == (1,)]


@dataclass(frozen=True)
class Upset:
    segment: int
    span: Span
    ended_by: Ending
    peak_score: float
    confidence: str
    movers: tuple[Mover, ...]  # by rank
    signature: Singles
    has_a_witness: bool = False  # other tags show that the process was as usual

    @property
    def notable(self) -> list[Mover]:
        """Its leading tag, and the others but for bystanders and those whose move is tiny beside the leader's."""
        lead, *others = self.movers
        return [lead, *(mover for mover in others if mover.is_tiny == lead.is_tiny and not mover.is_bystander)]


def confidence_of(peak_score: float) -> str:
    return next(name for name, least in CONFIDENCE.items() if peak_score >= least)


def upsets_of(episode: Episode, excerpt: Excerpt, bars: Bars | None, extent: Floats) -> Iterator[Upset]:
    """More than one where a new upset begins in it, which takes `bars` to tell. `extent` is each tag's so far."""
    cuts = _cuts(episode, excerpt, bars) if bars else {}
    for start, stop in pairwise([episode.start, *cuts, episode.stop]):
        own = [
            each.within(start, stop)
            for each in episode.excursions
            if each.start < stop
            and start < each.stop
            and (start not in cuts or each.start >= start or each.tag in cuts[start])
        ]
        if upset := _upset(own, range(start, stop), cuts, excerpt, extent):
            yield upset


def _cuts(episode: Episode, excerpt: Excerpt, bars: Bars) -> dict[int, set[int]]:
    """The rows at which a new upset begins, each with the tags that show it."""
    tags, noise, residuals = excerpt.tags, excerpt.model.noise, excerpt.residuals
    least = (bars.usual + bars.room)[ONE_STEP][:, tags] / NOISE_BARS
    spread = np.fmax(np.array([noise.joint[tags], noise.forecast[tags]]), least)
    growth = onsets.growth(np.array([residuals.joint, residuals.forecast]) / spread[..., None]).sum(axis=0)
    growth = growth[:, excerpt.rows.places_of(range(episode.start, episode.stop))]
    return {
        episode.start + row: set(tags[growth[:, row] > 0].tolist())
        for row in onsets.later_onsets(growth.sum(axis=0), excerpt.record.layout.day_rows)
    }


def _upset(
    excursions: list[Excursion], span: range, cuts: Container[int], excerpt: Excerpt, extent: Floats
) -> Upset | None:
    model, layout, is_cut = excerpt.model, excerpt.record.layout, span.stop in cuts
    by_tag = groupby(sorted(excursions, key=lambda each: (each.tag, each.start)), lambda each: each.tag)
    joined = {tag: reduce(Excursion.joined, own) for tag, own in by_tag}
    movers = movers_of(list(joined.values()), excerpt, span.stop if is_cut else None, extent)
    moved = {mover.index for mover in movers if mover.has_moved}

    def with_role(mover: Mover) -> Mover:
        blamed = max((joined[tag].unexplained for tag in moved & model.predictors(mover.index)), default=-1)
        return replace(mover, is_bystander=not mover.has_moved and BLAME * blamed >= joined[mover.index].unexplained)

    # Beside a tag that moved, one that did not is listed only if it is plainly off its relation.
    movers = [
        with_role(each)
        for each in movers
        if not moved or each.has_moved or (each.strength > 1 and each.relation == "broken")
    ]
    if not movers:
        return None

    def rank(mover: Mover) -> tuple[float, ...]:
        return mover.is_tiny, mover.strength <= 1, mover.is_bystander, -joined[mover.index].unexplained, -mover.strength

    movers.sort(key=rank)
    lead, segment = movers[0], layout.segment_at(span.start)
    start_us = _start_us(movers, span, span.start in cuts, excerpt)
    movers = [replace(mover, onset_us=max(mover.onset_us, start_us)) for mover in movers]
    stop = span.stop if is_cut else min(max(mover.stop for mover in movers), span.stop)
    end_us = min(int(layout.time_us(stop - 1)) + layout.step_us, segment.stop_us - segment.interval_us)
    peak_score = min(max(each.peak() for each in joined.values()), HIGHEST_SCORE)
    is_close = model.noise.relation[lead.index] < CLOSE * model.noise.level[lead.index]
    return Upset(
        segment=segment.segment,
        span=Span(start_us, max(end_us, start_us)),
        ended_by="next episode" if is_cut else _ending(movers),
        peak_score=peak_score,
        confidence="low" if lead.is_tiny else confidence_of(peak_score),
        movers=tuple(mover if rank < WITH_COURSE else replace(mover, course=()) for rank, mover in enumerate(movers)),
        signature=signature(excerpt, span),
        has_a_witness=bool(is_close) and not moved.intersection(model.relatives(lead.index)),
    )


def _start_us(movers: Sequence[Mover], span: range, follows_another: bool, excerpt: Excerpt) -> int:
    """A gradual upset shows in its tags together before it shows in any one of them."""
    own = [each for each in movers if not each.is_bystander]
    first = min(own, key=lambda each: (each.onset_us, not each.is_abrupt))
    since_us = first.since_us if first.is_abrupt or first.change == "swung" else min(each.since_us for each in own)
    since_us = max(since_us, int(excerpt.record.layout.time_us(span.start)))
    if first.is_abrupt or follows_another or len(movers) == 1:
        return since_us
    tags, time_us = (
        np.array([each.index for each in movers]),
        excerpt.record.layout.time_us(np.array(excerpt.rows.span)),
    )
    residuals = (
        excerpt.residuals.forecast[np.searchsorted(excerpt.tags, tags)] / excerpt.model.noise.forecast[tags, None]
    )
    row = int(np.searchsorted(time_us, since_us))
    rows = onsets.run_up(residuals[:, :row])
    return int(time_us[row - rows]) if rows else since_us


def _ending(movers: Sequence[Mover]) -> Ending:
    """It has recovered only if every tag that passed its bar was seen to come back."""
    return next(
        (mover.ending for mover in movers if mover.strength > 1 and mover.ending != "recovery"), movers[0].ending
    )
