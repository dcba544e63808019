"""The signs of a misreading that show once readings are side by side, in exports and on ordinary MQTT topics alike.

A few changed values are corrections. Many values for one tag and time, or files that disagree wholesale, take turns or
lie at levels far apart, are two things under one name.
"""

import glob
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from itertools import chain, pairwise
from pathlib import PurePosixPath

import polars as pl

from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.date_words import meaning_of
from scripts.plant.model.conflicts import are_too_many
from scripts.plant.model.contract import Contract
from scripts.plant.model.coverage import UNSET_YEARS, Level, TableCoverage
from scripts.plant.model.headers import Header
from scripts.plant.model.merging import topics_of
from scripts.plant.model.read_as import SHEET, account, misread, pasted, settled_by
from scripts.plant.tables.overlaps import Overlap, Overlaps
from scripts.units import DAY

LEAST_INSTANTS = 5  # of disagreement between two files. Neighbouring exports may share a row or two at their edge.
LEAST_TURNS = 12
LISTED_FILES = 12
DATE_IN_NAME = re.compile(r"[-_ ]*(?<!\d)(?:\d\d[-_.]\d\d[-_.](?:20)?\d\d|20\d\d(?:[-_. T]?\d\d){0,5})(?!\d)")
# A zone for each of the main rules by which clocks go back
SUMMER_TIMES = "Europe/Berlin Europe/London Europe/Helsinki America/New_York Australia/Sydney Pacific/Auckland"
LONGEST_DRIFT = 4  # times as far as a level moves from one file to the next
AT_REST = 0.01  # of its other level
UNSET_YEARS_APART = 5


class FileLikeness(Enum):
    """Of two files' names: by how many deviations their levels must differ, and for what share of their tags."""

    BUT_FOR_DATES = 20, 0.5
    BUT_FOR_NUMBERS = 6, 0.5
    NONE = 1.5, 0.25

    @classmethod
    def of(cls, name: str, other: str) -> "FileLikeness":
        if _undated(name) == _undated(other):
            return cls.BUT_FOR_DATES
        return (
            cls.BUT_FOR_NUMBERS
            if re.sub(r"[\d\W_]", "", _undated(name)) == re.sub(r"[\d\W_]", "", _undated(other))
            else cls.NONE
        )


def require_no_signs(
    overlaps: Overlaps, readings: Mapping[str, int], headers: Sequence[Header], plant: Contract
) -> None:
    """`readings` are the valid ones, by file."""
    exports = {header.file: header for header in headers if header.read_as}
    vouched = {file for file, header in exports.items() if header.same_tags}
    doubted = {files: overlap for files, overlap in overlaps.of_files.items() if vouched.isdisjoint(files)}
    _require_keys_alike(exports)
    for (file, other), overlap in doubted.items():
        if file == other and overlap.disagreeing:
            _require_one_series(exports[file], overlap, readings[file])
    _require_one_series_a_tag(overlaps.of_ordinary_tags, headers, plant)
    _require_agreement({files: overlap for files, overlap in doubted.items() if len(set(files)) > 1}, exports)
    for (file, other, tag), turns in overlaps.turns.items():
        share_times = 2 * overlaps.of_files.get((file, other), Overlap()).shared > turns
        if turns >= LEAST_TURNS and vouched.isdisjoint([file, other]) and not share_times:
            cause = f"raw/{file} and raw/{other} both have `{tag}` for the same period, but at other times."
            raise _not_the_same(cause, file, other, exports)
    _require_set_clocks(exports)
    _require_one_device(exports)


def _require_keys_alike(exports: Mapping[str, Header]) -> None:
    """A column that tells one file's series apart may have only one value in another, and so show nothing."""
    keyed = {key: file for file, header in exports.items() for each in header.read_as for key in each.keys}
    for file, header in exports.items():
        [read_as, *_] = header.read_as
        columns = [*read_as.values, *header.ignored_columns]
        missed = [name for name in columns if name in keyed]
        if missed and not read_as.keys_stated and (other := keyed[missed[0]]) != file:
            keys = [key for key in exports[other].read_as[0].keys if key in (*columns, *read_as.keys)]
            raise misread(
                f"`{missed[0]}` tells series apart in raw/{other}, but is not seen to in raw/{file}.",
                {each: account(exports[each].read_as) for each in (other, file)},
                settled_by("If it does there too", {file: {"keys": keys}}),
            )


def _require_one_series(export: Header, overlap: Overlap, readings: int) -> None:
    file, [read_as, *_] = export.file, export.read_as
    is_an_hour = len(overlap.times) > 1 or not min(overlap.times).minute
    if is_an_hour and read_as.zone_source == "assumed" and (zone := _zone_that_repeats(overlap.times)):
        cause = f"raw/{file} repeats the hour in which clocks go back, so its times are local: {overlap.told}."
        remedy = settled_by(f"Clocks did so in {zone}. With the site's own zone", {file: {"timezone": zone}})
    elif are_too_many(overlap.disagreeing, overlap.instants, readings):
        cause = _repeats(f"raw/{file}", overlap, readings) + " If its times have lost their seconds, export it again."
        advice = "If a column tells its series apart, name it in `keys`. To keep only the first of each time"
        remedy = settled_by(advice, {file: {"same_tags": True}})
    else:
        return
    raise misread(cause, {file: account(export.read_as)}, remedy)


def _require_one_series_a_tag(by_tag: Mapping[str, Overlap], headers: Sequence[Header], plant: Contract) -> None:
    for tag in (tag for tag in plant.tags if tag.name in by_tag):
        overlap, readings = by_tag[tag.name], Counter[str]()
        own = {name.casefold() for name in (tag.name, *tag.formerly)}
        for header in (header for header in headers if header.topics):
            for name in (name for name in header.numbers if name.casefold() in own):
                readings[name] += header.numbers[name] + sum(header.words.get(name, {}).values())
        if overlap.disagreeing >= LEAST_INSTANTS and are_too_many(
            overlap.disagreeing, overlap.instants, readings.total()
        ):
            [(name, _)] = readings.most_common(1)
            topic = max((each for each in topics_of(headers) if name.startswith(each)), key=len)
            advice = "If a field tells its series apart, give it as `name`. If its stamps are coarser than its messages"
            remedy = pasted(advice, {"mqtt_tags": {topic: {"time": None}}})
            raise misread(_repeats(f"The topic {topic}", overlap, readings.total()), {}, remedy)


def _repeats(source: str, overlap: Overlap, readings: int) -> str:
    return (
        f"{source} gives {overlap.disagreeing:,} of its {readings:,} readings a tag and a time that another has: "
        f"{overlap.told}."
    )


def _zone_that_repeats(times: set[datetime]) -> str | None:
    """One in which each of these clock times came twice. A meter's may be the end of that hour."""
    clocks = pl.Series([*times]).dt.replace_time_zone(None)

    def repeats(zone: str, clocks: pl.Series) -> pl.Series:
        early, late = dates.without_zones(clocks).instants(zone)
        return (early != late).fill_null(False)

    with_start = (zone for zone in SUMMER_TIMES.split() if repeats(zone, clocks).all())
    with_end = (zone for zone in SUMMER_TIMES.split() if repeats(zone, clocks - dates.INSTANT).all())
    return next(chain(with_start, with_end), None)


def _require_agreement(between_files: Mapping[tuple[str, str], Overlap], exports: Mapping[str, Header]) -> None:
    """One tag is enough, since two machines may share their weather and their set points."""
    for (file, other), overlap in between_files.items():
        if any(
            count >= LEAST_INSTANTS and overlap.by_tag[tag] > 0 for tag, count in overlap.disagreeing_by_tag.items()
        ):
            cause = (
                f"raw/{file} and raw/{other} disagree on {overlap.disagreeing:,} of the {overlap.shared:,} readings "
                f"that they share, which is too many to be corrections: {overlap.told}."
            )
            raise _not_the_same(cause, file, other, exports)


@dataclass(frozen=True)
class ExportTable:
    export: Header
    coverage: TableCoverage

    @property
    def name(self) -> str:
        return f"raw/{self.export.file}" + (f" (sheet {self.coverage.sheet})" if self.coverage.sheet else "")


def _require_set_clocks(exports: Mapping[str, Header]) -> None:
    """A file that opens on the day where an unset clock starts, years before the others."""
    spans = sorted((own.period.first_us, own.period.last_us, file) for file, own in exports.items() if own.period)
    for (first_us, last_us, file), (next_us, _, other) in pairwise(spans):
        first = datetime(1970, 1, 1) + timedelta(microseconds=first_us)
        opens_an_era = (day := first + timedelta(days=1)).year in UNSET_YEARS and day.timetuple().tm_yday <= 2
        if opens_an_era and next_us - last_us > UNSET_YEARS_APART * 365 * DAY and not exports[file].same_tags:
            cause = f"raw/{file} begins on {first:%F}, years before raw/{other}, as when a logger's clock was not set."
            raise misread(
                cause, {}, settled_by("Take it out of raw/. Or, if its dates are right", {file: {"same_tags": True}})
            )


def _require_one_device(exports: Mapping[str, Header]) -> None:
    """Of tables that follow one another in time, with the same tags."""
    for earlier, later in _in_succession(exports):
        if earlier.export.same_tags or later.export.same_tags or not (sign := _other_device(earlier, later)):
            continue
        cause, file = f"{earlier.name} and {later.name} have the same tags, but {sign}.", later.export.file
        if earlier.export is later.export:
            advice = "If the tags are the same, give it `same_tags: true`. If its sheets are of different equipment"
            remedy = settled_by(advice, {file: {"prefix": later.export.read_as[0].prefix + f"{SHEET}/"}})
        elif FileLikeness.of(earlier.name, later.name) is FileLikeness.BUT_FOR_DATES:
            advice = "If they are of different equipment, give each a `prefix`. If the tags are the same"
            remedy = settled_by(advice, {_pattern(file): {"same_tags": True}})
        else:
            raise _not_the_same(cause, earlier.export.file, file, exports)
        raise misread(cause, {file: account(later.export.read_as)}, remedy)


def _in_succession(exports: Mapping[str, Header]) -> Iterator[tuple[ExportTable, ExportTable]]:
    tables = (ExportTable(export, coverage) for export in exports.values() for coverage in export.coverage)
    by_tag: dict[str, list[ExportTable]] = {}
    for table in sorted(tables, key=lambda table: table.coverage.period.first_us):
        for tag in table.coverage.levels:
            by_tag.setdefault(tag, []).append(table)
    pairs = {(id(one), id(other)): (one, other) for own in by_tag.values() for one, other in pairwise(own)}
    return (pair for pair in pairs.values() if pair[0].name != pair[1].name)


def _other_device(earlier: ExportTable, later: ExportTable) -> str | None:
    """A level wanders further in a longer time, as a season's does."""
    one, other = earlier.coverage, later.coverage
    if one.device and other.device and one.device != other.device:
        return f"one is of `{one.device}` and the other of `{other.device}`"
    between = max(other.period.first_us - one.period.last_us, 0)
    length = max(each.period.last_us - each.period.first_us for each in (one, other))
    likeness = FileLikeness.of(earlier.name, later.name)
    if likeness is FileLikeness.BUT_FOR_DATES and between < length / 10:  # one logger's next day
        return None
    deviations, share = likeness.value
    deviations *= min(math.sqrt(1 + between / max(length, 1)), LONGEST_DRIFT)

    def are_far_apart(level: Level, its: Level) -> bool:
        lower, higher = sorted([abs(level.mean), abs(its.mean)])
        has_stopped = likeness is not FileLikeness.NONE and lower <= AT_REST * higher
        distance, spread = abs(level.mean - its.mean), level.deviation + its.deviation
        goes_on = abs(level.last - its.first) < distance / 10
        return not (has_stopped or goes_on) and distance > deviations * spread

    shared = sorted(one.levels.keys() & other.levels.keys())
    if len(far := [tag for tag in shared if are_far_apart(one.levels[tag], other.levels[tag])]) < share * len(shared):
        return None
    level, its = one.levels[far[0]], other.levels[far[0]]
    return f"`{far[0]}` stays near {level.mean:.4g} in one and near {its.mean:.4g} in the other"


def _undated(name: str) -> str:
    """A file's or a sheet's name without its dates, in digits or in words."""
    return re.sub(r"[^\W\d_]{3,}", lambda word: "" if meaning_of(word[0]) else word[0], DATE_IN_NAME.sub("", name))


def _pattern(file: str) -> str:
    """For the files of that name and any date."""
    return DATE_IN_NAME.sub("*", glob.escape(file))


def _not_the_same(cause: str, file: str, other: str, exports: Mapping[str, Header]) -> Refusal:
    pair = [each for each in (file, other) if each in exports]
    tags = set.intersection(*(set(exports[each].numbers) for each in pair))
    alike = [name for name, header in exports.items() if name in pair or not tags.isdisjoint(header.numbers)]
    return misread(
        cause,
        {each: account(exports[each].read_as) for each in pair},
        "If one has another zone or unit, state its `timezone` or take it out. If the tags are the same, "
        "give the newer `same_tags: true`.",
        settled_by("If they are of different equipment", _prefixes(alike, pair)),
    )


def _prefixes(files: Sequence[str], apart: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each file's name. Where that sets the two apart without its dates, the files of any date share it."""
    stems = {file: str(PurePosixPath(file.partition("/")[2]).with_suffix("")) for file in files}
    undated = {file: DATE_IN_NAME.sub("", stem).strip("-_. /") for file, stem in stems.items()}
    if all(undated.values()) and len({undated[file] for file in apart}) > 1:
        # A later entry overlays an earlier, and `wt1*` matches `wt10` too.
        by_length = sorted(files, key=lambda file: len(undated[file]))
        return {_pattern(file): {"prefix": f"{undated[file]}/"} for file in by_length}
    if len(files) > LISTED_FILES:
        return {"*": {"prefix": "*/"}}
    return {file: {"prefix": f"{stem}/"} for file, stem in stems.items()}
