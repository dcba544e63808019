"""Give every reading its place: in the tidy table, in quarantine with a reason, or in the count of duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.formats.files import SET_ASIDE, UTC_TIME, write_csv
from scripts.formats.parquet import Parts, parts_to
from scripts.formats.prefetch import ahead
from scripts.formats.records import write_json
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import Header, read_headers
from scripts.plant.model.readings import TEXT, TIDY, TIDY_WITH_STATES
from scripts.plant.model.summaries import Counts
from scripts.plant.tables.arrival import ARRIVALS, arrivals, origins
from scripts.plant.tables.facts import Facts
from scripts.plant.tables.overlaps import Overlaps
from scripts.plant.tables.quarantine import CONFLICT, Quarantine
from scripts.plant.tables.repeats import Deduplicated, without_repeats
from scripts.plant.tables.retained import Retained
from scripts.plant.tables.sanity_checks import require_no_signs
from scripts.plant.tables.sentinels import Sentinels
from scripts.plant.tables.stretches import Stretch, Validated
from scripts.plant.tables.withdrawals import WITHDRAWN, Withdrawals
from scripts.plant.tables.words import StateWords
from scripts.workflow.folders import COMPARED
from scripts.workflow.job import Job, run
from scripts.workflow.working_files import sweep

QUARANTINE = pl.Schema(
    TIDY
    | {"reason": TEXT, "file": TEXT, "line": pl.Int64(), "value_text": TEXT, "time_text": TEXT}
    | {"regime": pl.Int32(), "sample_time": UTC_TIME}
)
CONFLICTS = pl.Schema(
    {"tag": pl.String(), "event_time": UTC_TIME, "kept": pl.Boolean()}
    | {"value": pl.Float64(), "file": pl.String(), "line": pl.Int64()}
    | {"other_value": pl.Float64(), "other_file": pl.String(), "other_line": pl.Int64()}
    | {"state": pl.String(), "other_state": pl.String()}
)


def conflicts_table(pairs: pl.DataFrame, origins: pl.DataFrame, words: StateWords) -> pl.DataFrame:
    pairs, files = pairs.filter(pl.col("value") != pl.col("other_value")), origins["file"]
    pairs = pairs.with_columns(file=files.gather(pairs["piece"]), other_file=files.gather(pairs["other_piece"]))
    states = {f"{side}state": words.spelt(pairs["tag"], pairs[f"{side}value"]) for side in ("", "other_")}
    return pairs.with_columns(**states).select(CONFLICTS.names()).cast(CONFLICTS)


@dataclass
class Filters:
    """What takes valid readings out before their repeats are found."""

    facts: Facts
    words: StateWords
    withdrawals: Withdrawals
    retained: Retained

    def applied_to(self, stretch: Stretch) -> tuple[Stretch, list[pl.DataFrame]]:
        """With the readings that go to quarantine."""
        coded = self.words.coded(self.facts.drop_from_valid(stretch))
        stretch, set_aside = coded.stretch, [] if coded.misfits is None else [coded.misfits]
        if (withdrawn := self.withdrawals.withdrawn_in(stretch)) is not None:
            set_aside.append(stretch.rows(withdrawn).with_columns(reason=pl.lit(WITHDRAWN, TEXT)))
            stretch = stretch.only(~withdrawn)
        return self.retained.new_in(stretch), set_aside


def write_tidy(
    validated: Validated,
    plant: Contract,
    quarantine: Quarantine,
    overlaps: Overlaps,
    filters: Filters,
    sentinels: Sentinels,
    job: Job,
) -> int:
    """Each stretch is a row group of the tidy table, and one of its arrivals. Returns the number of duplicates."""
    duplicates, declared, words = 0, plant.tag_type, filters.words
    schema = TIDY_WITH_STATES if any(tag.words for tag in plant.tags) else TIDY

    def sorted_out(passed: tuple[Stretch, list[pl.DataFrame]]) -> tuple[Deduplicated, list[pl.DataFrame]]:
        return without_repeats(passed[0], declared, overlaps.sources), passed[1]

    with (
        parts_to(job.output.tidy, schema) as add_tidy,
        parts_to(job.output.arrivals, ARRIVALS) as add_arrivals,
        Path(job.output.conflicts).open("wb") as conflicts,
    ):
        write_csv(CONFLICTS.to_frame(), conflicts)
        for found, set_aside in ahead(map(sorted_out, ahead(map(filters.applied_to, validated.stretches())))):
            for readings in set_aside:
                quarantine.add_validated(readings)
            add_tidy(found.tidy)
            add_arrivals(arrivals(found.runs, quarantine.origins))
            quarantine.add_validated(found.conflicts.with_columns(reason=pl.lit(CONFLICT, TEXT)))
            quarantine.note_valid(found.tidy["tag"])
            overlaps.add(found)
            sentinels.add(found.tidy)
            duplicates += found.duplicates
            if found.pairs is not None:
                write_csv(conflicts_table(found.pairs, quarantine.origins, words), conflicts, header=False)
    return duplicates + filters.retained.repeats


def gather_rejected(paths: Sequence[str], target: str) -> int:
    lines = 0
    with parts_to(target, SET_ASIDE) as append:
        for part in (part for path in paths for part in Parts(path).each()):
            append(part.cast(SET_ASIDE))
            lines += len(part)
    return lines


def counts(
    headers: Sequence[Header],
    validated: Validated,
    quarantine: Quarantine,
    duplicates: int,
    rejected: int,
    facts: Facts,
) -> Counts:
    quarantined, valid = quarantine.by_reason.total(), validated.readings - facts.valid_cells
    return Counts(
        files=len({header.file for header in headers}),
        collectors=quarantine.origins["collector"].drop_nulls().n_unique(),
        messages=sum(header.telemetry_messages for header in headers),
        replayed_messages=sum(piece.replayed_messages for piece in validated.pieces),
        births=sum(header.birth_messages for header in headers),
        export_rows=sum(header.rows for header in headers),
        export_empty_cells=sum(header.empty_cells for header in headers),
        export_fact_cells=facts.cells,
        ignored_columns=sorted({*facts.names, *(name for header in headers for name in header.ignored_columns)}),
        other_messages=sum(header.other_messages for header in headers),
        readings=valid + quarantined - quarantine.validated,
        uncertain=quarantine.by_severity["Uncertain"],
        bad=quarantine.by_severity["Bad"],
        quarantined=quarantined,
        duplicates=duplicates,
        tidy=valid - duplicates - quarantine.validated,
        rejected_lines=rejected,
        quarantined_by_reason=quarantine.commonest_first,
        sessions_lost=sorted(time for header in headers for time in header.sessions_lost),
    )


def main(job: Job) -> None:
    plant, headers = Contract.read(job.input.contract), read_headers(job.input.headers)
    plant.require_tags("tag_ranges", job.params.settings["tag_ranges"])
    validated = Validated(job.input.pieces, job.input.valid, job.input.runs)
    overlaps, facts = Overlaps(validated.pieces, headers, plant.tag_type), Facts(plant.facts)
    sentinels = Sentinels()
    periods = {header.file: header.period for header in headers if header.period}
    withdrawals = Withdrawals(overlaps.sources, [piece.file for piece in validated.pieces], periods)
    with parts_to(job.output.quarantine, QUARANTINE) as append:
        quarantine = Quarantine(append, origins(validated.pieces, plant))
        for path, first_piece in zip(job.input.quarantined, validated.first_pieces, strict=True):
            for quarantined in Parts(path).each():
                quarantine.add(
                    quarantined := facts.drop_from_quarantined(quarantined).with_columns(pl.col("piece") + first_piece)
                )
                withdrawals.note(quarantined)
        if not validated.readings:
            raise quarantine.why_nothing_is_valid(headers[0])
        retained = Retained(plant.tag_type, any(header.retained_readings for header in headers))
        filters = Filters(facts, StateWords(plant), withdrawals, retained)
        duplicates = write_tidy(validated, plant, quarantine, overlaps, filters, sentinels, job)
    require_no_signs(overlaps, headers, plant)
    if validated.readings == duplicates + quarantine.validated + facts.valid_cells:
        raise quarantine.why_nothing_is_valid(headers[0])
    sentinels.require_none(plant, headers, job.params.settings["tag_ranges"])
    quarantine.require_no_lost_tag(plant, headers, job.params.settings["tag_ranges"])
    rejected = gather_rejected(job.input.rejected, job.output.rejected)
    write_json(counts(headers, validated, quarantine, duplicates, rejected, facts), job.output.counts)
    folder = Path(job.params.working)
    sweep(folder, current=[folder / COMPARED, *(Path(path).parent for path in job.input.headers)])


if __name__ == "__main__":
    run(main)
