"""An upset in an engineer's words: what each tag did, in what order, and what that looks like."""

import math
from collections.abc import Sequence
from itertools import groupby

from scripts.plant.detect.movers import Mover
from scripts.plant.detect.upsets import Upset
from scripts.plant.health.stuck import is_set_point
from scripts.plant.model.contract import Column
from scripts.reporting.prose import LEAST_DIGITS, duration, listed, number, told_apart
from scripts.units import MINUTE

PROCESS, ONE_SENSOR, EITHER = "the process", "one sensor", "the process or its sensor"
SHARED_LINK, SET_POINT = "a stop, or a link that the sensors share", "a change of set point"
SAME = 0.05  # of a move
NAMED, TURNS = 3, 3  # tags in a list, and times in a sequence


def what_it_did(mover: Mover, unit: str) -> str:
    """Such as `fell from 94.5 to 80.6 °C`."""
    unit = f" {unit}" if unit else ""
    return _move(mover, unit) + ("" if math.isnan(mover.stays_at) else _stay(mover, unit))


def _move(mover: Mover, unit: str) -> str:
    if mover.change == "stuck":
        return f"stood still at {number(mover.seen, LEAST_DIGITS + 1)}{unit}, where it usually varies"
    if mover.change == "swung":
        lowest, highest, expected = told_apart(mover.lowest, mover.highest, mover.expected)
        return f"swung between {lowest} and {highest}{unit}, where about {expected} was expected"
    if mover.change == "deviated":
        expected, seen = told_apart(mover.expected, mover.seen)
        return f"was at {seen}{unit}, {'above' if mover.size > 0 else 'below'} the {expected} that was expected"
    before, seen = told_apart(mover.before, mover.seen)
    return f"{'rose' if mover.size > 0 else 'fell'} from {before} to {seen}{unit}"


def _stay(mover: Mover, unit: str) -> str:
    if mover.change != "swung" and abs(mover.stays_at - mover.seen) <= SAME * abs(mover.seen - mover.before):
        return ", and stayed there"
    return f", and then stayed near {told_apart(mover.stays_at, mover.before)[0]}{unit}"


def sequence(movers: Sequence[Mover], tags: Sequence[Column]) -> str | None:
    """Which moved first, and which broke their relations. One tag alone has none."""
    if len(movers) < 2:
        return None

    def names(some: Sequence[Mover]) -> str:
        return listed([tags[mover.index].label for mover in some], NAMED)

    in_order = sorted(movers, key=lambda mover: mover.onset_us)
    first, *later = (list(together) for _, together in groupby(in_order, lambda mover: mover.onset_us))
    turns = [f"{names(some)} after {duration((some[0].onset_us - first[0].onset_us) / MINUTE)}" for some in later]
    if len(later) > TURNS:
        turns[TURNS - 1 :] = [f"{sum(map(len, later[TURNS - 1 :])):,} more"]
    sentences = ["; then ".join([f"First {names(first)}", *turns]) if later else f"{names(first)} began together"]
    if broken := [mover for mover in in_order if mover.relation == "broken" and not is_set_point(tags[mover.index])]:
        sentences.append(
            f"{names(broken)} broke {'its relation' if len(broken) == 1 else 'their relations'} to other tags"
        )
    if kept := [mover for mover in in_order if mover.relation == "kept"]:
        is_all = len(kept) == len(movers)
        sentences.append("They kept in step" if is_all else f"{names(kept)} moved in step with other tags")
    return ". ".join(sentences) + "."


def looks_like(upset: Upset, tags: Sequence[Column]) -> str:
    """A sensor is blamed only where close relatives witness against it, and the process only where tags agree."""
    lead, moved = upset.movers[0], [mover for mover in upset.movers if mover.has_moved]
    if lead.change == "stuck":
        return SHARED_LINK if len(upset.movers) > 1 else ONE_SENSOR if upset.has_a_witness else EITHER
    first_us = min(mover.onset_us for mover in moved or upset.movers)
    if any(is_set_point(tags[mover.index]) and mover.onset_us == first_us for mover in moved):
        return SET_POINT
    # Sensors that share a probe or a cable jump at one instant. What spreads, or keeps its relations, is real.
    plain = [mover for mover in moved if mover.strength > 1 and not math.isnan(mover.before)]
    has_spread = sum(not mover.is_abrupt for mover in plain) > 1
    if has_spread or (len(plain) > 1 and lead.relation == "kept"):
        return PROCESS
    is_alone = moved == [lead] and lead.is_abrupt and lead.relation == "broken" and not lead.has_stopped
    return ONE_SENSOR if is_alone and upset.has_a_witness else EITHER
