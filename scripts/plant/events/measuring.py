"""Each event's figures, measured on the tags' lines as the review's are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.plant.events.definitions import Figure
from scripts.plant.events.finding import Occurrences
from scripts.plant.model.arrays import Floats, Mask, in_words
from scripts.plant.model.contract import Column, Kind
from scripts.plant.model.formula import Formula
from scripts.plant.model.timeline import Span
from scripts.plant.review.aggregates import Aggregates, Aggregator, Slices
from scripts.plant.review.calendar_rows import Bins
from scripts.plant.review.figures import DIGITS, ReviewTables, total_unit
from scripts.plant.review.layout import ReviewLayout
from scripts.plant.review.running import Running
from scripts.plant.review.signals import Signal, calculated

AT_AN_END = ("first", "last")
AN_EXPRESSION = Column(name="expression", column="", label="")


@dataclass(frozen=True)
class Measured:
    columns: list[pl.Series]  # one for each figure
    lacks_a_part: Mask  # of a total, for a hole in its tag


def tag_of(figure: Figure, tags: Sequence[Column]) -> Column:
    return tags[figure.of.inputs[0]] if figure.of.is_one_tag else AN_EXPRESSION


def unit_of(figure: Figure, tags: Sequence[Column]) -> str:
    return (total_unit(tag_of(figure, tags)) or "") if figure.function == "total" else tag_of(figure, tags).unit


def require_a_meaning(figure: Figure, tags: Sequence[Column], has_ends: bool = True) -> None:
    """`has_ends` is whether `first` and `last` are there to use."""
    tag, place = tag_of(figure, tags), f"its figure `{figure.name}`"
    if figure.function == "total" and not tag.has_total:
        subject, remedy = (
            ("an expression", "Make it a calculated tag with") if tag is AN_EXPRESSION else (f"`{tag.name}`", "Give it")
        )
        raise Refusal(
            f"{place}: {subject} has no total. {remedy} a unit such as kW or m3/h, or the kind counter or amount, "
            "in the tag table."
        )
    applies = {"mean": tag.has_mean, "sd": tag.is_quantity} | dict.fromkeys(
        ["min", "max"], tag.is_quantity or tag.is_switch
    )
    if not applies.get(figure.function, True):
        others = ["total"] * tag.has_total + ["mean"] * tag.has_mean + list(AT_AN_END) * has_ends
        remedy = (
            f"Use {', '.join(others[:-1])}{' or ' * (len(others) > 1)}{others[-1]}" if others else "Name another tag"
        )
        raise Refusal(f"{place}: `{tag.name}` is of the kind {tag.kind}, which has no {figure.function}. {remedy}.")


def measure(figures: Sequence[Figure], found: Occurrences, layout: ReviewLayout) -> Measured:
    by_source: dict[str, list[Figure]] = {}  # several may be of one tag or formula
    for figure in figures:
        by_source.setdefault(figure.of.text, []).append(figure)
    columns, lacks_a_part = dict[str, pl.Series](), np.zeros(len(found), bool)
    for own in by_source.values():
        tag, functions = tag_of(own[0], layout.tags), {figure.function for figure in own}
        values = _by_function(own[0].of, tag, functions, found, layout) if len(found) else {}
        columns |= {figure.name: _column(figure, tag, values.get(figure.function, np.zeros(0))) for figure in own}
        if "total" in functions and len(found):
            lacks_a_part |= values["covered_us"] < found.end_us - found.start_us
    return Measured([columns[figure.name] for figure in figures], lacks_a_part)


def _by_function(
    source: Formula, tag: Column, functions: set[str], found: Occurrences, layout: ReviewLayout
) -> dict[str, Floats]:
    bins, always = Bins(np.unique(np.concatenate([layout.bins.whole, found.start_us, found.end_us]))), Running.always()
    aggregator, ends = Aggregator(1, bins, always), np.full((len(AT_AN_END), len(found)), np.nan)
    for lines in layout.lines(source.inputs):
        if found.has_any_in(lines.span):
            inputs = lines.inputs_of(source)
            signal = within(found, tag, inputs[0][1] if source.is_one_tag else calculated(source, inputs, tag))
            if functions - set(AT_AN_END):
                aggregator.add(0, tag, signal, Slices.of(lines.span, bins, always))
            if functions & set(AT_AN_END):
                _note_ends(ends, signal, lines.span, found)
    return _of_aggregates(aggregator.found, tag, bins, found.spans) | dict(zip(AT_AN_END, ends, strict=True))


def _of_aggregates(aggregates: Aggregates, tag: Column, bins: Bins, spans: Sequence[Span]) -> dict[str, Floats]:
    """With `covered_us`, the time that its total rests on. A counter's rise in a hole can only be shared out."""
    figures = ReviewTables([tag], aggregates, bins, np.diff(bins.edges) * 1.0).figures([[each] for each in spans])
    for name, line, how in [("min", aggregates.line_lowest, np.fmin), ("max", aggregates.line_highest, np.fmax)]:
        holds_no_reading = np.isnan(figures[name]) & ~np.isnan(figures["mean"])
        figures[name] = np.where(holds_no_reading, bins.gathered(line, spans, how), figures[name])
    figures["covered_us"] = bins.gathered(aggregates.heard_us if tag.adds_up else aggregates.known_us, spans)
    return {name: values[0] for name, values in figures.items()}


def within(found: Occurrences, tag: Column, signal: Signal) -> Signal:
    """Level from each event's start to its first reading, and from its last to its end. A counter counts on."""
    if tag.kind is Kind.COUNTER or tag.is_held:
        return signal
    cut = signal.cut_at(np.union1d(found.start_us, found.end_us))
    opening, closing, stated = cut.opening.copy(), cut.closing.copy(), cut.stated.copy()
    into, out_of, end_us = signal.piece_at(found.start_us), signal.piece_at(found.end_us - 1), signal.end_us
    slopes_in = (signal.start_us[into] < found.start_us) & (end_us[into] < found.end_us)
    first = cut.piece_at(found.start_us[slopes_in])
    opening[first] = closing[first] = stated[first] = signal.closing[into[slopes_in]]
    last = cut.piece_at(found.end_us[signal.start_us[out_of] >= found.start_us] - 1)
    closing[last] = opening[last]
    return replace(cut, opening=opening, closing=closing, stated=stated)


def _note_ends(ends: Floats, signal: Signal, span: Span, found: Occurrences) -> None:
    """The line's value at each one's first moment with data, and its last reading."""
    if not len(heard := np.flatnonzero(signal.is_heard)):
        return
    start_us, end_us = (each.clip(*span) for each in (found.start_us, found.end_us))
    first, stop = (
        np.searchsorted(signal.end_us[heard], start_us, "right"),
        np.searchsorted(signal.start_us[heard], end_us),
    )
    has_any = (first < stop) & (start_us < end_us)
    is_first = has_any & np.isnan(ends[0])
    ends[0, is_first], ends[1, has_any] = signal.stated[heard[first[is_first]]], signal.stated[heard[stop[has_any] - 1]]


def _column(figure: Figure, tag: Column, values: Floats) -> pl.Series:
    if figure.function in AT_AN_END and tag.words:
        return in_words(tag, values).alias(figure.name)
    return pl.Series(figure.name, values, nan_to_null=True).round_sig_figs(DIGITS)
