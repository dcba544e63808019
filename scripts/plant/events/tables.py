"""The tables of events and fleets. After a change here, run `python -m scripts.tools.describe_tables`."""

from dataclasses import dataclass

import polars as pl

from scripts.batches.overlay import Overlay
from scripts.formats.files import WITH_OFFSET, write_csv, write_parquet
from scripts.formats.tables import COUNT, FLAG, NUMBER, TEXT, TIME, ResultTable
from scripts.plant.model.arrays import Mask
from scripts.plant.review.spells import Spells

ASSET = (TEXT, "What the `*` stands for.")
EDGE = (TIME, "Local times, with their offset from UTC. The end is the first moment after it.")
EVENT = ResultTable.of(
    "events/NAME",
    "one event of that name. Its figures follow these columns",
    asset=ASSET,
    label=(TEXT, "The value that the tag in `label` had for longest in it, or else that of the tag in `each`."),
    start=EDGE,
    end=EDGE,
    hours=(NUMBER, "From its start to its end."),
    complete=(FLAG, "False if a hole or the record's edge cuts it, or if one of its totals lacks a part."),
    score=(
        NUMBER,
        "Of a [batch](events.md#batches): its greatest lasting distance from the golden ones, in standard deviations.",
    ),
    tag=(TEXT, "The tag that departs so far."),
    departs_at=(TIME, "From when that tag was over half as far."),
)
TOTALS = ResultTable.of(
    "events",
    "one name's events in a period, for all assets and labels or for one",
    event=(TEXT, "The name."),
    period=(TEXT, "`shift`, `day`, `month`, or `whole` for the whole review."),
    shift=(TEXT, "The shift's name."),
    start=(TEXT, "The period's local start, with its offset from UTC."),
    by=(
        TEXT,
        "`all`, `asset`, `label` or `asset and label`. Each counts all the events, so add up only one.",
    ),
    asset=ASSET,
    label=(TEXT, "The events' label."),
    count=(COUNT, "The events that began in the period."),
    incomplete=(COUNT, "Those of them that are not complete. A hole can cut one event into two."),
    hours=(NUMBER, "The period's time in events. One that crosses its edge is shared out."),
    hours_between=(
        NUMBER,
        "The period's time in which the assets were known to be in no event of this name, "
        "or for a state of `each`, in none of this label.",
    ),
    mtbf_hours=(NUMBER, "Mean time between failures: hours_between, divided by count."),
    mttr_hours=(NUMBER, "Mean time to repair: the mean length of the events that began in the period."),
)
FLEET = ResultTable.of(
    "fleets/NAME",
    "an asset of that fleet",
    asset=ASSET,
    rank=(COUNT, "1 is the worst, by pct_of_peers. It is empty for an asset that could not be compared."),
    pct_of_peers=(NUMBER, "Its output, as a percentage of what the median of its running peers gave in the same time."),
    shortfall=(NUMBER, "What it would have given at that median, less what it gave, in shortfall_unit."),
    hours_compared=(NUMBER, "The time in which it had data, `when` was true, and a peer ran."),
    shortfall_unit=(TEXT, "The unit of the tag's total."),
)


@dataclass(frozen=True)
class AssetNotes:
    asset: str | None
    between: Spells  # 1 where it is known to be in no event
    tags: list[str]  # that tell most of its events


@dataclass(frozen=True)
class EventNotes:
    """What the totals, the page and the alerts need of one name's events, beside their table."""

    name: str
    definition: str
    alert: bool
    is_of_states: bool  # which take turns, so that the time between two of one label lies in the others
    has_ids: bool  # for labels, such as batch numbers, which it means nothing to add up by
    assets: list[AssetNotes]
    is_over: Mask  # for each row
    units: dict[str, str]  # by figure
    overlay: Overlay | None


def write_in_local_time(table: pl.DataFrame, parquet: str, csv: str) -> None:
    write_parquet(table, parquet)
    write_csv(table.with_columns(pl.selectors.datetime().dt.to_string(WITH_OFFSET)), csv)
