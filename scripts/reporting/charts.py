"""Plotly charts on a page that is one file and needs no network."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from scripts.formats.records import replace_bytes
from scripts.reporting.rendering import compressed, render

BLUE, ORANGE, RED, GREY = "#2f7fd1", "#e08a1e", "#d8434a", "#808b97"  # each shows on white and on black
MOST_DIGITS = 15
# A trace, a layout or a part of one, in Plotly's own JSON.
Spec = dict[str, object]


@dataclass(frozen=True)
class Chart:
    title: str
    traces: list[Spec]
    layout: Spec  # what it has under `narrow` overlays it on a phone
    note: str = ""
    empty: str = "There is nothing to draw here."

    @property
    def figure(self) -> Spec:
        return {"data": self.traces, "layout": self.layout, "empty": self.empty}


def plain(text: str) -> str:
    """Users' text for a chart, where Plotly would read tags, links and templates."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def stamps(times: pl.Series, zone: str) -> list[str]:
    """As the zone's clocks showed them, in text. Plotly would move a numeric time into the reader's zone."""
    return times.dt.convert_time_zone(zone).dt.to_string("%Y-%m-%d %H:%M:%S%.3f").str.strip_suffix(".000").to_list()


def numbers(values: pl.Series, digits: int = 7) -> list[float | None]:
    return values.cast(pl.Float64).fill_nan(None).round_sig_figs(digits).to_list()


def with_steps_kept(values: NDArray[np.floating], digits: int = 7) -> list[float | None]:
    """As `numbers`, with more digits where the values hardly move for their size, as a large counter's don't."""
    known = values[np.isfinite(values)]
    span = float(known.max()) - float(known.min()) if len(known) else 0
    more = math.log10(max(abs(known).min() / span, 1)) if span else MOST_DIGITS
    return numbers(pl.Series(values), min(digits + int(more), MOST_DIGITS))


def write_page(template: str | Path, facts: Mapping[str, object], path: str | Path) -> None:
    """`facts` are the template's variables."""
    replace_bytes(render(template, {**facts, "plotly": compressed(get_plotlyjs().encode())}).encode(), Path(path))
