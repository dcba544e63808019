"""Compare a sweep's combinations, in a table and a plot."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scripts.formats.files import read_csv, read_json, write_csv
from scripts.plant.model.contract import RESERVED
from scripts.reporting.charts import BLUE, ORANGE, chart, plain, stamps, write_page
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import say

BARS = {
    "episodes": "Disturbances found",
    "mean_shift_in_sd": "Largest change of a window mean, in SDs, from the first combination with such windows",
    "filled_cells": "Cells filled",
    "empty_cells": "Cells left empty",
    "windows": "Windows",
    "recommended_allowance_min": "Recommended allowance, plant minutes",
}


def largest_shift(windows: pl.DataFrame, base: pl.DataFrame) -> float:
    """How far any tag's window mean lies from its value in `base`, in the SD of that tag's window means."""
    _, rows, base_rows = np.intersect1d(windows["window_start"], base["window_start"], return_indices=True)
    largest = 0.0
    for name in (name for name in base.columns if name not in RESERVED):
        own, other = (table.get_column(name).alias("mean").cast(pl.Float64) for table in (windows, base))
        spread, shift = other.std(), (own.gather(rows) - other.gather(base_rows)).abs().max()
        if isinstance(spread, float) and isinstance(shift, float) and other.n_unique() > 1 and spread > 0:
            largest = max(largest, round(shift / spread, 4))
    return largest


def compare(inputs: Any, combinations: list[dict[str, Any]]) -> pl.DataFrame:
    rows, bases = [], dict[Any, pl.DataFrame]()
    for index, combination in enumerate(combinations):
        grid, detection = read_json(inputs.grid[index]), read_json(inputs.detection[index])
        windows, episodes = read_csv(inputs.windows[index]), read_csv(inputs.episodes[index])
        spans = episodes.select("start", "end").iter_rows()
        figures = {
            "segments": grid["segments"],
            "filled_cells": sum(grid["empty_before_fill"].values()) - grid["left_empty"],
            "empty_cells": grid["left_empty"],
            "windows": len(windows),
            "complete_windows": windows["complete"].sum(),
            "mean_shift_in_sd": largest_shift(windows, bases.setdefault(combination.get("window_minutes"), windows)),
            "verdict": detection["verdict"],
            "episodes": len(episodes),
            "disturbed_min": sum((end - start).total_seconds() for start, end in spans) / 60,
            "recommended_allowance_min": (read_json(inputs.lateness[index])["recommended"] or {}).get(
                "allowance_plant_min"
            ),
            "folder": str(Path(inputs.reports[index]).parent),
        }
        rows.append(combination | figures)
    return pl.DataFrame(rows, infer_schema_length=None)


def charts(table: pl.DataFrame, episodes: list[pl.DataFrame]) -> list[dict[str, Any]]:
    names = [plain(Path(folder).name.replace(",", ", ")) for folder in table["folder"]]
    layout = {
        "height": 90 + 26 * len(names),
        "showlegend": False,
        "yaxis": {"type": "category", "categoryarray": names, "range": [len(names) - 0.5, -0.5]},
    }
    spans = [
        {
            "x": [
                time
                for pair in zip(stamps(found["start"]), stamps(found["end"]), strict=True)
                for time in (*pair, None)
            ],
            "y": [name] * 3 * len(found),
            "mode": "lines",
            "line": {"width": 14, "color": ORANGE},
            "hoverinfo": "x",
        }
        for name, found in zip(names, episodes, strict=True)
        if len(found)
    ]
    bars = [
        chart(
            title,
            [{"type": "bar", "orientation": "h", "x": values, "y": names, "text": values, "marker": {"color": BLUE}}],
            layout,
        )
        for column, title in BARS.items()
        if len(set(values := table[column].to_list())) > 1 or column == "episodes"
    ]
    return [chart("When each combination finds the plant disturbed", spans, layout)] * bool(spans) + bars


def main(job: Job) -> None:
    table = compare(job.input, job.params.combinations)
    write_csv(table, job.output.table)
    episodes = [read_csv(path) for path in job.input.episodes]
    write_page(job.input.template, {"charts": charts(table, episodes), "combinations": len(table)}, job.output.page)
    say(f"{len(table)} combinations are compared in {job.output.table} and {job.output.page}")


if __name__ == "__main__":
    run(main)
