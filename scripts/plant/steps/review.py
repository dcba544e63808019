"""Review the newest partition, and add them all up: each tag's figures, and each sensor's health."""

from itertools import chain
from pathlib import Path

import polars as pl

from scripts.formats.files import write_parquet
from scripts.formats.packed import read_packed, write_packed
from scripts.formats.records import write_json
from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.segments import each_segment
from scripts.plant.model.tidy import TidyRecord
from scripts.plant.review.aggregates import Aggregates
from scripts.plant.review.health_stats import HealthStats
from scripts.plant.review.layout import ReviewLayout, ReviewSettings
from scripts.plant.review.outages import outages
from scripts.plant.review.partition import ReviewPart, review_partition
from scripts.plant.review.samples import NewestSamples
from scripts.plant.review.summary import summed
from scripts.plant.review.tables import HEALTH, STATES, SUMMARY, TAGS
from scripts.plant.review.tags import health, sensors_of, tags
from scripts.workflow.job import Job, run, typed
from scripts.workflow.partition_jobs import NEWEST
from scripts.workflow.working_files import sweep

OF_THE_READINGS = ["availability_pct", "bad_readings", "readings_low", "readings_high"]


def added_up(
    job: Job, plant: Contract, tidy: TidyRecord, layout: ReviewLayout
) -> tuple[Aggregates, list[HealthStats], NewestSamples]:
    [grid] = GridRecord(job.input.grid[-1:], plant.tags).partitions.values()
    newest = review_partition(layout.context(grid.rows, is_last=True), tidy, job.input.grid[-1])
    aggregates, outage_us = Aggregates.none(len(plant.tags), len(layout.bins)), layout.timeline.outage_us
    all_stats, samples = [HealthStats(tag, outage_us) for tag in plant.tags], NewestSamples(plant.tags)
    for part in chain((read_packed(path, ReviewPart) for path in job.input.older), [newest]):
        if part.aggregates:
            aggregates.include(part.aggregates, first_bin=int(layout.bins.of(part.start_us)))
        for index, own_samples in enumerate(part.samples):
            samples.add(index, own_samples)
        for chunk in part.health:
            for stats, own in zip(all_stats, chunk.tags, strict=True):
                stats.add(own, chunk)
    return aggregates, all_stats, samples


def main(job: Job) -> None:
    files, made, settings = job.input, job.output, typed(ReviewSettings, job.params.settings)
    plant, segments, tidy = Contract.read(files.contract), pl.read_parquet(files.segments), TidyRecord(files.tidy)
    layout = ReviewLayout(plant, each_segment(segments), tidy, settings)
    aggregates, all_stats, samples = added_up(job, plant, tidy, layout)
    write_packed(samples.by_tag, made.samples)
    silent = outages(pl.scan_parquet(files.gaps, glob=False), plant, layout.timeline)
    figures = summed(aggregates, layout, silent, plant, settings)
    SUMMARY.write(figures.summary, made.summary_parquet, made.summary)
    STATES.write(figures.states, made.states_parquet, made.states)
    for name in ("overall", "by_shift", "calendar", "stops"):
        write_parquet(getattr(figures, name), getattr(made, name))
    write_json(figures.review, made.review)
    table = tags(all_stats, segments, tidy).hstack(figures.overall.select(OF_THE_READINGS))
    TAGS.write(table, made.tags_parquet, made.tags)
    sensors = sensors_of(all_stats, figures.overall, plant, layout.timeline)
    HEALTH.write(health(sensors, figures.review, tidy), made.health_parquet, made.health)
    if job.params.partitions:  # a sweep's review has none
        sweep(folder := Path(job.params.partitions), current=[*files.older, *files.plan, folder / NEWEST])


if __name__ == "__main__":
    run(main)
