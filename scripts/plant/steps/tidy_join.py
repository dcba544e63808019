"""Deduplicate the newest partition. Then count and check the whole record, and find each tag's kind."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from scripts.formats.files import write_csv
from scripts.formats.packed import PackedRecords
from scripts.formats.records import write_json, write_text
from scripts.plant.model.contract import Contract
from scripts.plant.model.summaries import Counts
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import FOREVER, Span
from scripts.plant.tables.arrival import collectors
from scripts.plant.tables.kinds import completed, starter_table
from scripts.plant.tables.sanity_checks import require_no_signs
from scripts.plant.tables.tidy_context import ValidatedRecord
from scripts.plant.tables.tidy_partition import Tally, ValidatedFiles, build_partition
from scripts.workflow.folders import COMPARED
from scripts.workflow.job import Job, run
from scripts.workflow.working_files import remove_cached_models, sweep


def build_newest(job: Job, validated: ValidatedRecord) -> None:
    older = TidyRecord(job.input.older[-1:]).partitions.values() if job.input.older else ()
    context, jobs = validated.context(Span(max((each.span.end_us for each in older), default=-FOREVER), FOREVER))
    files = ([own[each] for each in jobs] for own in (job.input.valid, job.input.runs, job.input.quarantined))
    build_partition(context, ValidatedFiles(*files), Path(job.output.newest))


def require_sound(
    tally: Tally, validated: ValidatedRecord, record: TidyRecord, plant: Contract, given_ranges: Collection[str]
) -> None:
    headers, by_file = validated.headers, Counter[str]()
    for piece in validated.pieces:
        by_file[piece.file] += piece.valid_readings
    if by_file.total():
        require_no_signs(tally.overlaps, by_file, headers, plant)
    if not (counts := record.readings.counts).any():
        raise tally.quarantine.why_nothing_is_valid(headers[0])
    tally.sentinels.require_none(plant, headers, given_ranges)
    without_readings = [tag for tag, count in zip(plant.tags, counts, strict=True) if not count]
    tally.quarantine.require_no_lost_tag(without_readings, headers, given_ranges)


def counts(tally: Tally, validated: ValidatedRecord, facts: list[str], rejected: int) -> Counts:
    headers, pieces, quarantine = validated.headers, validated.pieces, tally.quarantine
    quarantined, valid = quarantine.by_reason.total(), sum(piece.valid_readings for piece in pieces) - tally.facts.valid
    return Counts(
        files=len({header.file for header in headers}),
        collectors=len(set(collectors(pieces).values())),
        messages=sum(header.telemetry_messages for header in headers),
        replayed_messages=sum(piece.replayed_messages for piece in pieces),
        births=sum(header.birth_messages for header in headers),
        export_rows=sum(header.rows for header in headers),
        export_empty_cells=sum(header.empty_cells for header in headers),
        export_fact_cells=tally.facts.all,
        ignored_columns=sorted({*facts, *(name for header in headers for name in header.ignored_columns)}),
        other_messages=sum(header.other_messages for header in headers),
        readings=valid + quarantined - quarantine.validated,
        uncertain=quarantine.by_severity["Uncertain"],
        bad=quarantine.by_severity["Bad"],
        quarantined=quarantined,
        duplicates=tally.duplicates,
        tidy=valid - tally.duplicates - quarantine.validated,
        rejected_lines=rejected,
        quarantined_by_reason=quarantine.commonest_first,
        sessions_lost=sorted(time for header in headers for time in header.sessions_lost),
    )


def main(job: Job) -> None:
    declared, given_ranges = Contract.read(job.input.contract), job.params.settings["tag_ranges"]
    declared.require_tags("tag_ranges", given_ranges)
    validated = ValidatedRecord(declared, job.input.headers, job.input.pieces)
    build_newest(job, validated)
    partitions = [*job.input.older, job.output.newest]
    record, tally = TidyRecord(partitions), Tally.of(partitions)
    require_sound(tally, validated, record, declared, given_ranges)
    rejected = sum(sum(PackedRecords(path).rows) for path in job.input.rejected)
    write_json(counts(tally, validated, declared.facts, rejected), job.output.counts)
    plant = completed(declared, record)
    write_text(plant.model_dump_json(indent=1) + "\n", job.output.contract)
    write_csv(starter_table(plant.tags, {tag.name: tag for tag in declared.tags}), job.output.table)
    of_captures = (Path(path).with_name(name) for path in job.input.headers for name in job.params.capture_files)
    sweep(captures := Path(job.params.captures), current=[captures / COMPARED, *of_captures])
    sweep(Path(job.params.partitions), current=[*partitions, *job.input.plan])
    remove_cached_models(captures.with_name("models"))


if __name__ == "__main__":
    run(main)
