"""Give each reading of a partition its place: among the tidy ones, in quarantine with a reason, or as a duplicate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from scripts.formats.categories import occurrences
from scripts.formats.packed import read_packed, write_packed
from scripts.formats.packed_tables import packed_to
from scripts.formats.prefetch import ahead
from scripts.plant.model.arrays import UNDECLARED, Ints, indices, microseconds
from scripts.plant.model.by_tag import Extent, Readings, Runs
from scripts.plant.model.readings import CONFLICTS, QUARANTINED, RUNS, TEXT
from scripts.plant.model.tidy import INDEX, SCHEMAS, Batch, BatchEntry, PartitionIndex, Spell, Table
from scripts.plant.model.timeline import Span
from scripts.plant.tables.arrival import arrivals, origins_table
from scripts.plant.tables.facts import FactCells
from scripts.plant.tables.overlaps import Overlaps
from scripts.plant.tables.quarantine import CONFLICT, NOT_THE_SENSORS, QuarantineTally, with_reason
from scripts.plant.tables.repeats import Deduplicated, Sources, without_repeats
from scripts.plant.tables.retained import Retained
from scripts.plant.tables.sentinels import Sentinels
from scripts.plant.tables.tidy_context import TidyContext
from scripts.plant.tables.validated import GroupReader, ValidBatch, quarantined_in, read_as, read_valid, valid_in
from scripts.plant.tables.withdrawals import WITHDRAWN, withdrawn_in
from scripts.plant.tables.words import StateWords
from scripts.workflow import journal

TALLY = "tally.packed"


class ValidatedFiles(NamedTuple):
    """Each has one for each of a context's jobs."""

    valid: Sequence[str]
    runs: Sequence[str]
    quarantined: Sequence[str]


@dataclass
class Tally:
    """What the counts and the checks of the whole record are added up from."""

    duplicates: int = 0
    facts: FactCells = field(default_factory=FactCells)
    quarantine: QuarantineTally = field(default_factory=QuarantineTally)
    overlaps: Overlaps = field(default_factory=Overlaps)
    sentinels: Sentinels = field(default_factory=Sentinels)

    @classmethod
    def of(cls, folders: Sequence[str]) -> "Tally":
        whole = cls()
        for part in (read_packed(Path(folder, TALLY), cls) for folder in folders):
            whole.duplicates += part.duplicates
            whole.facts.include(part.facts)
            whole.quarantine.include(part.quarantine)
            whole.overlaps.include(part.overlaps)
            whole.sentinels.include(part.sentinels)
        return whole


class SortedOut(NamedTuple):
    found: Deduplicated
    quarantined: pl.DataFrame


class Deduplicator:
    def __init__(self, context: TidyContext, files: ValidatedFiles) -> None:
        self._context, self._files, self.tally = context, files, Tally()
        self.words, self.origins = StateWords(context.tags), origins_table(context.pieces)
        self._sources = Sources.of(context.pieces)
        self._retained = Retained(self.words.declared, self._earlier()) if context.earlier is not None else None

    def batches(self) -> Iterator[SortedOut]:
        return (self._sorted_out(*batch) for batch in ahead(self._read(self._context.batches)))

    def _read(self, spans: Sequence[Span]) -> Iterator[tuple[ValidBatch, pl.DataFrame]]:
        valid = GroupReader(self._files.valid, self._context.valid, read_valid)
        runs = GroupReader(self._files.runs, self._context.valid, read_as(RUNS))
        quarantined = GroupReader(self._files.quarantined, self._context.quarantined, read_as(QUARANTINED))
        return ((valid_in(span, valid, runs), quarantined_in(span, quarantined)) for span in spans)

    def _earlier(self) -> Iterator[ValidBatch]:
        return (self.words.coded(valid).batch for valid, _ in self._read((self._context.earlier or [])[::-1]))

    def _sorted_out(self, valid: ValidBatch, quarantined: pl.DataFrame) -> SortedOut:
        tally, facts = self.tally, self._context.facts
        quarantined = tally.facts.drop_from_quarantined(quarantined, facts)
        coded = self.words.coded(tally.facts.drop_from_valid(valid, facts))
        valid, set_aside = coded.batch, [] if coded.misfits is None else [coded.misfits]
        if self._retained:
            valid = self._retained.new_in(valid)
            tally.duplicates += len(coded.batch.readings) - len(valid.readings)
        if (withdrawn := withdrawn_in(valid, quarantined, self._sources)) is not None:
            set_aside.append(valid.rows(withdrawn).with_columns(reason=pl.lit(WITHDRAWN, TEXT)))
            valid = valid.only(~withdrawn)
        found = without_repeats(valid, self.words.declared, self._sources)
        set_aside.append(found.conflicts.with_columns(reason=pl.lit(CONFLICT, TEXT)))
        rows = with_reason(quarantined, set_aside, self.origins)
        tally.duplicates += found.duplicates
        tally.quarantine.add(rows, validated=len(rows) - len(quarantined))
        tally.overlaps.add(found, self._sources, self.words.declared)
        return SortedOut(found, rows)


def build_partition(context: TidyContext, files: ValidatedFiles, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    deduplicator, entries, quarantined_by_tag = Deduplicator(context, files), [], Counter[str]()
    words, origins = deduplicator.words, deduplicator.origins
    for number, (found, quarantined) in enumerate(journal.tracked(deduplicator.batches(), len(context.batches))):
        tables: dict[Table, pl.DataFrame] = {
            "arrivals": arrivals(found.runs, origins),
            "quarantine": quarantined,
            "conflicts": _conflicts(found.pairs, origins, words),
        }
        batch, name = _by_tag(found, tables["arrivals"], quarantined, words.declared), f"{number:04}"
        write_packed(batch, folder / f"{name}.packed")
        for table, rows in tables.items():
            if len(rows):
                with packed_to(folder / f"{name}.{table}.packed", SCHEMAS[table]) as append:
                    append(rows)
        entries.append(_entry(name, batch, tables))
        deduplicator.tally.sentinels.add(batch.readings, [tag.name for tag in context.tags])
        quarantined_by_tag.update(dict(sorted(quarantined["tag"].drop_nulls().value_counts().iter_rows())))
    span = Span(context.batches[0].start_us, context.batches[-1].end_us)
    write_packed(PartitionIndex(span, context.tags, entries, quarantined_by_tag), folder / INDEX)
    write_packed(deduplicator.tally, folder / TALLY)


def _conflicts(pairs: pl.DataFrame | None, origins: pl.DataFrame, words: StateWords) -> pl.DataFrame:
    if pairs is None:
        return CONFLICTS.to_frame()
    pairs, files = pairs.filter(pl.col("value") != pl.col("other_value")), origins["file"]
    pairs = pairs.with_columns(file=files.gather(pairs["piece"]), other_file=files.gather(pairs["other_piece"]))
    states = {f"{side}state": words.spelt(pairs["tag"], pairs[f"{side}value"]) for side in ("", "other_")}
    return pairs.with_columns(**states).select(CONFLICTS.names()).cast(CONFLICTS)


def _by_tag(found: Deduplicated, arrived: pl.DataFrame, quarantined: pl.DataFrame, declared: pl.Enum) -> Batch:
    tidy, tags = found.tidy, len(declared.categories)
    runs = Runs(
        microseconds(arrived["event_time"]),
        arrived["regime"].to_numpy(),
        arrived["received_at"].is_not_null().to_numpy(),
    )
    run = np.repeat(np.arange(len(runs), dtype=np.min_scalar_type(len(runs))), arrived["readings"])
    readings, order = Readings.of(found.tag, run, tidy["value"].to_numpy(), runs, tags)
    statuses = list(occurrences(tidy["status"]))
    status: Ints = np.zeros(0, np.int64)
    if len(statuses) > 1:
        status = indices(tidy["status"], pl.Enum(statuses)).astype(np.min_scalar_type(len(statuses)))[order]
    bad = quarantined.filter(~pl.col("reason").is_in(NOT_THE_SENSORS))
    return Batch(readings, statuses, status, _marks(quarantined, declared), _marks(bad, declared))


def _marks(quarantined: pl.DataFrame, declared: pl.Enum) -> Readings:
    """Each has a run to itself."""
    own = quarantined.filter(pl.col("sample_time") == pl.col("filed_at"))
    own = own.select("sample_time", "regime", tag=indices(own["tag"], declared)).filter(pl.col("tag") != UNDECLARED)
    own = own.unique().sort(pl.all())
    runs = Runs(microseconds(own["sample_time"]), own["regime"].to_numpy(), np.zeros(len(own), bool))
    return Readings.of(own["tag"].to_numpy(), np.arange(len(own)), np.zeros(len(own)), runs, len(declared.categories))[
        0
    ]


def _entry(name: str, batch: Batch, tables: dict[Table, pl.DataFrame]) -> BatchEntry:
    arrival, runs = pl.col("received_at").dt.epoch("us"), batch.readings.runs
    received = pl.concat(tables[table].select(arrival) for table in ("arrivals", "quarantine"))
    first_us, last_us = received.select(first=pl.min("received_at"), last=pl.max("received_at")).row(0)
    newest_us, lateness = tables["arrivals"].select(arrival.max(), pl.max("lateness_min")).row(0)
    times = {regime: runs.time_us[runs.regime == regime] for regime in np.unique(runs.regime).tolist()}
    return BatchEntry(
        name=name,
        tables=[table for table, rows in tables.items() if len(rows)],
        readings=Extent.of(batch.readings),
        quarantined=Extent.of(batch.quarantined),
        bad=Extent.of(batch.bad),
        spells=[Spell(regime, own[0], own[-1], np.diff(own).max(initial=0)) for regime, own in times.items()],
        arrived=None if first_us is None else Span(first_us, last_us + 1),
        newest_arrival_us=newest_us,
        greatest_lateness_min=lateness or 0,
    )
