"""Compare a sweep's combinations with the first, in a table and on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from scripts.formats.files import write_csv
from scripts.formats.records import read_json
from scripts.plant.model.contract import Column, Contract
from scripts.plant.model.summaries import Findings, GridSummary, Watermark
from scripts.plant.what_if.changes import Difference, Shift, VariantFigures, VariantResults, changes, largest_shift
from scripts.reporting.charts import BLUE, ORANGE, Chart, Spec, plain, stamps, write_page
from scripts.reporting.prose import number
from scripts.units import SECONDS_PER_MINUTE
from scripts.workflow.job import Job, run
from scripts.workflow.journal import remark

BARS = {
    "mean_shift_in_sd": "Largest change of a window mean, in standard deviations",
    "filled_cells": "Cells filled",
    "empty_cells": "Cells left empty",
    "recommended_allowance_min": "Recommended allowance, minutes",
}


@dataclass(frozen=True)
class SweepRow:
    name: str
    outcome: VariantFigures
    changes: list[Difference]


def each_built(job: Job) -> list[VariantResults]:
    built, first_with_these_windows = [], dict[object, tuple[int, pl.DataFrame]]()
    for index, combination in enumerate(job.params.combinations):
        grid, windows = read_json(job.input.grid[index], GridSummary), pl.read_parquet(job.input.windows[index])
        shift_from, base = first_with_these_windows.setdefault(combination.get("window_minutes"), (index, windows))
        recommended = read_json(job.input.lateness[index], Watermark).recommended if job.input.lateness else None
        episodes, shift = pl.read_parquet(job.input.episodes[index]), largest_shift(windows, base)
        spans, folder = episodes.select("start", "end").iter_rows(), Path(job.input.reports[index]).parent
        outcome = VariantFigures(
            segments=grid.segments,
            filled_cells=grid.filled,
            empty_cells=grid.left_empty,
            windows=len(windows),
            complete_windows=int(windows["complete"].sum()),
            mean_shift_in_sd=shift.in_sd,
            verdict=read_json(job.input.detection[index], Findings).verdict,
            episodes=len(episodes),
            disturbed_min=sum((end - start).total_seconds() for start, end in spans) / SECONDS_PER_MINUTE,
            recommended_allowance_min=recommended.allowance_plant_min if recommended else None,
            folder=folder.as_posix(),
        )
        built.append(VariantResults(folder.name.replace(",", ", "), outcome, episodes, shift, shift_from))
    return built


def spans_of(name: str, episodes: pl.DataFrame, zone: str) -> Spec:
    """A thick line for each episode, with a break after it. Its ends are marked, lest a short one vanish."""
    edges = zip(stamps(episodes["start"], zone), stamps(episodes["end"], zone), strict=True)
    times = [time for start, end in edges for time in (start, end, None)]
    line, marker = {"width": 14, "color": ORANGE}, {"symbol": "line-ns-open", "size": 10, "color": ORANGE}
    return {
        "x": times,
        "y": [name] * len(times),
        "mode": "lines+markers",
        "line": line,
        "marker": marker,
        "hoverinfo": "x",
    }


def shift_text(shift: Shift, tags: Mapping[str, Column]) -> str:
    if not (tag := tags.get(shift.column)):
        return "0"
    return plain(f"{number(abs(shift.means[1] - shift.means[0]))} {tag.unit}".strip() + f" in {tag.label}")


def charts(built: Sequence[VariantResults], tags: Mapping[str, Column], zone: str) -> list[Chart]:
    names = [plain(f"{number}. {each.name}") for number, each in enumerate(built, 1)]
    layout: Spec = {
        "height": 60 + 26 * len(names),
        "showlegend": False,
        "yaxis": {"type": "category", "categoryarray": names, "range": [len(names) - 0.5, -0.5], "fixedrange": True},
        "narrow": {"yaxis": {"tickvals": names, "ticktext": [name.partition(".")[0] for name in names]}},
    }
    spans = [spans_of(name, each.episodes, zone) for name, each in zip(names, built, strict=True) if len(each.episodes)]
    found = [
        Chart(
            "When each finds the plant disturbed",
            spans,
            layout | {"xaxis": {"type": "date"}},
            empty="None finds a disturbance.",
        )
    ]
    for column, title in BARS.items():
        values = [getattr(each.outcome, column) for each in built]
        if len(set(values)) > 1:
            bars: Spec = {"type": "bar", "orientation": "h", "x": values, "y": names, "hoverinfo": "text"}
            texts = (
                [shift_text(each.shift, tags) for each in built]
                if column == "mean_shift_in_sd"
                else list(map(number, values))
            )
            found.append(
                Chart(
                    title, [bars | {"text": texts, "marker": {"color": BLUE}}], layout | {"xaxis": {"fixedrange": True}}
                )
            )
    return found


def main(job: Job) -> None:
    built, zone = each_built(job), job.params.settings["timezone"]
    table = [
        {**settings, **asdict(each.outcome)} for settings, each in zip(job.params.combinations, built, strict=True)
    ]
    write_csv(pl.DataFrame(table, infer_schema_length=None), job.output.table)
    tags = {tag.column: tag for tag in Contract.read(job.input.contract).tags}
    rows = [SweepRow(each.name, each.outcome, changes(each, built[0], tags, zone)) for each in built]
    most = max(rows, key=lambda row: [change[:2] for change in row.changes])
    facts = {"rows": rows, "most": most, "zone": zone, "charts": charts(built, tags, zone)}
    write_page(job.input.template, facts, job.output.page)
    remark(f"{len(table)} combinations are compared", job.output.page)


if __name__ == "__main__":
    run(main)
