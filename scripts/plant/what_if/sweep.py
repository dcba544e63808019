"""Compare a sweep's combinations, in a table and a plot."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import polars as pl

from scripts.formats.files import read_csv, write_csv
from scripts.formats.records import read_json
from scripts.plant.model.contract import RESERVED
from scripts.plant.model.summaries import Findings, GridSummary, Watermark
from scripts.reporting.charts import BLUE, ORANGE, Chart, Spec, plain, stamps, write_page
from scripts.units import SECONDS_PER_MINUTE
from scripts.workflow.job import Job, run
from scripts.workflow.journal import remark

BARS = {
    "episodes": "Disturbances found",
    "mean_shift_in_sd": "Largest change of a window mean, in SDs, from the first combination with such windows",
    "filled_cells": "Cells filled",
    "empty_cells": "Cells left empty",
    "windows": "Windows",
    "recommended_allowance_min": "Recommended allowance, plant minutes",
}


@dataclass(frozen=True)
class Outcome:
    """The columns of sweep.csv that follow the swept settings."""

    segments: int
    filled_cells: int
    empty_cells: int
    windows: int
    complete_windows: int
    mean_shift_in_sd: float
    verdict: str
    episodes: int
    disturbed_min: float
    recommended_allowance_min: int | None
    folder: str


def largest_shift(windows: pl.DataFrame, base: pl.DataFrame) -> float:
    """How far any tag's window mean lies from its value in `base`, in the SD of that tag's window means."""
    _, rows, base_rows = np.intersect1d(windows["window_start"], base["window_start"], return_indices=True)
    largest = 0.0
    for name in (name for name, kind in base.schema.items() if name not in RESERVED and kind.is_numeric()):
        own, other = (table.get_column(name).alias("mean").cast(pl.Float64) for table in (windows, base))
        spread, shift = other.std(), (own.gather(rows) - other.gather(base_rows)).abs().max()
        if isinstance(spread, float) and isinstance(shift, float) and other.n_unique() > 1 and spread > 0:
            largest = max(largest, round(shift / spread, 4))
    return largest


def compare(job: Job, episodes: Sequence[pl.DataFrame]) -> pl.DataFrame:
    combinations: Sequence[Mapping[str, object]] = job.params.combinations
    rows, first_with_these_windows = [], dict[object, pl.DataFrame]()
    for index, combination in enumerate(combinations):
        grid, windows = read_json(job.input.grid[index], GridSummary), read_csv(job.input.windows[index])
        base = first_with_these_windows.setdefault(combination.get("window_minutes"), windows)
        recommended = read_json(job.input.lateness[index], Watermark).recommended
        spans = episodes[index].select("start", "end").iter_rows()
        outcome = Outcome(
            segments=grid.segments,
            filled_cells=grid.filled,
            empty_cells=grid.left_empty,
            windows=len(windows),
            complete_windows=int(windows["complete"].sum()),
            mean_shift_in_sd=largest_shift(windows, base),
            verdict=read_json(job.input.detection[index], Findings).verdict,
            episodes=len(episodes[index]),
            disturbed_min=sum((end - start).total_seconds() for start, end in spans) / SECONDS_PER_MINUTE,
            recommended_allowance_min=recommended.allowance_plant_min if recommended else None,
            folder=Path(job.input.reports[index]).parent.as_posix(),
        )
        rows.append({**combination, **asdict(outcome)})
    return pl.DataFrame(rows, infer_schema_length=None)


def spans_of(name: str, episodes: pl.DataFrame) -> Spec:
    """A thick line for each episode, with a break after it."""
    edges = zip(stamps(episodes["start"]), stamps(episodes["end"]), strict=True)
    times = [time for start, end in edges for time in (start, end, None)]
    line = {"width": 14, "color": ORANGE}
    return {"x": times, "y": [name] * len(times), "mode": "lines", "line": line, "hoverinfo": "x"}


def charts(table: pl.DataFrame, episodes: Sequence[pl.DataFrame]) -> list[Chart]:
    names = [plain(Path(folder).name.replace(",", ", ")) for folder in table["folder"]]
    layout: Spec = {
        "height": 90 + 26 * len(names),
        "showlegend": False,
        "yaxis": {"type": "category", "categoryarray": names, "range": [len(names) - 0.5, -0.5]},
    }
    found = []
    if spans := [spans_of(name, own) for name, own in zip(names, episodes, strict=True) if len(own)]:
        found.append(Chart("When each combination finds the plant disturbed", spans, layout))
    for column, title in BARS.items():
        values = table[column].to_list()
        if len(set(values)) > 1 or column == "episodes":
            bars: Spec = {"type": "bar", "orientation": "h", "x": values, "y": names, "text": values}
            found.append(Chart(title, [bars | {"marker": {"color": BLUE}}], layout))
    return found


def main(job: Job) -> None:
    episodes = [read_csv(path) for path in job.input.episodes]
    table = compare(job, episodes)
    write_csv(table, job.output.table)
    write_page(job.input.template, {"charts": charts(table, episodes), "combinations": len(table)}, job.output.page)
    remark(f"{len(table)} combinations are compared", job.output.page)


if __name__ == "__main__":
    run(main)
