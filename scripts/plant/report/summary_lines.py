"""What the terminal says of the plant at the end of a build."""

from pathlib import Path

import polars as pl

from scripts.formats.records import read_json
from scripts.plant.model.contract import Contract
from scripts.plant.model.read_as import read_exports
from scripts.plant.model.summaries import Counts, Findings, GridSummary, Review
from scripts.reporting.prose import count, listed, moment, number, share
from scripts.workflow.summary_lines import Line

EXPORTS_CSV, HEALTH_CSV = "results/exports.csv", "results/health.csv"
SHOWN, SHOWN_NOTES = 3, 10


def verdict(path: str) -> list[Line]:
    findings = read_json(path, Findings)
    if findings.had_nothing_to_search:
        return [Line("There are no measurements to search for disturbances.")]
    if findings.verdict == "too short to tell":
        what = "a disturbance from its daily cycle" if findings.may_have_a_cycle else "whether the plant was disturbed"
        return [Line(f"The record is too short to tell {what}.")]
    lines = [
        Line(f"{count(findings.episodes, 'disturbance')} found." if findings.episodes else "No disturbance found.")
    ]
    if findings.segments_too_short:
        lines.append(Line(f"{count(findings.segments_too_short, 'segment was', 'segments were')} too short to tell."))
    if labels := findings.notes_without_data:
        lines.append(Line(f"Check the dates of the notes for a time that has no data: {listed(labels, SHOWN)}."))
    return lines


def reviewed(path: str) -> list[Line]:
    review, lines = read_json(path, Review), []
    if review.is_period_set or review.outages:
        covered = share(review.coverage_pct or 0, 100)
        span = f"{moment(review.start)} up to {moment(review.end)}, {review.timezone}"
        lines.append(Line(f"Data coverage is {covered} from {span}", "results/summary.csv"))
    if review.running_hours is not None:
        unknown = f", and {number(review.unknown_hours)} h are unknown" if review.unknown_hours else ""
        ran, stood = number(review.running_hours, 4), number(review.stopped_hours or 0)
        lines.append(Line(f"The plant ran for {ran} h and stood for {stood} h{unknown}."))
    return lines


def events(path: str) -> list[Line]:
    whole = pl.scan_parquet(path, glob=False).filter(period="whole", by="all").collect()
    found = [
        f"{name} ({f'{times:,}, for {number(hours)} h' if hours else 'none' if between else 'no data'})"
        for name, times, hours, between in whole.select("event", "count", "hours", "hours_between").iter_rows()
    ]
    return [Line(f"Events: {listed(found, SHOWN)}", "results/events.csv")]


def fleet(path: str) -> list[Line]:
    name, worst = Path(path).stem, pl.read_parquet(path).row(0, named=True)
    said = (
        f"{worst['asset']} is the worst, at {worst['pct_of_peers']:.1f}% of its peers"
        if worst["rank"]
        else "no asset could be compared"
    )
    return [Line(f"Of the fleet {name}, {said}", f"results/fleets/{name}.csv")]


def attention(path: str) -> list[Line]:
    listing = pl.read_parquet(path, columns=["tag", "problem"])
    if not (sensors := [f"{tag} ({problem})" for tag, problem in listing.iter_rows()]):
        return []
    return [
        Line(f"{count(len(sensors), 'sensor needs', 'sensors need')} attention: {listed(sensors, SHOWN)}", HEALTH_CSV)
    ]


def tag_notes(path: str) -> list[Line]:
    plant, lines = Contract.read(path), []
    if inferred := [f"{tag.name} ({tag.kind})" for tag in plant.inferred]:
        lines.append(
            Line(
                f"Inferred: {listed(inferred, SHOWN)}. To overrule that, edit a copy in raw/ of this",
                "results/tag_table.csv",
            )
        )
    if others := [tag.name for tag in plant.left_unstamped]:
        lines.append(
            Line(
                f"Taken at the start of their intervals, unlike a tag of the same file: {listed(others, SHOWN)}. "
                "Give them `stamped` in the tag table, as with a row for `*`."
            )
        )
    notes = {
        "The tag table's columns that mean nothing here": plant.table_notes.unknown_columns,
        "The tag table's tags that no source has": plant.table_notes.unknown_tags,
        "The tag table's units that replace a source's, with no conversion": plant.table_notes.relabelled,
    }
    return [*lines, *(Line(f"{title}: {listed(names, SHOWN_NOTES)}.") for title, names in notes.items() if names)]


def set_aside(path: str) -> list[Line]:
    counts = read_json(path, Counts)
    lines = [Line(f"{counts.tidy:,} of {count(counts.readings, 'reading')} kept; {counts.duplicates:,} were repeats.")]
    if counts.quarantined:
        reasons = listed([f"{number:,} as {reason}" for reason, number in counts.quarantined_by_reason.items()], SHOWN)
        lines.append(Line(f"{counts.quarantined:,} quarantined ({reasons})", "processed/quarantine.parquet"))
    if conflicts := counts.quarantined_by_reason.get("conflict"):
        lines.append(
            Line(f"{count(conflicts, 'reading')} had another value for the same time", "results/conflicts.csv")
        )
    if counts.rejected_lines:
        lines.append(Line(f"{count(counts.rejected_lines, 'line')} unreadable", "processed/rejected_lines.parquet"))
    if lost := counts.sessions_lost:
        when = f"{count(len(lost), 'time')}, last at {moment(lost[-1])} UTC"
        lines.append(Line(f"Messages may be missing: the broker had lost the collector's session {when}."))
    if counts.ignored_columns:
        unread = f"Not read as tags: {listed(counts.ignored_columns, SHOWN)}"
        lines.append(Line(unread, EXPORTS_CSV) if counts.export_rows else Line(f"{unread}."))
    return lines


def assumed(path: str) -> list[Line]:
    if not (files := [export.file for export in read_exports(path) if export.utc_assumed]):
        return []
    which = f"raw/{files[0]}, which names" if len(files) == 1 else f"{len(files):,} exports that name"
    return [Line(f"Times were taken as UTC in {which} no zone. If they are local, set `timezone`", EXPORTS_CSV)]


def invented(path: str) -> list[Line]:
    grid, lines = read_json(path, GridSummary), []
    if grid.filled:
        part = share(grid.filled, sum(grid.cells.values()))
        lines.append(Line(f"{count(grid.filled, 'grid cell')} filled ({part})", "processed/fills.parquet"))
    if grid.left_empty:
        lines.append(Line(f"{count(grid.left_empty, 'grid cell')} left empty", "results/gaps.csv"))
    return lines
