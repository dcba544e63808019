"""What the page shows of the user's own events and fleets. Its wording is in templates/page/own_events.html.j2."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from scripts.formats.packed import read_packed
from scripts.plant.events.tables import EventNotes
from scripts.reporting.charts import Chart, Spec, numbers, plain
from scripts.reporting.prose import natural

ROWS, LEAST_ROWS, MOST_ROWS = 2000, 10, 200  # of events: in all, and for each name
SHOWN_TAGS, MOST_OVERLAYS = 4, 5
SPANS = 100_000
MAP_ASSETS, MAP_CELLS = 60, 100_000
Row = dict[str, Any]


@dataclass(frozen=True)
class NamedEvents:
    notes: EventNotes
    whole: Row  # of events.csv, as are the next two
    by_asset: list[Row]  # the most hours first
    by_label: list[Row]
    listed: list[Row]  # the longest, in time order, each with its `rank` and the `tags` to draw
    rows: int
    has_overlay: bool


@dataclass(frozen=True)
class RankedFleet:
    name: str
    rows: list[Row]
    heat_map: Chart


def named_events(tables: Sequence[str], notes_files: Sequence[str], totals: Sequence[str]) -> list[NamedEvents]:
    found: list[NamedEvents] = []
    most = min(max(ROWS // max(len(tables), 1), LEAST_ROWS), MOST_ROWS)
    wholes = pl.scan_parquet(list(totals), glob=False).filter(period="whole").collect() if totals else pl.DataFrame()
    for path, notes_file in zip(tables, notes_files, strict=True):
        table, notes = pl.read_parquet(path), read_packed(notes_file, EventNotes)
        whole = wholes.filter(event=notes.name).sort("hours", descending=True, maintain_order=True)
        tags = {own.asset: own.tags[:SHOWN_TAGS] for own in notes.assets}
        longest = table.sort("hours", descending=True, maintain_order=True).head(most)
        listed = [
            {"row": row, "rank": rank, "tags": [*filter(None, [row["tag"]]), *tags[row["asset"]]]}
            for rank, row in enumerate(longest.to_dicts())
        ]
        own = NamedEvents(
            notes=notes,
            whole=whole.filter(by="all").row(0, named=True),
            by_asset=whole.filter(by="asset").to_dicts(),
            by_label=[] if notes.has_ids else whole.filter(by="label").to_dicts(),
            listed=sorted(listed, key=lambda each: each["row"]["start"].timestamp()),
            rows=len(table),
            has_overlay=bool(notes.overlay) and sum(each.has_overlay for each in found) < MOST_OVERLAYS,
        )
        found.append(own)
    return found


def rankings(tables: Sequence[str]) -> dict[str, list[Row]]:
    return {Path(path).stem: pl.read_parquet(path).to_dicts() for path in tables}


def ranked_fleets(tables: Sequence[str], days: Sequence[str]) -> list[RankedFleet]:
    return [
        RankedFleet(name, rows[:MOST_ROWS], heat_map(pl.read_parquet(path), [row["asset"] for row in rows]))
        for (name, rows), path in zip(rankings(tables).items(), days, strict=True)
    ]


def spans_by_name(tables: Sequence[str]) -> list[dict[str, object]]:
    """For the page to colour by: the newest events of each name and asset, as their start, end and label."""
    found: list[dict[str, object]] = []
    for path in tables:
        table = pl.read_parquet(path).sort("start").tail(SPANS // len(tables))
        for (asset,), own in sorted(
            table.partition_by("asset", as_dict=True).items(), key=lambda item: natural(str(item[0]))
        ):
            spans = own.select(pl.col("start", "end").dt.epoch("ms"), "label").rows()
            since = spans[0][0] if len(table) == SPANS // len(tables) else None
            found.append({"name": ", ".join(filter(None, [Path(path).stem, asset])), "spans": spans, "since": since})
    return found


def heat_map(by_day: pl.DataFrame, ranked: Sequence[str]) -> Chart:
    assets, of_asset = ranked[:MAP_ASSETS], by_day.partition_by("asset", as_dict=True)
    parts = [of_asset[asset,].tail(MAP_CELLS // len(assets)) for asset in assets]
    heat: Spec = {
        "type": "heatmap",
        "x": parts[0]["day"].dt.to_string("%Y-%m-%d 12:00").to_list(),
        "y": list(map(plain, assets)),
        "z": [numbers(part["pct_of_peers"], 4) for part in parts],
        "colorscale": [[0, "rgba(216,67,74,1)"], [0.5, "rgba(140,140,140,0.14)"], [1, "rgba(47,127,209,1)"]],
        "colorbar": {"ticksuffix": "%", "thickness": 10, "lenmode": "pixels", "len": 110, "y": 1, "yanchor": "top"},
        "meta": {"unit": "% of its peers"},
        "hovertemplate": "%{y}, %{x|%Y-%m-%d}: %{z:.1f}% of its peers<extra></extra>",
        **{"zmin": 70, "zmax": 130, "ygap": 1, "hoverongaps": False},
    }
    layout: Spec = {
        "height": 90 + 18 * len(assets),
        "xaxis": {"type": "date", "showgrid": False},
        "yaxis": {"type": "category", "autorange": "reversed", "fixedrange": True, "showgrid": False, "dtick": 1},
    }
    note = "Red is under the median of the running peers, and blue is over it. A day with nothing to compare is blank."
    note += f" These are the worst {len(assets)}." if len(ranked) > len(assets) else ""
    return Chart("Each asset against its peers, by day", [heat], layout, note)
