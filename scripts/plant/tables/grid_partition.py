"""One partition of the grid, a slab of rows at a time: its readings put on the rows, and its holes filled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import write_working
from scripts.formats.packed import write_packed
from scripts.formats.prefetch import ahead
from scripts.plant.model.arithmetic import unwrapped_cells
from scripts.plant.model.arrays import Floats, Mask, in_words
from scripts.plant.model.contract import Column
from scripts.plant.model.formula import Formula, calculations
from scripts.plant.model.grid_record import FILLS, GAPS, INDEX, OUTLINES, SLAB, GridIndex
from scripts.plant.model.outline import SlabOutline
from scripts.plant.model.segments import segments_table
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.tables.causes import CAUSES, sessions_by_scope
from scripts.plant.tables.cells import measure, nearest_cells
from scripts.plant.tables.filling import Account, Filled, Filler, Filling, TagPast, calculate
from scripts.plant.tables.grid_context import GridContext
from scripts.plant.tables.holes import NONE, GridCell, Method
from scripts.plant.tables.spine import Slab, Spine
from scripts.workflow import journal

GAP_ROWS = pl.Schema({"tag": pl.String(), "first_row": pl.Int64(), "last_row": pl.Int64(), "why": pl.String()})


@dataclass(frozen=True)
class FillMethods:
    fill_continuous: Method
    fill_analyser: Method


@dataclass(frozen=True)
class FilledSlab:
    slab: Slab
    values: Floats  # tags by rows
    filled: list[Filled]  # by tag
    merged: int  # readings that went into another's cell


def build_partition(context: GridContext, tidy: TidyRecord, methods: FillMethods, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    accounts, names = [Account(tag) for tag in context.tags], pl.Series([tag.name for tag in context.tags])
    starts, merged, outlines = range(context.first_row, context.stop_row, context.slab_rows), 0, []
    for number, made in enumerate(journal.tracked(ahead(_slabs(context, tidy, methods, accounts)), len(starts))):
        is_filled = _filled_cells(made)
        outlines.append(SlabOutline.of(made.slab.first_row, made.values, is_filled))
        write_working(_wide_table(made, is_filled, context.tags), folder / SLAB.format(number))
        write_working(_fills_table(made, names), folder / FILLS.format(number))
        merged += made.merged
    write_working(pl.DataFrame([gap for each in accounts for gap in each.gaps], GAP_ROWS, orient="row"), folder / GAPS)
    index = GridIndex(
        starts=[*starts, context.stop_row],
        empty_before=np.array([account.empty_before for account in accounts], np.int64),
        filled_by_cause=np.array([account.filled_by_cause for account in accounts]),
        merged=merged,
    )
    write_packed(index, folder / INDEX)
    write_packed(outlines, folder / OUTLINES)


def _slabs(
    context: GridContext, tidy: TidyRecord, methods: FillMethods, accounts: Sequence[Account]
) -> Iterator[FilledSlab]:
    spine, tags = Spine(segments_table(context.segments), context.regimes), context.tags
    fillers, formulas = _fillers(context, tidy, spine, methods, accounts), calculations(tags)
    for start in range(context.first_row, context.stop_row, context.slab_rows):
        stop = min(start + context.slab_rows, context.stop_row)
        measured = measure(tidy.readings, spine, slab := spine.slab(start, stop), tags)
        values, segment = measured.values, spine.segment_of(stop - 1)
        rest = range(stop, min(context.stop_row, segment.offset + segment.rows))
        following = nearest_cells(tidy.readings, spine, rest, tags, np.isnan(values[:, -1])).or_else(context.following)
        cells = map(GridCell, following.rows.tolist(), following.values.tolist())
        filled = [
            filler.fill(own, slab, after, segment, rest)
            for filler, own, after in zip(fillers, values, cells, strict=False)
        ]
        yield FilledSlab(slab, values, _with_calculated(values, filled, formulas, accounts, slab), measured.merged)


def _fillers(
    context: GridContext, tidy: TidyRecord, spine: Spine, methods: FillMethods, accounts: Sequence[Account]
) -> list[Filler]:
    """Of the tags that are not calculated, which come first."""
    sessions, fillers = sessions_by_scope(context.sessions), []
    filling = Filling(methods.fill_continuous, methods.fill_analyser, context.max_gap_minutes)
    quarantined = spine.quarantined_rows(tidy.quarantined, range(context.first_row, context.stop_row))
    for index, account in enumerate(each for each in accounts if not each.tag.formula):
        spoilt, value = context.spoilt_row[[index]], float(context.preceding.values[index])
        past = TagPast(
            measured=GridCell(int(context.preceding.rows[index]), value),
            known=GridCell(int(context.known_row[index]), value),
            ever_measured=bool(context.ever_measured[index]),
        )
        own = np.append(spoilt[spoilt != NONE], quarantined.get(index, spoilt[:0]))
        fillers.append(Filler(account, filling, own, sessions.get(account.tag.reported_by or ""), past))
    return fillers


def _with_calculated(
    values: Floats, filled: Sequence[Filled], formulas: Mapping[int, Formula], accounts: Sequence[Account], slab: Slab
) -> list[Filled]:
    """Put in the `values` of the calculated tags. Returns `filled` with theirs added."""
    by_tag = dict(enumerate(filled))
    for index, formula in formulas.items():
        inputs = [
            unwrapped_cells(accounts[each].tag, values[each], slab.time_us, slab.interval_us) for each in formula.inputs
        ]
        values[index], by_tag[index] = calculate(
            accounts[index], formula, inputs, [by_tag[each] for each in formula.inputs], slab
        )
    return [by_tag[index] for index in range(len(accounts))]


def _filled_cells(made: FilledSlab) -> Mask:
    is_filled = np.zeros(made.values.shape, bool)
    for own, filled in zip(is_filled, made.filled, strict=True):
        own[filled.rows] = True
    return is_filled


def _wide_table(made: FilledSlab, is_filled: Mask, tags: Sequence[Column]) -> pl.DataFrame:
    marks = (pl.Series(tag.filled_column, own) for tag, own in zip(tags, is_filled, strict=True))
    return made.slab.table.hstack([*map(in_words, tags, made.values), *marks])


def _fills_table(made: FilledSlab, names: pl.Series) -> pl.DataFrame:
    tag = np.repeat(np.arange(len(made.filled)), [len(own.rows) for own in made.filled])
    row, cause = (np.concatenate(each) for each in zip(*made.filled, strict=True))
    return made.slab.table[row].with_columns(
        tag=names.cast(pl.Enum(names)).gather(tag),
        value=made.values[tag, row],
        cause=pl.Series(CAUSES, dtype=pl.Enum(CAUSES)).gather(cause),
    )
