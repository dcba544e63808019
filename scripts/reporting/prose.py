"""Numbers, times and users' text as they should read in a report."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from scripts.units import MINUTES_PER_DAY, MINUTES_PER_HOUR, SECONDS_PER_MINUTE

MAX_TEXT = 80
LEAST_DIGITS, MOST_DIGITS = 3, 9
NOISE = 1e-5


def markdown(text: str, limit: int | None = MAX_TEXT, in_a_cell: bool = False) -> str:
    """Users' text, kept from becoming markup, a link or a new line."""
    text = " ".join(text.split())
    text = text if limit is None or len(text) <= limit else text[: limit - 1] + "…"
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    marks = r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(marks if in_a_cell else rf"{marks}|^[-+=]", r"\\\g<0>", text)


def number(value: float, digits: int = 3) -> str:
    """With thousands separators, and for a fraction at least `digits` significant digits."""
    text = f"{value:,.0f}" if value == int(value) or abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"
    return text.replace("-", "−", 1) if value < 0 else text


def told_apart(*values: float) -> list[str]:
    """With digits enough to show the difference of the first two to one part in ten."""
    largest, difference = max(map(abs, values)), abs(values[0] - values[1])
    digits = math.ceil(math.log10(largest / difference)) + 2 if difference else LEAST_DIGITS
    digits = min(max(digits, LEAST_DIGITS), MOST_DIGITS)
    decimals = digits - 1 - math.floor(math.log10(largest)) if largest else 0
    # One that is small beside the others keeps two digits of its own, lest 0.2 read as a stop.
    return [
        number(
            float(f"{value:.2g}")
            if NOISE * largest < abs(value) < largest / 20
            else round(value, max(decimals, 0)) + 0.0,
            digits,
        )
        for value in values
    ]


def count(amount: int, noun: str, plural: str = "") -> str:
    return f"{amount:,} {noun if amount == 1 else plural or noun + 's'}"


def share(part: float, whole: float = 1) -> str:
    """A percentage that is 0 or 100 only when it is exactly so."""
    percent = 100 * part / whole if whole else 0
    if 0 < percent < 0.05:
        return "under 0.1%"
    return "over 99.9%" if 99.95 <= percent < 100 else f"{round(percent, 1):g}%"


def duration(minutes: float) -> str:
    size = abs(minutes)
    if 0 < size < 1.5:
        return f"{number(size * SECONDS_PER_MINUTE)} s"
    if size < 4 * MINUTES_PER_HOUR:
        return f"{number(size)} min"
    if size < 3 * MINUTES_PER_DAY:
        return f"{number(size / MINUTES_PER_HOUR)} h"
    return f"{number(size / MINUTES_PER_DAY)} days"


def moment(time: datetime | str, seconds: bool = False) -> str:
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return time.strftime("%Y-%m-%d %H:%M:%S" if seconds else "%Y-%m-%d %H:%M")


def listed(items: Sequence[str], most: int = 0) -> str:
    """`a, b and c`, or with `most`, `a, b and 5 more`."""
    items = list(items)
    if most and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def natural(name: str) -> str:
    """A key that sorts names as people count: 2 comes before 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def shortened(names: Sequence[str], most: int) -> list[str]:
    """Each in at most so many letters, and still different from the others. What they share is left out first."""
    short = [_without_middle(name, most) for name in names]
    alike: dict[str, list[int]] = {}
    for place, name in enumerate(short):
        alike.setdefault(name, []).append(place)
    for places in (each for each in alike.values() if len(each) > 1):
        for place in places:
            shared = max(_letters_shared(names[place], names[other]) for other in places if other != place)
            start = max(min(shared - most // 4, len(names[place]) - most // 2), 0)
            rest = names[place][start:]
            kept = f"{names[place][: most // 3]}…{rest}" if start > most // 3 else names[place]
            short[place] = kept if len(kept) <= most else kept[: most - 1] + "…"
    repeats = Counter(short)
    return [name if repeats[name] == 1 else f"{place + 1}. {name}" for place, name in enumerate(short)]


def _without_middle(name: str, most: int) -> str:
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"


def _letters_shared(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))
