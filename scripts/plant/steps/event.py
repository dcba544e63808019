"""Find, measure and score the events of one name, or of a few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from scripts.batches.overlay import Overlay
from scripts.errors import about
from scripts.formats.packed import write_packed
from scripts.plant.events import golden
from scripts.plant.events.definitions import AssetEvent, EventSetting, resolve
from scripts.plant.events.finding import Occurrences, find, prevailing, values_of
from scripts.plant.events.measuring import measure, require_a_meaning, unit_of
from scripts.plant.events.record import layout_of, settings_of
from scripts.plant.events.tables import EVENT, AssetNotes, EventNotes, write_in_local_time
from scripts.plant.model.arrays import Mask, times
from scripts.plant.model.assets import of_asset
from scripts.plant.model.contract import Kind
from scripts.plant.model.local_time import as_us, local
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.model.timeline import ALL_TIME, Span
from scripts.plant.review.figures import DIGITS, value_name
from scripts.plant.review.layout import ReviewLayout
from scripts.reporting.prose import moment
from scripts.units import HOUR
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


def labels(event: AssetEvent, found: Occurrences, layout: ReviewLayout) -> list[str | None]:
    if (index := event.each if event.label is None else event.label) is None:
        return [None] * len(found)
    codes = found.value if event.label is None else prevailing(values_of(index, layout), found)
    return [None if np.isnan(code) else value_name(layout.tags[index], code) for code in codes.tolist()]


def rows_of(event: AssetEvent, found: Occurrences, layout: ReviewLayout) -> pl.DataFrame:
    measured = measure(event.figures, found, layout)
    columns = {
        "asset": pl.Series([event.asset] * len(found), dtype=pl.String),
        "label": pl.Series(labels(event, found, layout), dtype=pl.String),
        "start": times("start", found.start_us),
        "end": times("end", found.end_us),
        "hours": pl.Series((found.end_us - found.start_us) / HOUR).round_sig_figs(DIGITS),
        "complete": ~(found.is_cut.any(axis=1) | found.has_hole | measured.lacks_a_part),
    }
    return pl.DataFrame(columns).hstack(measured.columns)


def with_scores(table: pl.DataFrame, scored: golden.Scored) -> pl.DataFrame:
    found, assets = scored.comparison, table["asset"].gather(scored.rows)
    scores = pl.DataFrame(
        {
            "index": scored.rows.astype(np.uint32),
            "score": pl.Series(found.score, nan_to_null=True).cast(pl.Float64).round(2),
            "tag": [of_asset(scored.tags[place], asset) for place, asset in zip(found.tag, assets, strict=True)],
            "departs_at": times("departs_at", scored.departs_us),
        }
    )
    return table.with_row_index().join(scores.drop_nulls("score"), "index", "left", maintain_order="left").drop("index")


def overlay_of(table: pl.DataFrame, scored: golden.Scored, is_shown: Mask, zone: str) -> Overlay | None:
    """A batch is named by its start too, where its asset and label don't tell it from another."""
    start = pl.col("start").dt.convert_time_zone(zone).dt.to_string("%Y-%m-%d %H:%M:%S")
    is_unclear = pl.struct("asset", "label").is_duplicated() | pl.col("label").is_null()
    name = pl.concat_str("asset", "label", pl.when(is_unclear).then(start), separator=" ", ignore_nulls=True)
    departs = [moment(local(time_us, zone)) for time_us in scored.departs_us.tolist()]
    names = table[scored.rows].select(name).to_series().to_list()
    shown = replace(scored.comparison, score=np.where(is_shown[scored.rows], scored.comparison.score, np.nan))
    return Overlay.of(shown, scored.is_golden, names, departs, scored.tags)


def definition(setting: EventSetting) -> str:
    parts = {"each run of one value of": setting.each, "while": setting.when}
    return ", ".join(f"{words} {text}" for words, text in parts.items() if text)


def events_of(
    name: str, setting: EventSetting, layout: ReviewLayout, tidy: TidyRecord, period: Span, zone: str
) -> tuple[pl.DataFrame, EventNotes]:
    """They are found in the whole record, so that the period cuts none, and a golden batch may lie outside it."""
    events: Sequence[AssetEvent] = resolve(name, setting, tags := layout.tags)
    with about(f"the event `{name}`"):
        for figure in (figure for event in events for figure in event.figures):
            require_a_meaning(figure, tags)
        searched = [find(event, setting, layout, tidy) for event in events]
        found = [each.occurrences for each in searched]
        by_asset = list(zip(events, found, strict=True))
        table = pl.concat([rows_of(event, own, layout) for event, own in by_asset], how="diagonal_relaxed")
        scored = golden.score(setting, by_asset, table["label"], layout)
    table = pl.concat(
        [EVENT.schema.to_frame(), with_scores(table, scored) if scored else table], how="diagonal_relaxed"
    )
    is_reviewed = np.concatenate([(own.end_us > period.start_us) & (own.start_us < period.end_us) for own in found])
    notes = EventNotes(
        name=name,
        definition=definition(setting),
        alert=setting.alert,
        is_of_states=any(
            own.each is not None and own.label is None and tags[own.each].kind is not Kind.LABEL for own in events
        ),
        has_ids=any(own.each is not None and own.label is None and tags[own.each].kind is Kind.LABEL for own in events),
        assets=[
            AssetNotes(own.asset, each.between, [tags[i].name for i in own.shown])
            for own, each in zip(events, searched, strict=True)
        ],
        is_over=np.concatenate([own.is_over for own in found])[is_reviewed],
        units={figure.name: unit_of(figure, tags) for event in events for figure in event.figures},
        overlay=overlay_of(table, scored, is_reviewed, zone) if scored else None,
    )
    in_order = table.select(*EVENT.columns, *setting.figures).filter(is_reviewed)
    return in_order.with_columns(pl.selectors.datetime().dt.convert_time_zone(zone)), notes


def main(job: Job) -> None:
    tidy, given = TidyRecord(job.input.tidy), job.params.settings
    layout, settings = layout_of(job, tidy, is_of_period=False), settings_of(job)
    period = Span(*map(as_us, settings.period)) if settings.period else ALL_TIME
    work = list(zip(given["events"].items(), job.output.csv, job.output.parquet, job.output.notes, strict=True))
    for (name, setting), csv, parquet, notes_file in journal.tracked(work, len(work)):
        table, notes = events_of(name, typed(EventSetting, setting), layout, tidy, period, settings.timezone)
        write_in_local_time(table, parquet, csv)
        write_packed(notes, notes_file)


if __name__ == "__main__":
    run(main)
