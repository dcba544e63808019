"""Gather the facts that REPORT.md states. Its wording is in templates/report.md.j2."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from scripts.formats.files import read_csv, read_json
from scripts.plant.detect.episodes import read_episodes, strongest
from scripts.plant.model.contract import Contract
from scripts.plant.model.limits import plausible_ranges
from scripts.reporting.prose import render
from scripts.workflow.job import Job, run

SHOWN_EPISODES = 4
SHOWN_ALLOWANCES = 8


def planner(explained: str) -> dict[str, Any]:
    """What Polars added to the query: its projections, and the width of the one just ahead of the explode."""
    written, as_run = explained.split("AS RUN")
    ahead = re.search(r"EXPLODE.*\n\s*simple π (\d+)/", as_run)
    return {
        "projections": as_run.count("simple π") - written.count("simple π"),
        "exploded_columns": int(ahead[1]) if ahead else None,
        "changed": written.removeprefix("AS WRITTEN").split() != as_run.split(),
    }


def facts(inputs: Any, settings: dict[str, Any]) -> dict[str, Any]:
    plant = Contract.read(inputs.contract)
    settings = plant.resolve(settings)
    ranges = plausible_ranges(plant.tags, settings["unit_ranges"], settings["tag_ranges"])
    segments, gaps = pl.read_parquet(inputs.segments), read_csv(inputs.gaps, text=("tag",))
    windows, watermark = pl.read_csv(inputs.windows, columns=["n_samples", "complete"]), read_csv(inputs.watermark)
    changed = {name for one in plant.regimes for other in plant.regimes for name in one.changed_units(other)}
    return {
        **{name: read_json(inputs[name]) for name in ("counts", "lateness", "clocks", "grid", "detection")},
        "settings": settings,
        "plant": plant,
        "tags": {tag.name: tag for tag in plant.tags},
        "intervals": sorted({regime.interval_seconds for regime in plant.regimes}),
        "accelerations": sorted({regime.acceleration for regime in plant.regimes}),
        "plant_clocks": len({regime.clock for regime in plant.regimes}),
        "changed_units": [tag for tag in plant.tags if tag.name in changed],
        "unranged": [tag for tag in plant.tags if tag.name not in ranges],
        "start": segments["start"].min(),
        "end": segments["end"].max(),
        "minutes": sum(segments["rows"] * segments["interval_us"]) / 60e6,
        "gaps": {
            why: part["tag"].unique(maintain_order=True).to_list()
            for (why,), part in gaps.group_by("why", maintain_order=True)
        },
        "windows": len(windows),
        "incomplete_windows": len(windows) - windows["complete"].sum(),
        "last_window": windows.select("n_samples", "complete").row(-1, named=True),
        "watermark": watermark.gather_every(-(-len(watermark) // SHOWN_ALLOWANCES) or 1).to_dicts(),
        "episodes": strongest(*read_episodes(inputs.episodes, inputs.movers), SHOWN_EPISODES),
        "planner": planner(Path(inputs.plan).read_text(encoding="utf-8")),
    }


def reflow(text: str) -> str:
    """Join the template's one-clause lines into paragraphs, and leave headings, lists and tables as they are."""
    text = re.sub(r"\n{3,}", "\n\n", text.strip())
    return re.sub(r"(?<=[^\n])\n(?![\n|]|- )", " ", text) + "\n"


def main(job: Job) -> None:
    text = render(job.input.template, facts(job.input, job.params.settings))
    Path(job.output.report).write_text(reflow(text), encoding="utf-8")


if __name__ == "__main__":
    run(main)
