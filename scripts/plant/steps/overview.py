"""The report for a manager, as a record that REPORT.md, the page and the workbook all show.

Its wording is in templates/overview.txt.j2.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

import polars as pl

from scripts.formats.packed import write_packed
from scripts.formats.records import read_json
from scripts.plant.detect.episodes import strongest
from scripts.plant.events.fleets import FleetSetting
from scripts.plant.model.contract import Contract
from scripts.plant.model.local_time import as_us, local
from scripts.plant.model.read_as import read_exports
from scripts.plant.model.segments import each_segment
from scripts.plant.model.summaries import Counts, Findings, Review, read_attention
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import Span
from scripts.plant.report import downtime, figure_table, key_figures
from scripts.plant.report.answers import minutes_between_campaigns, sensors_checked, tag_figures, unexplained
from scripts.plant.report.comparing import last_two, name_of, period_before
from scripts.plant.report.figure_table import FigureRow
from scripts.plant.report.key_figures import KeyFigure, KeyFigureSetting, PeriodFigures, Value
from scripts.plant.report.own_events import named_events, rankings
from scripts.plant.review.layout import ReviewLayout, ReviewSettings
from scripts.reporting.document import Cell, Document, DocumentSection, DocumentTable
from scripts.reporting.rendering import wording
from scripts.workflow.job import Job, run, typed

SHOWN_EPISODES, SHOWN_SENSORS, SHOWN_FLEETS = 4, 5, 3


@dataclass(frozen=True)
class OverviewSettings(ReviewSettings):
    site_name: str | None
    key_figures: list[KeyFigureSetting]
    fleets: dict[str, FleetSetting]
    ai_disclosure: str
    example: bool


def comparison(
    job: Job, figures: Sequence[KeyFigure], plant: Contract, review: Review, settings: OverviewSettings
) -> PeriodFigures | None:
    """Of the first two periods that both have data."""
    segments, zone = each_segment(pl.read_parquet(job.input.segments)), settings.timezone
    reviewed, recorded = (
        Span(as_us(review.start), as_us(review.end)),
        Span(segments[0].start_us, max(part.stop_us for part in segments)),
    )
    own = period_before(reviewed, zone) if review.is_period_set else None
    for periods in filter(None, [own, *last_two(reviewed.within(recorded) if own else reviewed, zone)]):
        before, latest = ((local(span.start_us, "UTC"), local(span.end_us, "UTC")) for span in periods.spans)
        if all(any(part.reaches_into(period) for part in segments) for period in (before, latest)):
            both = replace(settings, period=(before[0], latest[1]), shifts={})
            return key_figures.compare(
                figures, periods, ReviewLayout(plant, segments, TidyRecord(job.input.tidy), both)
            )
    return None


def figure_rows(
    figures: Sequence[KeyFigure], overall: pl.DataFrame, review: Review, compared: PeriodFigures | None
) -> list[FigureRow]:
    values = compared.values if compared else [[]] * len(figures)
    rows = [figure_table.row_of(figure, overall, own) for figure, own in zip(figures, values, strict=True)]
    if review.running_hours is not None:
        whole = Value(review.running_hours, 100 * (1 - review.unknown_hours / review.hours))
        rows.append(FigureRow("Running time", "h", True, whole, compared.running if compared else ()))
    return rows


def figures_table(
    rows: Sequence[FigureRow], reviewed: Span, compared: PeriodFigures | None, zone: str
) -> DocumentTable:
    heads = ["Figure", "Unit", name_of(reviewed, zone)]
    cells = [[Cell(row.name), Cell(row.unit), row.cell(row.whole)] for row in rows]
    if compared:
        shown = [0] if compared.periods.latest == reviewed else [1, 0]
        heads += [*(name_of(compared.periods.spans[place], zone) for place in shown), "Change"]
        for own, row in zip(cells, rows, strict=True):
            own += [*(row.cell(row.compared[place]) for place in shown), Cell(row.change(compared.periods))]
    columns = [place for place in range(len(heads)) if place != 1 or any(row.unit for row in rows)]
    return DocumentTable([heads[place] for place in columns], [[own[place] for place in columns] for own in cells])


def listing(heading: str, name: str, items: Sequence[object], words: Callable[..., str]) -> DocumentSection:
    """The template has a macro for its text, and one for each item."""
    return DocumentSection(heading, words(f"{name}s"), [words(name, item) for item in items])


def main(job: Job) -> None:
    files, settings = job.input, typed(OverviewSettings, job.params.settings)
    plant, review, zone = Contract.read(files.contract), read_json(files.review, Review), settings.timezone
    overall, episodes = pl.read_parquet(files.overall), pl.read_parquet(files.episodes)
    attention = read_attention(files.health)
    faulty = {sensor.tag: sensor for sensor in attention}
    figures = key_figures.stated(settings.key_figures, plant.tags)
    figures = figures or key_figures.usual(plant.tags, settings.fleets, overall, faulty)
    reviewed, compared = Span(as_us(review.start), as_us(review.end)), comparison(job, figures, plant, review, settings)
    rows, events = (
        figure_rows(figures, overall, review, compared),
        named_events(files.events, files.event_notes, files.event_totals),
    )
    listed = strongest(episodes, pl.read_parquet(files.movers), SHOWN_EPISODES)
    fleets = list(rankings(files.fleets).items())
    facts = {
        "settings": settings,
        "plant": plant,
        "review": review,
        "zone": ZoneInfo(zone),
        "fine": plant.regimes[plant.newest_regime].interval_seconds < 60,
        "period": name_of(reviewed, zone),
        "rows": rows,
        "doubted": [
            faulty[name]
            for name in dict.fromkeys(plant.tags[at].name for own in figures for at in own.places)
            if name in faulty
        ],
        "compared": compared and compared.periods,
        "before": compared and name_of(compared.periods.before, zone),
        "is_period_compared": compared and compared.periods.latest == reviewed,
        "not_comparable": figure_table.NOT_COMPARABLE,
        "equal_time": figure_table.EQUAL_TIME,
        "opens_stopped": as_us(review.start) in pl.read_parquet(files.stops)["start"].dt.epoch("us").head(1),
        "tags": tag_figures(plant, overall, files.states),
        "events": events,
        "shown_events": downtime.MOST_NAMES,
        "fleet_count": len(fleets),
        "shown_fleets": SHOWN_FLEETS,
        "detection": read_json(files.detection, Findings),
        "listed": listed,
        "unexplained": unexplained(episodes),
        "attention": attention,
        "shown_sensors": SHOWN_SENSORS,
        "sensors_checked": sensors_checked(plant, review),
        "counts": read_json(files.counts, Counts),
        "exports": read_exports(files.exports),
        "minutes_apart": minutes_between_campaigns(review),
    }
    words = wording(files.template, facts)
    plots = figure_table.plots(
        figures, plant.tags, pl.scan_parquet(files.summary, glob=False), pl.read_parquet(files.calendar)
    )
    tables = [figures_table(rows, reviewed, compared, zone)] if rows else []
    sections = [
        DocumentSection("Key figures", words("figures"), tables=tables, note=words("figures_note"), plots=plots)
    ]
    if events or review.running_when:
        heading = " and ".join(["events"] * bool(events) + ["downtime"] * bool(review.running_when)).capitalize()
        tables = downtime.tables(events, review.running_when, plant.tags, files.states)
        sections.append(DocumentSection(heading, words("downtime"), tables=tables, note=words("events_note")))
    if fleets:
        sections.append(listing("Fleets", "fleet", fleets[:SHOWN_FLEETS], words))
    sections += [
        listing("Disturbances", "disturbance", listed, words),
        listing("Sensors to mend", "sensor", attention[:SHOWN_SENSORS], words),
        DocumentSection("The data", words("data")),
    ]
    document = Document(words("title"), words("subtitle"), words("lead"), sections, settings.ai_disclosure)
    write_packed(document, job.output.overview)


if __name__ == "__main__":
    run(main)
