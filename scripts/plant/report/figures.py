"""The charts of report.html, each cut down to a size that a browser draws at once."""

import math
from itertools import accumulate

import numpy as np
import polars as pl

from scripts.plant.model.arrays import Floats, Ints, times
from scripts.plant.model.contract import Column
from scripts.plant.model.lateness import Spread, percent
from scripts.plant.model.outline import TagOutline
from scripts.plant.model.summaries import Allowance
from scripts.reporting.charts import BLUE, GREY, ORANGE, Chart, Spec, numbers, plain, stamps
from scripts.reporting.prose import shortened
from scripts.reporting.thinning import extremes
from scripts.units import MINUTE

POINTS = 4000
LEAST_SCORE = 0.1  # on a logarithmic axis
MAP_COLUMNS = 600
MAP_TAGS, LONGEST_LABEL = 60, 40
# Each state's colour, and how strong it is where it fills a column.
STATES = {
    "measured": ("96,176,124", 0.28),
    "filled": ("70,140,215", 0.9),
    "left empty": ("128,134,144", 1),
    "quarantined": ("216,67,74", 1),
}


def over_time(unit: str, yaxis: Spec | None = None, **layout: object) -> Spec:
    axes: Spec = {"xaxis": {"type": "date"}, "yaxis": {"title": {"text": unit}, "fixedrange": True, **(yaxis or {})}}
    return axes | {"showlegend": True} | layout


def curve(table: pl.DataFrame, time: str, value: str, name: str, colour: str, zone: str, **line: object) -> Spec:
    """A line that breaks wherever `segment` changes."""
    kept = table[extremes(table[value].cast(pl.Float64).to_numpy(), POINTS)].select(time, value, "segment")
    ends = kept.unique("segment", keep="last").with_columns(pl.lit(None, kept[value].dtype).alias(value))
    broken = pl.concat([kept, ends]).sort("segment", maintain_order=True)
    style = {"color": colour, "width": 1.3} | line
    return {"x": stamps(broken[time], zone), "y": numbers(broken[value]), "name": name, "mode": "lines", "line": style}


def score(scores: pl.DataFrame, threshold: float | None, episodes: pl.DataFrame, zone: str) -> Chart | None:
    if scores["score"].is_null().all():
        return None
    scores = scores.with_columns(pl.col("score").clip(LEAST_SCORE))
    traces = [curve(scores, "event_time", "score", "score", BLUE, zone)]
    ends = scores[[0, -1]].with_columns(segment=0, threshold=threshold)
    traces.append(curve(ends, "event_time", "threshold", "threshold", GREY, zone, dash="dot"))
    if len(episodes):
        onsets = {
            "x": stamps(episodes["start"], zone),
            "y": numbers(episodes["peak_score"]),
            "name": "a disturbance, at its peak score",
        }
        traces.append(onsets | {"mode": "markers", "marker": {"color": ORANGE, "symbol": "triangle-down", "size": 8}})
    steps = (1, 2, 5) if (scores["score"] < 10).all() else (1,)
    ticks = [step * 10.0**power for power in range(-1, 7) for step in steps]
    layout = over_time("score", {"type": "log", "tickvals": ticks}, height=190)
    traces = [trace | {"meta": {"unit": ""}} for trace in traces]
    return Chart("How unusual the plant was", traces, layout, empty="No score in this stretch of time.")


# The points of these come from the page's script.
DRAWN_BY_THE_PAGE = {
    "trend": Chart("Trends", [], over_time(""), empty="Nothing to show. Find a tag above, or choose another time."),
    "xy": Chart("One tag against another", [], {"height": 380, "showlegend": True}, empty="No cell here has both."),
    "histogram": Chart(
        "Histogram", [], {"height": 380, "showlegend": True, "bargap": 0.05}, empty="No cell here has a value."
    ),
    "two": Chart("The stretch against another", [], {"showlegend": True}, empty="Neither has a value."),
}


class CoverageMap:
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

    def add(self, tag: Column, outline: TagOutline, quarantined: Ints) -> None:
        states = (outline.is_filled, outline.is_empty, quarantined)
        counts = [np.bincount(self._column[rows], minlength=len(self._cells)) for rows in states]
        self.shares[tag.name] = [100 * count / self._cells for count in (self._cells - counts[0] - counts[1], *counts)]


def coverage(found: CoverageMap, shown: list[Column], tag_count: int, zone: str) -> Chart:
    """Each layer's colour is as strong as its share of the cells under it."""
    edges = list(accumulate(stamps(times("edge", found.edges_us), zone), max))  # also where the clocks go back

    def layer(state: int, name: str, colour: str, full: float) -> Spec:
        shares = [found.shares[tag.name][state].tolist() for tag in shown]
        return {
            "type": "heatmap",
            "name": name,
            "x": edges,
            "z": [[round(share, 1) if share > 0 else None for share in row] for row in shares],
            "colorscale": [
                [at, f"rgba({colour},{strength * full:.3f})"] for at, strength in [(0, 0.05), (0.1, 0.4), (1, 1)]
            ],
            "meta": {"unit": f"% {name}"},
            "hovertemplate": "%{x}<br>%{z}%{meta.unit}<extra></extra>",
            **{"zmin": 0, "zmax": 100, "showscale": False, "hoverongaps": False, "showlegend": False},
        }

    legend: list[Spec] = [
        {
            "x": [None],
            "y": [None],
            "name": name,
            "mode": "markers",
            "marker": {"color": f"rgba({colour},{full})", "symbol": "square", "size": 12},
        }
        for name, (colour, full) in STATES.items()
    ]
    labels = list(map(plain, shortened([tag.label for tag in shown], LONGEST_LABEL)))
    at_the_left = {"xref": "paper", "x": 0, "xanchor": "left", "showarrow": False, "font": {"size": 10}}
    over_the_rows = [at_the_left | {"y": row, "text": label} for row, label in enumerate(labels)]
    axis = {"tickvals": list(range(len(shown))), "ticktext": labels, "tickfont": {"size": 10}, "showgrid": False}
    layout = over_time(
        "",
        {**axis, "range": [len(shown) - 0.5, -0.5]},
        height=50 + 14 * max(len(shown), 3),
        narrow={"yaxis": {"showticklabels": False}, "margin": {"l": 20}, "annotations": over_the_rows},
    )
    note = "An analyser is filled between its analyses." if any(tag.analyser for tag in shown) else ""
    if tag_count > len(shown):
        note += f" These are {len(shown)} of the {tag_count:,} tags, and no other has less data. tags.csv has all."
    layers = [layer(state, name, *style) for state, (name, style) in enumerate(STATES.items())]
    return Chart("Which cells were measured", layers + legend, layout, note, "No data in this stretch of time.")


def arrival(messages: pl.DataFrame, zone: str) -> Chart:
    delay = (pl.col("received_plant") - pl.col("event_time")).dt.total_microseconds() / MINUTE
    traces: list[Spec] = []
    for name, replayed, colour in [("live", False, BLUE), ("replayed", True, ORANGE)]:
        part = messages.filter(pl.col("is_historical").fill_null(False) == replayed).with_columns(delay=delay)
        part = part[extremes(part["delay"].to_numpy(), POINTS // 2)]
        points = {"x": stamps(part["event_time"], zone), "y": numbers(part["delay"].round(3))}
        traces.append({**points, "name": name, "mode": "markers", "marker": {"color": colour, "size": 4}})
    note = "A replayed message is one that its publisher held back during an outage."
    if len(messages) > POINTS // 2:
        note += " Only the quickest and the slowest of each stretch are drawn."
    return Chart("How late each message came", traces, over_time("minutes", height=240), note)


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
    layout = over_time("% of readings in time", xaxis={"title": {"text": "allowance, minutes"}}, height=240)
    return Chart("What a longer wait would gain", traces, layout)


def clocks(table: pl.DataFrame, tag: Column, minutes: float, zone: str) -> list[Chart]:
    gap = pl.col("window_start").diff().dt.total_microseconds() > 1.5 * minutes * MINUTE
    table = table.with_columns(segment=gap.fill_null(False).cum_sum())

    def both(measure: str) -> list[Spec]:
        return [
            curve(table, "window_start", f"{clock}_{measure}", name, colour, zone, shape="hv")
            for clock, name, colour in [("processing", "by arrival", ORANGE), ("event", "by time of measurement", BLUE)]
        ]

    note = "Tagmill goes by the time of measurement. The other line is what going by arrival would give."
    return [
        Chart("Readings in each window", both("readings"), over_time("readings", height=240), note),
        Chart(f"Mean of {tag.label} in each window", both("mean"), over_time(plain(tag.unit), height=240), note),
    ]
