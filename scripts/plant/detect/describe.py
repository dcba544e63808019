"""An upset in an engineer's words: what was seen against what was expected, and what it looks like."""

from collections.abc import Sequence

from scripts.plant.detect.base import Mover
from scripts.reporting.prose import LEAST_DIGITS, number, told_apart

PROCESS, ONE_SENSOR, EITHER = "the process", "one sensor", "the process or its sensor"
SHARED_LINK = "a stop, or a link that the sensors share"


def seen_against_expected(mover: Mover, unit: str) -> str:
    """Such as `fell from 94.5 to 80.6 °C`."""
    unit = f" {unit}" if unit else ""
    if mover.change == "stuck":
        return f"stood still at {number(mover.seen, LEAST_DIGITS + 1)}{unit}, where it usually varies"
    if mover.change == "swung":
        lowest, highest, expected = told_apart(mover.lowest, mover.highest, mover.expected)
        return f"swung between {lowest} and {highest}{unit}, where about {expected} was expected"
    expected, seen = told_apart(mover.expected, mover.seen)
    if not (mover.on_its_own or mover.has_stopped):  # it may not have moved at all
        side = "above" if mover.seen > mover.expected else "below"
        return f"was at {seen}{unit}, {side} the {expected} expected under like conditions"
    start = expected if mover.quiet_sd is not None else f"an expected {expected}"
    return f"{'rose' if mover.seen > mover.expected else 'fell'} from {start} to {seen}{unit}"


def looks_like(movers: Sequence[Mover], varying_tags: int) -> str:
    """A sensor fails alone. Tags that are off only against one another point to one of them. A stop is the process."""
    if movers[0].change == "stuck":
        return ONE_SENSOR if len(movers) == 1 else SHARED_LINK
    if movers[0].has_stopped or sum(mover.on_its_own and mover.strength >= 1 for mover in movers) > 1:
        return PROCESS
    has_company = sum(mover.on_its_own for mover in movers) > 1
    return ONE_SENSOR if not has_company and varying_tags > 1 else EITHER
