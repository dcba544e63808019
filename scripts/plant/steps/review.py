"""The review: each tag's figures from the readings, and beside that each sensor's health from the grid."""

from concurrent.futures import ThreadPoolExecutor

import polars as pl

from scripts.formats.files import write_parquet
from scripts.formats.parquet import Parts
from scripts.formats.records import write_json
from scripts.plant.model.by_tag import ByTag
from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_file import GridFile
from scripts.plant.model.segments import each_segment
from scripts.plant.model.timeline import Timeline
from scripts.plant.review.summary import ReviewSettings, summed
from scripts.plant.review.tables import HEALTH, STATES, SUMMARY, TAGS
from scripts.plant.review.tags import checked, health, sensors_of, tags
from scripts.workflow.job import Job, run, typed

OF_THE_READINGS = ["availability_pct", "bad_readings", "readings_low", "readings_high"]


def main(job: Job) -> None:
    files, settings = job.input, typed(ReviewSettings, job.params.settings)
    plant, segments = Contract.read(files.contract), pl.read_parquet(files.segments)
    timeline = Timeline.of(each_segment(segments), plant, settings.period)
    with ThreadPoolExecutor(1) as pool:
        grid = GridFile(files.grid, plant.tags)
        checking = pool.submit(checked, grid, segments, plant, timeline, settings.running_when)
        figures = summed(ByTag(files.tidy, files.arrivals, plant), Parts(files.quarantine), timeline, plant, settings)
        all_stats = checking.result()

    made, sensors = job.output, sensors_of(all_stats, figures.overall, plant, timeline)
    SUMMARY.write(figures.summary, made.summary_parquet, made.summary)
    STATES.write(figures.states, made.states_parquet, made.states)
    write_parquet(figures.overall, made.overall)
    write_json(figures.review, made.review)
    table = tags(all_stats, segments, pl.scan_parquet(files.tidy), pl.scan_parquet(files.quarantine))
    TAGS.write(table.hstack(figures.overall.select(OF_THE_READINGS)), made.tags_parquet, made.tags)
    HEALTH.write(health(sensors, figures.review, pl.scan_parquet(files.arrivals)), made.health_parquet, made.health)


if __name__ == "__main__":
    run(main)
