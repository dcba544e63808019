"""The facts of the report on a stream in the birth format. Its wording is in templates/stream.md.j2."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from scripts.formats.records import read_json
from scripts.plant.detect.episodes import strongest
from scripts.plant.model.contract import Contract
from scripts.plant.model.limits import Ranges, plausible_ranges
from scripts.plant.model.read_as import ExportRow, read_exports
from scripts.plant.model.summaries import (
    OUTAGE,
    Clocks,
    Counts,
    Findings,
    GridSummary,
    Review,
    Watermark,
    read_attention,
)
from scripts.reporting.rendering import render
from scripts.units import MINUTE, SECONDS_PER_MINUTE
from scripts.workflow.auto import Auto
from scripts.workflow.job import Job, typed

SHOWN_EPISODES = 4
SHOWN_ALLOWANCES = 8
SHOWN_EXPORTS = 6


@dataclass(frozen=True)
class Reported:
    """The settings that the report speaks of."""

    unit_ranges: Ranges
    tag_ranges: Ranges
    fill_continuous: str
    fill_analyser: str
    window_minutes: float | Auto
    quiet_period: tuple[datetime, datetime] | None
    timezone: str
    ai_disclosure: str
    example: bool
    page: bool  # there are a report.html and a review, which a sweep does not make


@dataclass(frozen=True)
class Planner:
    """What Polars did to the decode query."""

    changed: bool
    projections: int  # that it added
    exploded_columns: int | None  # the width of the one just ahead of the explode


def planner(explained: str) -> Planner:
    written, as_run = explained.split("AS RUN")
    ahead = re.search(r"EXPLODE.*\n\s*simple π (\d+)/", as_run)
    return Planner(
        changed=written.removeprefix("AS WRITTEN").split() != as_run.split(),
        projections=as_run.count("simple π") - written.count("simple π"),
        exploded_columns=int(ahead[1]) if ahead else None,
    )


def read_alike(exports: Sequence[ExportRow]) -> list[list[ExportRow]]:
    """A few files get a line each. Of more, those that were read alike share one."""
    groups: dict[str, list[ExportRow]] = {}
    for export in exports:
        groups.setdefault(export.read_with if len(exports) > SHOWN_EXPORTS else export.file, []).append(export)
    return list(groups.values())[:SHOWN_EXPORTS]


def reflow(text: str) -> str:
    """Join the template's one-clause lines into paragraphs, and leave headings, lists and tables as they are."""
    text = re.sub(r"\n{3,}", "\n\n", text.strip())
    return re.sub(r"(?<=[^\n])\n(?![\n|]|- )", " ", text) + "\n"


def of_arrival(job: Job) -> dict[str, object]:
    files = job.input
    watermark = pl.read_parquet(files.watermark)
    return {
        "lateness": read_json(files.lateness, Watermark),
        "clocks": read_json(files.clocks, Clocks),
        "watermark": watermark.gather_every(math.ceil(len(watermark) / SHOWN_ALLOWANCES) or 1).to_dicts(),
        "planner": planner(Path(files.plan).read_text(encoding="utf-8")),
    }


def stream_report(job: Job) -> str:
    files, plant, settings = job.input, Contract.read(job.input.contract), typed(Reported, job.params.settings)
    as_validated = [tag if tag.is_unit_stated else tag.model_copy(update={"unit": ""}) for tag in plant.tags]
    ranges = plausible_ranges(as_validated, settings.unit_ranges, settings.tag_ranges)
    segments, gaps = pl.read_parquet(files.segments), pl.read_parquet(files.gaps)
    windows = pl.read_parquet(files.windows, columns=["n_samples", "complete"])
    changed = {name for one in plant.regimes for other in plant.regimes for name in one.changed_units(other)}
    exports = read_exports(files.exports)
    facts = {
        "counts": read_json(files.counts, Counts),
        "exports": exports,
        "read_alike": read_alike(exports),
        "grid": read_json(files.grid, GridSummary),
        "detection": read_json(files.detection, Findings),
        "review": read_json(files.review, Review) if settings.page else None,
        "attention": read_attention(files.health) if settings.page else [],
        "quicker": [tag for tag in plant.tags if tag.is_quicker_than(segments["interval_us"][0])],
        "settings": replace(settings, window_minutes=plant.suited.window(settings.window_minutes)),
        "plant": plant,
        "zone": ZoneInfo(settings.timezone),
        "tags": {tag.name: tag for tag in plant.tags},
        "intervals": sorted({regime.interval_seconds for regime in plant.regimes}),
        "seconds_per_minute": SECONDS_PER_MINUTE,
        "accelerations": sorted({regime.acceleration for regime in plant.regimes}),
        "plant_clocks": len({regime.clock for regime in plant.regimes}),
        "changed_units": [tag for tag in plant.tags if tag.name in changed],
        "unranged": [tag for tag in plant.tags if tag.name not in ranges and not (tag.is_discrete or tag.formula)],
        "start": segments["start"].min(),
        "end": segments["end"].max(),
        "minutes": sum(segments["rows"] * segments["interval_us"]) / MINUTE,
        "gaps": dict(
            gaps.filter(pl.col("why") != OUTAGE)
            .group_by("why", maintain_order=True)
            .agg(pl.col("tag").unique(maintain_order=True))
            .iter_rows()
        ),
        "windows": len(windows),
        "incomplete_windows": len(windows) - windows["complete"].sum(),
        "last_window": windows.select("n_samples", "complete").row(-1, named=True),
        "episodes": strongest(pl.read_parquet(files.episodes), pl.read_parquet(files.movers), SHOWN_EPISODES),
    }
    return reflow(render(files.template, facts | of_arrival(job)))
