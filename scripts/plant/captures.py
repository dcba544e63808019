"""Which other captures a capture's validation depends on."""

from pathlib import Path

from scripts.common.lines import first_line
from scripts.plant.envelope import is_birth


def context(captures: dict[str, Path], plant: str | None) -> dict[str, list[str]]:
    """For each capture, those whose headers its validation needs, so that a new file leaves the earlier ones alone.

    They are the captures that may hold the birth that governs its first lines, and the first capture and the
    previous one, which tell since when a broker may have queued messages.
    """
    names = list(captures)
    opening = [is_birth(first_line(path), plant) for path in captures.values()]
    first = opening.index(True) if any(opening) else len(names) - 1
    needed, latest = {}, 0
    for index, name in enumerate(names):
        latest = index if opening[index] else latest
        positions = {0, max(index - 1, 0), *range(latest, max(index, first) + 1)}
        needed[name] = [names[position] for position in sorted(positions)]
    return needed
