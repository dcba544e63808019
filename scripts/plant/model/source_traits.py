"""How the birth format's grid differs from that of a source that declares no sample interval.

Its values for the settings that may be `auto` are in workflow/auto.py, since planning needs them too.
"""

from dataclasses import dataclass

from scripts.units import HOUR


@dataclass(frozen=True)
class SourceTraits:
    # Its tags keep the grid's interval. So a cell takes one reading of its own, and is no mean of several.
    declares_interval: bool
    phase_advantage: int  # the grid runs from the first reading, unless so many times more keep another beat
    # A hole at a segment's edge is filled up to the longer of these. After more, a sensor is dead or a result is new.
    edge_samples: int
    edge_us: int
    smaller_grid: str  # the remedy for one that is too large


BIRTH_FORMAT = SourceTraits(
    declares_interval=True,
    phase_advantage=10,
    edge_samples=16,
    edge_us=HOUR,
    smaller_grid="Check the birth's sample interval of {interval:g} s",
)
ANY_OTHER = SourceTraits(
    declares_interval=False,
    phase_advantage=1,
    edge_samples=0,
    edge_us=0,
    smaller_grid="Set `sample_interval_seconds` to more than {interval:g}",
)
