"""Gather what report.html shows. Its charts are in figures.py, and its wording in templates/report.html.j2."""

import base64
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from scripts.formats.files import read_csv, read_json
from scripts.plant.detect.episodes import read_episodes, strongest
from scripts.plant.model.arrays import Ints, microseconds
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.lateness import Spread
from scripts.plant.report import figures
from scripts.plant.tables.spine import quarantined_rows
from scripts.reporting.charts import extremes, write_page
from scripts.workflow.job import Job, run

LISTED_EPISODES = 200
LISTED_SEGMENTS = 200
# Cells for all trends together, at 12 bytes each, and as many again for episodes at full detail.
TREND_CELLS = 600_000
LEAST_CELLS = 100


def packed(values: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(values.astype(dtype).tobytes()).decode()


def moved_first(plant: Contract, movers: pl.DataFrame) -> list[Column]:
    weight = dict(movers.group_by("tag").agg((1 / pl.col("rank")).sum().round(6)).iter_rows())
    return sorted(plant.tags, key=lambda tag: -weight.get(tag.name, 0))


def detailed_rows(episodes: list[dict[str, Any]], segments: pl.DataFrame) -> dict[str, list[Ints]]:
    """For each tag, the rows in and around the episodes that it leads."""
    rows: dict[str, list[Ints]] = {}
    for episode in episodes:
        part = segments.row(episode["segment"], named=True)
        start, end = (
            (episode[edge] - part["start"]).total_seconds() * 1e6 // part["interval_us"] for edge in ("start", "end")
        )
        around = np.arange(max(2 * start - end, 0), min(2 * end - start, part["rows"]), dtype=np.int64) + part["offset"]
        for mover in episode["movers"]:
            if len(around) * len(episodes) * len(episode["movers"]) <= 2 * TREND_CELLS:
                rows.setdefault(mover["tag"], []).append(around)
    return rows


def trend(grid: pl.DataFrame, tag: Column, most: int, detailed: list[Ints]) -> dict[str, Any]:
    values = grid.get_column(tag.column).to_numpy()
    rows = np.unique(np.concatenate([extremes(values, most), *detailed]))
    # Stored as differences from one of its values, so that a large counter keeps its small steps in 32 bits.
    centre = float(next(iter(values[~np.isnan(values)]), 0))
    return {
        "label": tag.label,
        "unit": tag.unit,
        "centre": centre,
        "rows": packed(rows, "<u4"),
        "values": packed(values[rows] - centre, "<f4"),
        "filled": packed(grid.get_column(f"{tag.column}_filled").to_numpy()[rows], "u1"),
    }


def views(segments: pl.DataFrame) -> list[dict[str, Any]]:
    """The ranges to choose from. The page opens on the longest segment if the whole would be mostly silence."""
    whole = {"name": "everything", "start": segments["start"][0], "end": segments["end"].sort()[-1]}
    if len(segments) == 1:
        return [whole]
    longest = segments.sort("rows", "segment", descending=[True, False]).head(LISTED_SEGMENTS)
    sparse = segments.select((pl.col("end") - pl.col("start")).sum()).item() < 0.3 * (whole["end"] - whole["start"])
    return [whole | {"first": not sparse}] + [
        part | {"name": f"segment {part['segment']}", "first": sparse and part["segment"] == longest["segment"][0]}
        for part in longest.sort("segment").iter_rows(named=True)
    ]


def facts(inputs: Any, settings: dict[str, Any]) -> dict[str, Any]:
    plant, grid, segments = (
        Contract.read(inputs.contract),
        pl.read_parquet(inputs.grid),
        pl.read_parquet(inputs.segments),
    )
    episodes, movers = read_episodes(inputs.episodes, inputs.movers)
    listed, tags = strongest(episodes, movers, LISTED_EPISODES), moved_first(plant, movers)
    most, detailed = max(TREND_CELLS // len(tags), LEAST_CELLS), detailed_rows(listed, segments)
    quarantined, arrivals = quarantined_rows(inputs.quarantine, segments), pl.read_parquet(inputs.arrivals)
    messages = (
        arrivals.drop_nulls("received_plant")
        .group_by("line", "received_plant", "is_historical")
        .agg(pl.col("event_time").max())
    )
    clocks, ranges = read_csv(inputs.clocks, text=("tag",)), views(segments)
    arrival = []
    if len(clocks):  # an export has no arrival clock
        recommended, averaged = (
            read_json(inputs.lateness)["recommended"],
            next(tag for tag in tags if tag.name == clocks["tag"][0]),
        )
        arrival = [
            figures.arrival(messages.sort("event_time", "received_plant", "line", "is_historical")),
            figures.completeness(Spread.of_lateness(arrivals), read_csv(inputs.watermark), recommended),
            *figures.clocks(clocks, averaged, plant.resolve(settings)["window_minutes"]),
        ]
    in_ms = {edge: pl.col(edge).dt.epoch("ms") for edge in ("start", "end")}
    return {
        **{name: read_json(inputs[name]) for name in ("counts", "detection")},
        "plant": plant,
        "example": settings["example"],
        "start": ranges[0]["start"],
        "end": ranges[0]["end"],
        "fine": segments["interval_us"][0] < 60e6,
        "views": ranges,
        "episodes": listed,
        "order": {tag.name: index for index, tag in enumerate(tags)},
        "segments": segments.select("offset", "rows", **in_ms, interval=pl.col("interval_us") / 1000).to_dicts(),
        "spans": np.c_[microseconds(episodes["start"]) // 1000, microseconds(episodes["end"]) // 1000].tolist(),
        "score": figures.score(pl.read_parquet(inputs.scores), episodes),
        "trend": figures.trend(thinned=len(grid) > most),
        "trends": [trend(grid, tag, most, detailed.get(tag.name, [])) for tag in tags],
        "charts": [
            figures.coverage(grid, segments, quarantined, tags if len(tags) > figures.MAP_TAGS else plant.tags),
            *arrival,
        ],
    }


def main(job: Job) -> None:
    write_page(job.input.template, facts(job.input, job.params.settings), job.output.page)


if __name__ == "__main__":
    run(main)
