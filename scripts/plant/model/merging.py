"""All the births of a plant as one contract."""

import statistics
from collections import Counter
from collections.abc import Sequence

from scripts.errors import Refusal
from scripts.plant.model.birth import Birth, Tag
from scripts.plant.model.contract import RESERVED, Column, Contract, Regime, Session
from scripts.plant.model.limits import spelling
from scripts.plant.model.pace import at_least
from scripts.units import SECONDS_PER_DAY, SECONDS_PER_MINUTE
from scripts.workflow.auto import JSON_STREAM, Suited

WINDOWS, LEAST_WINDOW_SAMPLES, GAP_SAMPLES = 50, 4, 16


def merge(
    plant: str, births: Sequence[Birth], sessions: Sequence[Session] = (), interval: float | None = None
) -> Contract:
    """Exports and Sparkplug join the stream's last regime. Alone, they take `interval` or their tags' median."""
    declared = [birth for birth in births if not birth.inferred_from]
    # Each Sparkplug birth sums up all the captures so far, so the last stands for them all.
    of_nodes = [birth for birth in births if birth.inferred_from == "sparkplug"]
    inferred = [*of_nodes[-1:], *(birth for birth in births if birth.inferred_from == "export")]
    tags = with_inferred({tag.name: tag for birth in declared for tag in birth.tags}, inferred)
    regimes = regimes_of(declared)
    if not regimes:
        interval = interval or statistics.median_low(tag.usual_interval_seconds or 1 for tag in tags.values())
        regimes = [Regime(epoch=None, acceleration=1, interval_seconds=interval, units={}, births=[])]
    regimes[-1].births += [birth.id for birth in births if birth.inferred_from]
    return Contract(
        plant=plant,
        simulated=any(birth.simulated for birth in declared),
        tags=columns(list(tags.values())),
        regimes=regimes,
        sources=sorted({birth.inferred_from or "stream" for birth in births}),
        sessions=list(sessions),
        suited=JSON_STREAM if declared else suited(regimes[0].interval_seconds, inferred),
    )


def regimes_of(births: Sequence[Birth]) -> list[Regime]:
    regimes: list[Regime] = []
    for new in map(Regime.of, dict.fromkeys(births)):
        if known := next((regime for regime in regimes if regime.can_share_a_grid_with(new)), None):
            known.units |= new.units
            known.births += new.births
        else:
            regimes.append(new)
    return regimes


def with_inferred(tags: dict[str, Tag], inferred: Sequence[Birth]) -> dict[str, Tag]:
    """A birth's own declaration of a tag stands. An export only adds to it, and must agree on the unit."""
    for tag in (tag for birth in inferred for tag in birth.tags):
        known = tags.setdefault(tag.name, tag)
        if known.unit and tag.unit and spelling(known.unit) != spelling(tag.unit):
            raise Refusal(
                f"`{tag.name}` is in {known.unit} in one source and in {tag.unit} in another. "
                "If they are one unit, give its spelling in raw/historian/tags.csv."
            )
        added = {"unit": known.unit or tag.unit, "description": known.description or tag.description}
        tags[tag.name] = known.model_copy(update=added)
    return tags


def columns(tags: Sequence[Tag]) -> list[Column]:
    taken = RESERVED | {f"{tag.name}_filled" for tag in tags}
    names = {tag.name for tag in tags}
    described = Counter(tag.description for tag in tags)
    result = []
    for tag in tags:
        column = tag.name.replace("\0", "\\x00")  # Arrow cannot hold it in a name
        while column in taken or (column != tag.name and column in names):
            column += "_tag"
        taken |= {column, f"{column}_filled"}
        label = tag.description if described[tag.description] == 1 else f"{tag.description} ({tag.name})"
        result.append(Column(**tag.model_dump(), column=column, label=label if tag.description.strip() else tag.name))
    return result


def suited(interval: float, inferred: Sequence[Birth]) -> Suited:
    """About fifty windows, of four samples to one day, and a gap limit of sixteen samples."""
    span = sum((birth.inferred_rows or 0) * birth.sample_interval_seconds for birth in inferred)
    window = at_least(max(LEAST_WINDOW_SAMPLES * interval, min(span / WINDOWS, SECONDS_PER_DAY)))
    return Suited(window / SECONDS_PER_MINUTE, GAP_SAMPLES * interval / SECONDS_PER_MINUTE)
