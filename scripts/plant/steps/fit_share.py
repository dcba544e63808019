"""Fit the models of one share of the record's weeks and blocks, so that the rule `disturbances` need only read them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from scripts.plant.detect import residual, seasonal
from scripts.plant.detect.fitting import Fitter, Memory
from scripts.plant.detect.options import Search
from scripts.plant.detect.search import Models, models_by_regime, steady_part
from scripts.plant.detect.watched import Watched
from scripts.plant.model.contract import Contract
from scripts.plant.model.segments import SegmentRow, each_segment
from scripts.plant.model.shares import Share
from scripts.workflow.job import Job, run, typed


def weeks_in(share: Share, by_regime: Mapping[int, Models]) -> Iterator[seasonal.WeeksTask]:
    for models in by_regime.values():
        if weeks := models.weeks:
            yield from seasonal.tasks_of(weeks.windows(share.of(weeks.numbers)), models.choice.by_habit)


def blocks_in(
    share: Share, by_regime: Mapping[int, Models], watched: Watched, segments: Sequence[SegmentRow], settings: Search
) -> Iterator[residual.Model]:
    searched = (part for part in segments if not by_regime[part.regime].choice.by_habit.all())
    steady = (steady_part(watched, part, by_regime[part.regime]) for part in searched)
    blocks = [(part, block) for part in steady for block in residual.blocks_of(part)]
    for part, block in share.of(blocks):
        rows = residual.with_past(block, part)
        yield from residual.models_of(
            part, rows, part.values[rows], residual.groups_of(part), settings.strictness.evidence
        )


def main(job: Job) -> None:
    plant, table = Contract.read(job.input.contract), pl.read_parquet(job.input.segments)
    settings, segments = typed(Search, job.params.settings), each_segment(table)
    watched, share = Watched.of(job.input.grid, table, plant, settings), Share.named(job.wildcards.share)
    fitter = Fitter(job.threads, Memory(Path(job.output.models), job.params.fitted_by["code"], [job.params.models]))
    if watched.tags and settings.detector != "window_score":  # which fits nothing
        by_regime = models_by_regime(watched, segments, plant, settings, fitter)
        fitter.remember(weeks_in(share, by_regime))
        fitter.remember(blocks_in(share, by_regime, watched, segments, settings))


if __name__ == "__main__":
    run(main)
