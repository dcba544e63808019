"""A built folder's grid as a pandas table. The heavy libraries load only when it is asked for."""

import difflib
import json
import math
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

GRID, PARTITIONS = "processed/grid.parquet", "processed/partitions/grid"
TIMEOUT_SECONDS, LOOK_SECONDS = 20, 0.2


@dataclass(frozen=True)
class Tag:
    """As processed/kinds.json has it."""

    name: str
    column: str
    unit: str
    description: str
    kind: str
    formerly: list[str]


def load(
    folder: str | Path = ".",
    tags: str | Iterable[str] | None = None,
    start: str | date | None = None,
    end: str | date | None = None,
    measured_only: bool = False,
) -> "pd.DataFrame":
    """The grid from `start` up to, and not including, `end`: a column for each tag, indexed by the site's local time.

    A time with no offset is local. With `measured_only`, each cell that was filled is empty. `attrs` has the tags'
    `units`, `descriptions` and `kinds`. Only the tags and the partitions that are asked for are read.

    If a build is replacing those files, as under `watch`, it waits for them.
    """
    if not Path(folder, PARTITIONS).is_dir() and not Path(folder, GRID).is_file():
        raise FileNotFoundError(f"{Path(folder, GRID)} does not exist. Build that folder first, with `snakemake -c4`.")
    names = tags if isinstance(tags, str | None) else list(tags)
    return once_built(
        lambda: _table(Path(folder), names, start, end, measured_only),
        f"The grid of {folder} is being built, or has lost a file. Wait for the build, "
        "or run `snakemake -c4 --forcerun grid_join`.",
    )


def once_built(read: Callable[[], "pd.DataFrame"], if_never: str) -> "pd.DataFrame":
    from pyarrow import ArrowInvalid

    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            return read()
        except (OSError, json.JSONDecodeError, ArrowInvalid) as error:  # a file is missing, or half written
            if time.monotonic() > deadline:
                raise FileNotFoundError(if_never) from error
            time.sleep(LOOK_SECONDS)


def _table(
    folder: Path, tags: str | list[str] | None, start: str | date | None, end: str | date | None, measured_only: bool
) -> "pd.DataFrame":
    import pandas as pd
    import pyarrow.parquet as pq

    contract = json.loads(Path(folder, "processed/kinds.json").read_bytes())
    known = [Tag(**{field: entry[field] for field in Tag.__dataclass_fields__}) for entry in contract["tags"]]
    chosen, zone = _chosen(known, tags), zone_of(folder)
    first, stop = (None if each is None else _instant(each, zone) for each in (start, end))
    bounds = [("event_time", sign, edge) for sign, edge in [(">=", first), ("<", stop)] if edge is not None]
    marks = [f"{tag.column}_filled" for tag in chosen if measured_only]
    columns = ["event_time", "segment", *(tag.column for tag in chosen), *marks]
    cells = pq.read_table(
        _files(folder, first, stop), columns=columns, filters=bounds or None, partitioning=None
    ).to_pandas()

    table: pd.DataFrame = cells[[tag.column for tag in chosen]].set_axis([tag.name for tag in chosen], axis="columns")
    if measured_only:
        table = table.mask(cells[marks].to_numpy(dtype=bool))
    regime_of = pq.read_table(Path(folder, "processed/segments.parquet"))["regime"].to_numpy()
    regimes, units = regime_of[cells["segment"].to_numpy()], [regime["units"] for regime in contract["regimes"]]
    for name in table.columns:
        if len({units[regime].get(name) for regime in pd.unique(regimes)} - {None}) > 1:
            raise ValueError(f"`{name}` changes its unit in this time. Give a `start` or an `end` that keeps to one.")
    table.index = pd.DatetimeIndex(cells["event_time"]).tz_convert(zone)
    table.attrs = {
        "units": {tag.name: _unit_in(tag, units, regimes[0] if len(regimes) else -1) for tag in chosen},
        "descriptions": {tag.name: tag.description for tag in chosen},
        "kinds": {tag.name: tag.kind for tag in chosen},
    }
    return table


def _files(folder: Path, first: "pd.Timestamp | None", stop: "pd.Timestamp | None") -> list[Path]:
    """The slabs of that time. A copy of the results, as in an object store, has only the single file."""
    if not (folder / PARTITIONS).is_dir():
        return [folder / GRID]
    listed = folder / PARTITIONS / "newest/slabs.json"
    slabs: dict[str, tuple[int, int]] = json.loads(listed.read_bytes())
    first_us, stop_us = first.timestamp() * 1e6 if first else -math.inf, stop.timestamp() * 1e6 if stop else math.inf
    inside = [name for name, (start_us, end_us) in slabs.items() if first_us <= end_us and start_us <= stop_us]
    return [listed.parent / name for name in inside or list(slabs)[:1]]


def _unit_in(tag: Tag, units: list[dict[str, str]], regime: int) -> str:
    """A stream's births may give a tag one unit after another."""
    has_changed = len({own.get(tag.name) for own in units} - {None}) > 1
    return units[regime].get(tag.name, tag.unit) if has_changed else tag.unit


def _chosen(known: list[Tag], names: str | Iterable[str] | None) -> list[Tag]:
    if names is None:
        return known
    by_name = {name: tag for tag in known for name in tag.formerly} | {tag.name: tag for tag in known}
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if name not in by_name:
            like = difflib.get_close_matches(str(name), by_name, n=1, cutoff=0)[0]
            raise KeyError(f"There is no tag `{name}`. Did you mean `{like}`? results/tag_table.csv lists them all.")
    return list({by_name[name].name: by_name[name] for name in wanted}.values())


def zone_of(folder: Path) -> str:
    """That of the last review, or where only the grid was built, that of the folder's settings."""
    import yaml

    if (review := folder / "results/review.json").is_file():
        return str(json.loads(review.read_bytes())["timezone"])
    config = folder / (os.environ.get("TAGMILL_CONFIG") or "config.yaml")
    settings = yaml.safe_load(config.read_bytes()) if config.is_file() else None
    return str((settings or {}).get("timezone", "UTC"))


def _instant(given: str | date, zone: str) -> "pd.Timestamp":
    import pandas as pd

    stamp = pd.Timestamp(pd.to_datetime(given, format="ISO8601") if isinstance(given, str) else given)
    return (stamp if stamp.tzinfo else stamp.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")).tz_convert(
        "UTC"
    )
