"""When the origin of a tag that reports only its changes is seen to be alive, so that its silence means no change.

Sparkplug says so itself. For any other origin the witnesses are the tags that it samples all the time.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from scripts.plant.model.arrays import microseconds
from scripts.plant.model.contract import LOST_MESSAGE, PAUSE, Origin, Session
from scripts.plant.model.timeline import FOREVER, LONGEST_OUTAGE_US, Span
from scripts.units import HOUR, MILLISECOND

LONGEST_PAUSE_US = 4 * HOUR  # an outage after which a value that is not reported again is taken to be as it was


@dataclass(frozen=True)
class Witness:
    """An origin's quickest sampled tag."""

    first_us: int
    interval_us: int
    longest_silence_us: int  # of the whole origin, that is no outage


@dataclass(frozen=True)
class OriginActivity:
    """When an origin's readings came."""

    span: Span  # up to when its next was due, or without a witness, for as long as it has been silent before
    last_us: int
    outages: list[Span]
    files: list[Span]


def activity_of(arrivals: Iterable[pl.DataFrame], origin: Origin, witness: Witness | None) -> OriginActivity:
    """An outage runs from when the witness's next reading was due. Without a witness, only a year's silence is one."""
    limit, interval = (witness.longest_silence_us, witness.interval_us) if witness else (LONGEST_OUTAGE_US, 0)
    first_us, last_us, longest, outages = FOREVER, FOREVER, 0, []
    files: dict[str, Span] = {}
    for part in arrivals:
        part = part.filter(pl.col("file").is_in(sorted(origin.files)))
        own, stamp = microseconds(part["event_time"]), pl.col("event_time").to_physical()
        for file, start, end in part.group_by("file").agg(start=stamp.min(), end=stamp.max()).iter_rows():
            files[file] = Span(files[file].start_us if file in files else start, end + interval)
        if len(own):
            time = np.r_[min(last_us, own[0]), own]
            steps = np.diff(time)
            outages += [Span(int(time[at]) + interval, int(time[at + 1])) for at in np.flatnonzero(steps > limit)]
            longest = max(longest, int(steps[steps <= limit].max(initial=0)))
            first_us, last_us = min(first_us, int(own[0])), int(own[-1])
    # A query often opens with each tag's last value from before its period, which has stood ever since.
    since_sampled = [span for span in outages if not witness or span.end_us > witness.first_us]
    return OriginActivity(
        Span(first_us, last_us + (interval or longest)), last_us, since_sampled, sorted(files.values())
    )


def sessions(scope: str, own: OriginActivity, witnessed: Sequence[OriginActivity]) -> list[Session]:
    """`witnessed` are the origins that have a witness.

    A log of events has none. It is taken to be alive unless the rest of the plant is silent, and to have been exported
    for the same period as any of their files that its last entry falls in.
    """
    whole, outages = own.span, own.outages
    if own not in witnessed:
        plant = sorted(span for other in witnessed for span in _less(other.span, other.outages))
        outages = sorted([*outages, *_between(plant)])
        beside = (file for other in witnessed for file in other.files if file.start_us <= own.last_us)
        whole = Span(whole.start_us, max([whole.end_us, *(file.end_us for file in beside)]))
    alive, found = _less(whole, outages), []
    for span, following in zip(alive, [*alive[1:], None], strict=False):
        is_pause = following and following.start_us - span.end_us <= LONGEST_PAUSE_US
        start_ms, end_ms = (edge // MILLISECOND for edge in span)
        found.append(
            Session(scope=scope, start_ms=start_ms, end_ms=end_ms, ended_by=PAUSE if is_pause else LOST_MESSAGE)
        )
    return found


def _less(whole: Span, outages: Sequence[Span]) -> list[Span]:
    """The outages are in order."""
    left, start = [], whole.start_us
    for outage in outages:
        left.append(Span(start, min(outage.start_us, whole.end_us)))
        start = max(start, outage.end_us)
    return [span for span in [*left, Span(start, whole.end_us)] if span.length_us > 0]


def _between(spans: Sequence[Span]) -> list[Span]:
    return _less(Span(spans[0].start_us, spans[-1].start_us), spans) if spans else []
