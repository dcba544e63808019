"""The report's key figures: which they are, and what each is in the review and in two periods that are compared."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.errors import Refusal, about
from scripts.plant.events.asset_names import AssetNames
from scripts.plant.events.definitions import Figure
from scripts.plant.events.fleets import FleetSetting, members
from scripts.plant.events.measuring import require_a_meaning
from scripts.plant.model.assets import asset_in, of_asset, with_a_star
from scripts.plant.model.contract import Column, Kind
from scripts.plant.report.comparing import Compared
from scripts.plant.review.aggregates import Aggregator, Slices
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.figures import ReviewTables, total_unit
from scripts.plant.review.layout import ReviewLayout
from scripts.plant.review.summary import time_by_bin
from scripts.reporting.prose import shortened
from scripts.units import HOUR

USUAL_FIGURES, USUAL_TOTALS = 8, 5
LONGEST_NAME = 44
WORDS = {"total": "total", "mean": "mean", "min": "lowest", "max": "highest", "sd": "standard deviation"}


class KeyFigureSetting(NamedTuple):
    name: str | None
    function: str | None
    tag: str


class Value(NamedTuple):
    amount: float | None
    coverage_pct: float | None  # None where the plant stood all the time
    counted_share: float = 1  # of that time, which a total rests on: it counts through short holes

    def is_under(self, coverage_pct: float) -> bool:
        return self.coverage_pct is not None and self.coverage_pct < coverage_pct


@dataclass(frozen=True)
class KeyFigure:
    name: str
    function: str
    places: list[int]  # of one tag, or of the same tag of several assets
    tag: Column  # the first

    @property
    def is_a_share(self) -> bool:
        return self.tag.is_switch and self.function == "mean"

    @property
    def unit(self) -> str:
        return "%" if self.is_a_share else (total_unit(self.tag) or "") if self.function == "total" else self.tag.unit

    def value(self, rows: pl.DataFrame) -> Value:
        """From a row of the summary for each of its tags."""
        own = pl.col(self.function)
        joined = {"total": own.sum(), "min": own.min(), "max": own.max()}.get(self.function, own.mean())
        amount = pl.when(own.count() > 0).then(joined * (100 if self.is_a_share else 1))
        return Value(*rows.select(pl.when(amount.is_finite()).then(amount), pl.mean("availability_pct")).row(0))


def stated(settings: Sequence[KeyFigureSetting], tags: Sequence[Column]) -> list[KeyFigure]:
    names, found = AssetNames(tags), []
    for name, function, text in settings:
        with about("the setting `key_figures`"):
            _require_a_tag(text, names)
            patterns = names.patterns(source := names.as_formula(text))
            formulas = [names.formula(source, asset) for asset in (names.assets(patterns) if patterns else [None])]
            own = [tags[formula.inputs[0]] for formula in formulas]
            function = function or _usual_function(own[0])
            for formula in formulas:
                require_a_meaning(Figure(name or text, function, formula), tags, has_ends=False)
            _require_one_figure(text, function, own)
        subject = _of_all(text, own[0]) if patterns else own[0].label
        found.append(_key_figure(subject, function, [formula.inputs[0] for formula in formulas], tags, name))
    return found


def usual(
    tags: Sequence[Column], fleets: Mapping[str, FleetSetting], overall: pl.DataFrame, faulty: Container[str]
) -> list[KeyFigure]:
    """The fleets' outputs, the totals and the means. A calculated tag, or one with limits, is likelier to matter."""
    has_figure = overall.select((pl.col("total") != 0) | (pl.col("min") != pl.col("max"))).to_series().fill_null(False)
    outputs, of_assets = _of_fleets(tags, fleets)
    joined = {place for places in [*outputs.values(), *of_assets.values()] for place in places}
    alone = [(tag.label, [place]) for place, tag in enumerate(tags) if place not in joined]

    def weight(subject: tuple[str, list[int]]) -> tuple[bool, ...]:
        tag = tags[subject[1][0]]
        return tag.name in faulty and len(subject[1]) == 1, not tag.formula, tag.low is None and tag.high is None

    subjects = sorted((each for each in [*of_assets.items(), *alone] if has_figure[each[1]].any()), key=weight)
    totals = [each for each in subjects if tags[each[1][0]].has_total]
    means = [each for each in subjects if (tag := tags[each[1][0]]).is_quantity and not tag.has_total]
    chosen = [*outputs.items(), *totals[: max(USUAL_TOTALS, USUAL_FIGURES - len(means))], *means][:USUAL_FIGURES]
    chosen = chosen or [each for each in alone if tags[each[1][0]].has_mean][:USUAL_FIGURES]
    names = shortened([name for name, _ in chosen], LONGEST_NAME)
    return [
        _key_figure(name, _usual_function(tags[own[0]]), own, tags)
        for name, (_, own) in zip(names, chosen, strict=True)
    ]


def _of_fleets(
    tags: Sequence[Column], fleets: Mapping[str, FleetSetting]
) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The places of each fleet's output, and of each other tag that all of its assets have in one unit."""
    outputs, others, by_name = {}, dict[str, list[int]](), {tag.name: place for place, tag in enumerate(tags)}
    for name, fleet in fleets.items():
        first, *_ = assets = members(name, fleet, tags)
        outputs[f"Fleet {name}"] = own = [member.tag for member in assets]
        for general in filter(None, (with_a_star(tag.name, first.asset, fleet.tags) for tag in tags)):
            places = [by_name[each] for member in assets if (each := of_asset(general, member.asset)) in by_name]
            is_alike = len({(tags[place].unit, tags[place].kind) for place in places}) == 1
            if is_alike and len(places) == len(assets) and places[0] not in own:
                others[f"Fleet {name}: {_of_all(general, tags[places[0]])}"] = places
    return outputs, others


def _of_all(pattern: str, tag: Column) -> str:
    """One asset's tag's label, without that asset."""
    asset = asset_in(tag.name, pattern.strip('"`'))
    return (tag.label.replace(asset, "", 1).strip("/._- ") if asset and asset in tag.label else "") or pattern


@dataclass(frozen=True)
class PeriodFigures:
    """Each list is of the period before, and then of the latest."""

    periods: Compared
    values: list[list[Value]]  # by key figure
    running: list[Value]  # in hours


def compare(figures: Sequence[KeyFigure], periods: Compared, layout: ReviewLayout) -> PeriodFigures:
    """`layout` covers both. The figures are measured as the review's are."""
    places = sorted({place for figure in figures for place in figure.places})
    tags, bins = [layout.tags[place] for place in places], Bins.of_spans(periods.spans)
    aggregator, (runs_us, looked_us) = Aggregator(len(tags), bins, layout.running), time_by_bin(bins, layout.running)
    for lines in layout.lines(places):
        slices = Slices.of(lines.span, bins, layout.running)
        for index, place in enumerate(places):
            aggregator.add(index, tags[index], lines[place], slices)
    tables = [ReviewTables(tags, aggregator.found, bins, looked_us).overall([span]) for span in periods.spans if tags]
    counted = aggregator.found.known_us / np.where(looked_us > 0, looked_us, np.inf)

    def values_of(figure: KeyFigure) -> list[Value]:
        rows = np.searchsorted(places, figure.places)
        shares = counted[rows].mean(axis=0).tolist()
        return [
            figure.value(table[rows])._replace(counted_share=own) for table, own in zip(tables, shares, strict=True)
        ]

    known = 1 - (looked_us - runs_us) / np.diff(bins.edges)
    running = map(Value, (runs_us / HOUR).tolist(), (100 * known).tolist(), known.tolist())
    return PeriodFigures(periods, list(map(values_of, figures)), list(running))


def _usual_function(tag: Column) -> str:
    return "total" if tag.has_total else "mean"


def _key_figure(
    subject: str, function: str, places: list[int], tags: Sequence[Column], name: str | None = None
) -> KeyFigure:
    tag = tags[places[0]]
    word = "share of the time on" if tag.is_switch and function == "mean" else WORDS[function]
    assets = f" ({len(places):,} assets)" if len(places) > 1 else ""
    return KeyFigure(name or f"{subject}{assets}, {word}", function, places, tag)


def _require_one_figure(pattern: str, function: str, tags: Sequence[Column]) -> None:
    if other := next((tag for tag in tags if (tag.unit, tag.kind) != (tags[0].unit, tags[0].kind)), None):
        raise Refusal(
            f"`{pattern}` fits `{tags[0].name}` and `{other.name}`, whose units or kinds differ. "
            "Give them one kind and unit in the tag table, or narrow the pattern."
        )
    if len(tags) > 1 and (function == "sd" or tags[0].kind is Kind.ANGLE):
        raise Refusal(f"`{pattern}` fits several tags, whose {function} cannot be joined into one. Name one tag.")


def _require_a_tag(text: str, names: AssetNames) -> None:
    """A formula, or another function, would otherwise be refused as a tag that is misspelt."""
    is_named = any(text.strip('"`').casefold() == tag.name.casefold() for tag in names.tags)
    if not is_named and re.search(r"^\w+\(.*\)$| [-+*/] ", text):
        raise Refusal(
            f"`{text}` is no tag. Write one of {', '.join(WORDS)} around a tag, as in total(power). "
            "Make a formula a calculated tag in the tag table."
        )
