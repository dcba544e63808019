"""The charts of report.html, each cut down to a size that a browser draws at once."""

import math

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, times
from scripts.plant.model.contract import Column
from scripts.plant.model.lateness import Spread, percent
from scripts.plant.model.summaries import Allowance
from scripts.reporting.charts import BLUE, GREY, ORANGE, RED, Chart, Spec, extremes, numbers, plain, stamps
from scripts.units import MINUTE

POINTS = 4000
LEAST_SCORE = 0.1  # on a logarithmic axis
MAP_COLUMNS = 600
MAP_TAGS = 120
STATES = {"measured": "214,228,214", "filled": "96,150,200", "left empty": "70,78,88", "quarantined": "192,38,45"}


def over_time(unit: str, yaxis: Spec | None = None, **layout: object) -> Spec:
    """One left margin for all, so that the charts line up."""
    margin = {"l": 250, "r": 20, "t": 28, "b": 40}
    common: Spec = {
        "xaxis": {"type": "date"},
        "yaxis": {"title": {"text": unit}, "fixedrange": True, **(yaxis or {})},
        "margin": margin,
    }
    return common | layout


def curve(table: pl.DataFrame, time: str, value: str, name: str, colour: str, **line: object) -> Spec:
    """A line that breaks wherever `segment` changes."""
    kept = table[extremes(table[value].cast(pl.Float64).to_numpy(), POINTS)].select(time, value, "segment")
    ends = kept.unique("segment", keep="last").with_columns(pl.lit(None, kept[value].dtype).alias(value))
    broken = pl.concat([kept, ends]).sort("segment", maintain_order=True)
    style = {"color": colour, "width": 1.3} | line
    return {"x": stamps(broken[time]), "y": numbers(broken[value]), "name": name, "mode": "lines", "line": style}


def score(scores: pl.DataFrame, episodes: pl.DataFrame) -> Chart | None:
    if scores["score"].is_null().all():
        return None
    scores = scores.with_columns(pl.col("score").clip(LEAST_SCORE))
    traces = [curve(scores, "event_time", "score", "score", BLUE)]
    levels = scores.filter(pl.col("threshold").is_not_null()).group_by("segment", maintain_order=True)
    if len(ends := pl.concat([levels.head(1), levels.tail(1)])):
        traces.append(curve(ends, "event_time", "threshold", "threshold", GREY, dash="dot"))
    if len(episodes):
        onsets = {
            "x": stamps(episodes["start"]),
            "y": numbers(episodes["peak_score"]),
            "name": "onset, at its peak score",
        }
        traces.append(onsets | {"mode": "markers", "marker": {"color": ORANGE, "symbol": "triangle-down", "size": 8}})
    steps = (1, 2, 5) if (scores["score"] < 10).all() else (1,)
    ticks = [step * 10.0**power for power in range(-1, 7) for step in steps]
    layout = over_time("score", {"type": "log", "tickvals": ticks}, height=240)
    return Chart("Disturbance score", traces, layout, "Episodes are shaded, while 80 or fewer are in view.")


def trend(thinned: bool, merged: bool) -> Chart:
    """Its points come from the page's script."""
    traces: list[Spec] = [
        {
            "x": [],
            "y": [],
            "name": "measured",
            "mode": "lines",
            "line": {"color": BLUE, "width": 1.2},
            "marker": {"size": 4},
        },
        {
            "x": [],
            "y": [],
            "name": "filled",
            "mode": "markers",
            "marker": {"color": RED, "symbol": "circle-open", "size": 5},
        },
    ]
    note = "The tags that moved come first."
    if merged:
        note += " A cell of a quick tag is the mean of its readings, whose extremes are in the table below."
    if thinned:
        note += (
            " This record is long, so a trend keeps the lowest and highest cell of each stretch, and every cell only"
            " for the leading tags of the listed episodes. grid.parquet has them all."
        )
    return Chart("Trend", traces, over_time("", height=320, showlegend=True), note)


class Coverage:
    """Tags by time, in columns of equal length: the share of each tag's cells that is in each state."""

    def __init__(self, time_us: Ints, segments: pl.DataFrame) -> None:
        width = int(segments["interval_us"].sort()[-1]) * math.ceil(len(time_us) / MAP_COLUMNS)
        origin = time_us.min() - segments["interval_us"][0] // 2
        bins = (time_us - origin) // width
        # Between segments there is one blank column, however long the silence.
        used = np.unique(bins[np.r_[True, np.diff(bins) != 0]])
        edges = np.union1d(used, used + 1)
        self.edges_us, self._column = origin + edges * width, np.searchsorted(edges, bins).astype(np.int32)
        cells = np.bincount(self._column, minlength=len(edges) - 1)
        self._cells = np.where(cells > 0, cells, np.nan)
        self.shares: dict[str, list[Floats]] = {}  # by tag, in the order of STATES

    def add(self, tag: Column, grid: pl.DataFrame, quarantined: Ints) -> None:
        filled, empty = grid.get_column(tag.filled_column).to_numpy(), np.isnan(grid.get_column(tag.column).to_numpy())
        counts = [np.bincount(self._column[rows], minlength=len(self._cells)) for rows in (filled, empty, quarantined)]
        self.shares[tag.name] = [100 * count / self._cells for count in (self._cells - counts[0] - counts[1], *counts)]


def coverage(found: Coverage, tags: list[Column]) -> Chart:
    """Each layer's colour is as strong as its share of the cells under it."""
    shown = tags[:MAP_TAGS]

    def layer(state: int, name: str, colour: str) -> Spec:
        shares = [found.shares[tag.name][state].tolist() for tag in shown]
        return {
            "type": "heatmap",
            "name": name,
            "x": stamps(times("edge", found.edges_us)),
            "z": [[round(share, 1) if share > 0 else None for share in row] for row in shares],
            "colorscale": [[0, f"rgba({colour},0.05)"], [0.1, f"rgba({colour},0.4)"], [1, f"rgba({colour},1)"]],
            "hovertemplate": "%{x}<br>%{z}% " + name + "<extra></extra>",
            **{"zmin": 0, "zmax": 100, "showscale": False, "hoverongaps": False},
        }

    legend: list[Spec] = [
        {
            "x": [None],
            "y": [None],
            "name": name,
            "mode": "markers",
            "marker": {"color": f"rgb({colour})", "symbol": "square", "size": 12},
        }
        for name, colour in STATES.items()
    ]
    labels = [plain(tag.label if len(tag.label) < 40 else tag.label[:38] + "…") for tag in shown]
    axis = {"tickvals": list(range(len(shown))), "ticktext": labels, "tickfont": {"size": 10}, "showgrid": False}
    layout = over_time(
        "",
        {**axis, "range": [len(shown) - 0.5, -0.5]},
        height=90 + 14 * max(len(shown), 5),
        legend={"orientation": "h", "y": 1, "yanchor": "bottom", "itemclick": False},
    )
    note = "An analyser is filled between its analyses." if any(tag.analyser for tag in shown) else ""
    if len(tags) > MAP_TAGS:
        note += f" These are the first {MAP_TAGS} of {len(tags):,} tags; tags.csv has all."
    return Chart(
        "Measured, filled and quarantined",
        [layer(state, name, colour) for state, (name, colour) in enumerate(STATES.items())] + legend,
        layout,
        note,
    )


def arrival(messages: pl.DataFrame) -> Chart:
    delay = (pl.col("received_plant") - pl.col("event_time")).dt.total_microseconds() / MINUTE
    traces: list[Spec] = []
    for name, replayed, colour in [("live", False, BLUE), ("replayed", True, ORANGE)]:
        part = messages.filter(pl.col("is_historical").fill_null(False) == replayed).with_columns(delay=delay)
        part = part[extremes(part["delay"].to_numpy(), POINTS // 2)]
        points = {"x": stamps(part["event_time"]), "y": numbers(part["delay"].round(3))}
        traces.append({**points, "name": name, "mode": "markers", "marker": {"color": colour, "size": 4}})
    note = "How long after its event time each message arrived, with the collector's clock put on the plant's."
    if len(messages) > POINTS // 2:
        note += " Only the quickest and the slowest of each stretch are drawn."
    return Chart("Arrival against event time", traces, over_time("minutes after event time", showlegend=True), note)


def completeness(lateness: Spread, sweep: pl.DataFrame, recommended: Allowance) -> Chart:
    steps = lateness.values[extremes(lateness.values, POINTS)].tolist()
    tried, pick = numbers(sweep["allowance_plant_min"]), recommended.allowance_plant_min
    allowances = [*steps, max(steps[-1], sweep["allowance_plant_min"][-1])]
    traces: list[Spec] = [
        {
            "x": allowances,
            "y": [percent(lateness.at_most(limit), lateness.total) for limit in allowances],
            "name": "any allowance",
            "mode": "lines",
            "line": {"color": BLUE, "shape": "hv"},
        },
        {
            "x": tried,
            "y": numbers(sweep["completeness_pct"]),
            "name": "in watermark.csv",
            "mode": "markers",
            "marker": {"color": BLUE},
        },
        {
            "x": [pick],
            "y": [recommended.completeness_pct],
            "name": f"recommended: {pick} min",
            "mode": "markers",
            "marker": {"color": ORANGE, "size": 12},
        },
    ]
    layout = over_time("% of readings admitted", xaxis={"title": {"text": "allowance, plant minutes"}})
    return Chart("Completeness against allowance", traces, layout)


def clocks(table: pl.DataFrame, tag: Column, minutes: float) -> list[Chart]:
    gap = pl.col("window_start").diff().dt.total_microseconds() > 1.5 * minutes * MINUTE
    table = table.with_columns(segment=gap.fill_null(False).cum_sum())

    def both(measure: str) -> list[Spec]:
        return [
            curve(table, "window_start", f"{clock}_{measure}", f"on {clock} time", colour, shape="hv")
            for clock, colour in [("processing", ORANGE), ("event", BLUE)]
        ]

    return [
        Chart("The two clocks: readings in each window", both("readings"), over_time("readings", height=240)),
        Chart(f"The two clocks: mean of {tag.label}", both("mean"), over_time(plain(tag.unit), height=240)),
    ]
