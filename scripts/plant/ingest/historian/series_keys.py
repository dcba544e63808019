"""Find the columns that tell series apart from what their rows show, whatever they are called.

Series run side by side in time: the rows of one come between another's, and leave no holes in it. A pump's state also
parts the rows, but each of its rows takes the place of another's.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Ints
from scripts.plant.model.birth import MAX_TAGS
from scripts.units import DAY

FIRST_ROWS, ROWS_PER_VALUE = 1000, 50
# Of the sample's rows: how many must repeat a time before a key is looked for, and how many of those it may leave.
LEAST_CLASHES, MOST_LEFT = 0.15, 0.1
MOST_UNNAMED_NUMBERS = 10  # a column with more, and no telling name, may as well be the hour of the day
LEAST_CROSSINGS = 4
IN_TURN, RESTLESS = 0.8, 0.2  # shares of one value's steps that cross another's rows
SOMEWHAT, NEARLY_ALL = 0.4, 0.95  # of the series at each time, if whole numbers part them, and if fractions do
NO_HOLE = 1.25  # a step that crosses another's rows is at most this many of those that don't
JUMP, JUDGED_VALUES = 5, 20  # how many times larger steps are between series than within one, in any of so many columns
TIME = "time"


class Verdict(Enum):
    KEY, STATE, DOUBTFUL = auto(), auto(), auto()


@dataclass(frozen=True)
class KeyCandidates:
    """The numbers are columns."""

    texts: Sequence[int]
    numbers: Sequence[int]
    values: Sequence[int]  # numbers that are sure to be no keys
    likely: Collection[int]  # whose names speak for their being keys


@dataclass(frozen=True)
class KeyEvidence:
    keys: list[int]
    doubtful: int | None = None  # may be another, or a state
    is_likelier_a_state: bool = False


def sample_of(parts: Iterable[pl.DataFrame], columns: Sequence[int]) -> pl.DataFrame:
    """The first rows, and from the whole file the first few of each value in those columns, with their neighbours."""
    seen = {str(column): pl.Series(dtype=pl.String) for column in columns}
    kept: list[pl.DataFrame] = []
    for cells in parts:
        row = np.arange(len(cells))
        chosen = row < (0 if kept else FIRST_ROWS)
        for name, values in list(seen.items()):
            own = cells.select(pl.col(name).cast(pl.String)).with_row_index().drop_nulls()
            new = own.filter(~pl.col(name).is_in(values.implode())).group_by(name).head(ROWS_PER_VALUE)
            seen[name] = pl.concat([values, distinct := new[name].unique()])
            if len(seen[name]) > MAX_TAGS or 2 * len(distinct) > max(len(cells), ROWS_PER_VALUE):
                del seen[name]
                continue
            for by in (-2, -1, 0, 1, 2):
                chosen[np.clip(new["index"].to_numpy().astype(np.int64) + by, 0, len(cells) - 1)] = True
        kept.append(cells.filter(chosen).cast(pl.String).cast({"line": pl.Int64}))
        if not seen:
            break
    return pl.concat(kept)


def find(sample: pl.DataFrame, named: Sequence[int], candidates: KeyCandidates) -> KeyEvidence:
    """`sample` has a column of times, and `named` are keys already."""
    columns = _names([*named, *candidates.texts, *candidates.numbers, *candidates.values])
    rows = sample.drop_nulls(TIME).unique([TIME, *columns], keep="first", maintain_order=True)
    texts, numbers = recurring(rows, candidates.texts), recurring(rows, candidates.numbers)
    keys = [*named, *_resolving(rows, named, texts, numbers, candidates.likely)]
    for column in (key for key in reversed(keys) if key not in (*named, *candidates.likely)):
        is_a_state = not _runs_side_by_side(rows, keys) and _fixes_every_number(rows, keys, candidates)
        if is_a_state or (column in numbers and rows[str(column)].n_unique() > MOST_UNNAMED_NUMBERS):
            return KeyEvidence([key for key in keys if key != column], column, is_a_state)
    labels = [column for column in numbers if rows[str(column)].str.contains(r"^\d+$").all()]
    for column in (*texts, *labels):
        if column not in keys and rows[str(column)].drop_nulls().n_unique() > 1:
            verdict = _judge(rows, keys, column, candidates)
            if verdict is Verdict.DOUBTFUL:
                return KeyEvidence(keys, doubtful=column)
            if verdict is Verdict.KEY:
                keys.append(column)
    return KeyEvidence(keys)


def recurs(cells: pl.Series) -> bool:
    """It is mostly filled, and has each of its values twice on average."""
    return 2 * cells.count() >= len(cells) >= 2 * cells.drop_nulls().n_unique()


def recurring(rows: pl.DataFrame, columns: Sequence[int]) -> list[int]:
    """Those of these columns that do, and have more than one value."""
    distinct = rows.select(pl.col(_names(columns)).n_unique()).row(0) if columns else ()
    few = (column for column, count in zip(columns, distinct, strict=True) if 1 < count <= len(rows) / 2 + 1)
    return [column for column in few if recurs(rows[str(column)])]


def _names(columns: Iterable[int]) -> list[str]:
    return list(map(str, columns))


def _clashes(rows: pl.DataFrame, keys: Iterable[int]) -> int:
    return len(rows) - rows.n_unique([TIME, *_names(keys)])


def _resolving(
    rows: pl.DataFrame, named: Sequence[int], texts: Sequence[int], numbers: Sequence[int], likely: Collection[int]
) -> list[int]:
    """The fewest columns with which each series has one row for each time, if there are such."""
    at_first = _clashes(rows, named)
    if at_first < max(LEAST_CLASHES * len(rows), 2):
        return []
    # A measurement differs between rows of one time too, but it does not keep to the same few values.
    most_at_once = rows.group_by(TIME, *_names(named)).len()["len"].sort()[-1]
    offered = [*texts, *(column for column in numbers if rows[str(column)].n_unique() <= most_at_once + 1)]
    found: list[int] = []

    def fitness(column: int) -> tuple[int, bool, bool]:
        return _clashes(rows, [*named, *found, column]), column not in likely, column not in texts

    while (left := _clashes(rows, [*named, *found])) and offered:
        best = min(offered, key=fitness)
        if left - _clashes(rows, [*named, *found, best]) <= MOST_LEFT * at_first / 2:
            break
        offered.remove(best)
        found.append(best)
    if left > MOST_LEFT * at_first:
        return []
    for column in list(found):
        if _clashes(rows, {*named, *found} - {column}) <= left:
            found.remove(column)
    # Readings that share a coarse stamp differ in some measurement too, but its values don't come at each time.
    unnamed = [rows[str(column)] for column in found if column in numbers and column not in likely]
    share = SOMEWHAT if all(cells.str.contains(r"^\d+$").all() for cells in unnamed) else NEARLY_ALL
    return [] if unnamed and not _runs_side_by_side(rows, [*named, *found], share) else found


def _runs_side_by_side(rows: pl.DataFrame, keys: Sequence[int], share: float = IN_TURN) -> bool:
    """That share of the series have a row at each time."""
    return len(rows) >= share * rows[TIME].n_unique() * rows.n_unique(_names(keys))


def _fixes_every_number(rows: pl.DataFrame, keys: Sequence[int], candidates: KeyCandidates) -> bool:
    """No value moves under these keys, as where they are the names of the codes in a log of states."""
    numbers = [str(each) for each in (*candidates.values, *candidates.numbers) if each not in keys][:JUDGED_VALUES]
    return not numbers or rows.n_unique([*_names(keys), *numbers]) == rows.n_unique(_names(keys))


def _judge(rows: pl.DataFrame, keys: Sequence[int], column: int, candidates: KeyCandidates) -> Verdict:
    """Of a column whose values don't share their times. `keys` part the rows first."""
    series = pl.struct(_names(keys)).rank("dense") if keys else pl.lit(0)
    value = pl.col(str(column)).str.to_lowercase()  # as states are compared
    rows = rows.with_columns(series=series, value=value, us=pl.col(TIME).dt.epoch("us")).drop_nulls("value")
    is_likely, is_number = column in candidates.likely, column in candidates.numbers
    stretches = rows.group_by("series", "value").agg(
        earliest=pl.min("us"), latest=pl.max("us"), first=pl.min("line"), last=pl.max("line")
    )
    if _overlapping(stretches, "first", "last") == 0:  # all of one value's rows, and then the next's
        if _overlapping(stretches, "earliest", "latest") >= 0.5:
            return Verdict.KEY
        follow_one_another = len(stretches) > stretches["series"].n_unique()
        return Verdict.DOUBTFUL if is_likely and follow_one_another and not is_number else Verdict.STATE

    rows = rows.sort("series", "us", maintain_order=True).with_row_index("place")
    commonest = rows.filter(pl.col("value") == rows["value"].mode().min())
    steps = commonest.select(length=pl.col("us").diff().over("series"), crosses=pl.col("place").diff() > 1).drop_nulls()
    crossing, plain = (steps.filter(crosses=flag)["length"].to_numpy() for flag in (True, False))
    is_one_beat = _is_even(rows.select(pl.col("us").diff().over("series")).drop_nulls().to_series().to_numpy())
    # What comes round once a day or a week, among evenly spaced rows, is the hour, the shift or the weekday.
    if len(crossing) < LEAST_CROSSINGS or (is_one_beat and not is_likely and np.median(crossing) % DAY == 0):
        return Verdict.STATE
    if len(crossing) < IN_TURN * len(steps) and np.median(crossing) <= NO_HOLE * np.median(plain) and _is_even(plain):
        return Verdict.KEY if is_likely or not is_number else Verdict.STATE
    takes_turns = len(crossing) >= IN_TURN * len(steps) and _is_even(crossing)
    if not takes_turns and (is_one_beat or len(crossing) < RESTLESS * len(steps)):
        return Verdict.STATE
    if (is_likely and not (is_number and is_one_beat)) or (takes_turns and not is_one_beat and not is_number):
        return Verdict.KEY
    values = [each for each in (*candidates.values, *candidates.numbers) if each != column][:JUDGED_VALUES]
    is_suspect = (takes_turns and (is_likely or not is_number)) or any(_jumps(rows, str(each)) for each in values)
    return Verdict.DOUBTFUL if is_suspect else Verdict.STATE


def _overlapping(stretches: pl.DataFrame, start: str, end: str) -> float:
    overlaps = (pl.col(start) < pl.col(end).cum_max().shift()).over("series")
    return float(stretches.sort(start).select(overlaps.mean()).item() or 0)


def _is_even(steps: Ints) -> bool:
    """Most are within a tenth of their median."""
    return bool((abs(steps - np.median(steps)) <= np.median(steps) / 10).mean() >= IN_TURN)


def _jumps(rows: pl.DataFrame, numbers: str) -> bool:
    step = pl.col(numbers).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).diff().abs()
    between = pl.when(pl.col("value") != pl.col("value").shift()).then(step).over("series")
    across, within = rows.select(across=between.median(), within=step.over("series", "value").median()).row(0)
    return bool(within and across and across > JUMP * within)
