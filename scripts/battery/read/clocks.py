"""When an export's records were taken, and how much of that the file really says."""

import re
from dataclasses import replace

import polars as pl

from scripts.battery.accounts import Clock
from scripts.battery.fields import Repairs
from scripts.battery.read.options import CyclerFileOptions
from scripts.battery.read.recognise import Match
from scripts.errors import Refusal
from scripts.formats import dates
from scripts.formats.date_fields import Order
from scripts.formats.date_order import PossibleOrders, candidates
from scripts.units import SECOND, SECONDS_PER_DAY

# Read the wrong way round, a day is a month. So a wall clock this near the test time is read rightly, pauses and all.
AGREEMENT_SECONDS = 2 * SECONDS_PER_DAY
SAMPLED_DATES = 500
FIRST_YEAR = 1980  # an earlier date is that of a clock that was never set
GIVE_START = "Give the file a `start` in `battery_files`."


def _in_step_with_test_time(cells: pl.Series, open_ones: PossibleOrders, time: pl.Series | None) -> PossibleOrders:
    """The orders in which the date keeps best step with the test time."""

    def misses(order: Order) -> int:
        table = pl.DataFrame({"clock": dates.parse(cells, order).clock, "time": 0.0 if time is None else time})
        ahead = pl.col("clock").diff().dt.total_seconds() - pl.col("time").diff().clip(0)
        return int(table.drop_nulls().select((ahead.abs() > AGREEMENT_SECONDS).sum()).item())

    counts = {order: misses(order) for order in open_ones.orders}
    return replace(open_ones, orders=tuple(order for order in counts if counts[order] == min(counts.values())))


def _order(cells: pl.Series, records: pl.DataFrame, above: str, match: Match, repairs: Repairs) -> Order:
    # A long column mostly settles it in a few of its cells, and one that has no day and month always does.
    found = candidates([cells.gather_every(len(cells) // SAMPLED_DATES + 1)])
    if found.are_in_doubt and (found := candidates([cells])).are_in_doubt:
        time = records.get_column("time", default=None) if len(cells) == len(records) else None
        found = _in_step_with_test_time(cells, found, time).as_in(above)
    if found.are_in_doubt and (usual := match.dialect.dates) in found.orders:
        detail = f"`{found.example}` was read as {usual}, as {match.vendor} writes dates. If not, set `date_order`."
        repairs.note(records, "date order assumed", detail)
        return usual
    return found.only


def wall_clock(
    cells: pl.Series, records: pl.DataFrame, above: str, match: Match, options: CyclerFileOptions, repairs: Repairs
) -> tuple[pl.Series, Clock]:
    """In UTC. Dates without a time of day stay as they are written, since no zone can move them."""
    stamps = dates.parse(cells, options.date_order or _order(cells, records, above, match, repairs))
    known = stamps.clock.filter(stamps.clock.dt.year() >= FIRST_YEAR)
    if known.is_empty():
        return stamps.utc("UTC").clear(len(cells)), "undated"
    # One stamp at midnight may be a real one. A whole column of them is not.
    has_time = cells.str.contains(":").any() or stamps.offset.count()
    if (known == known.dt.truncate("1d")).all() and (len(known) > 1 or not has_time):
        return stamps.utc("UTC"), "date only"
    return stamps.utc(options.timezone).set((stamps.clock.dt.year() < FIRST_YEAR).fill_null(False), None), "dated"


def _stated_start(
    records: pl.DataFrame, match: Match, options: CyclerFileOptions, repairs: Repairs
) -> tuple[pl.Series, Clock]:
    start, clock = wall_clock(pl.Series([options.start]), records, "", match, options, repairs)
    if clock == "undated":
        raise Refusal(
            f"its `start` in `battery_files`, `{options.start}`, is not a date and time. Write it as 2026-03-01 14:30."
        )
    return start, clock


def with_start(
    records: pl.DataFrame, of_column: Clock, above: str, match: Match, options: CyclerFileOptions, repairs: Repairs
) -> tuple[pl.DataFrame, Clock]:
    """A file without a column of dates and times is dated by when its test time was zero."""
    if of_column == "dated":
        return records, of_column
    found = re.search(match.dialect.start, above, re.IGNORECASE) if match.dialect.start else None
    start = records["wall"].clear(1)
    clock: Clock = "undated"
    if options.start:
        start, clock = _stated_start(records, match, options, repairs)
    elif found:
        start, clock = wall_clock(pl.Series([found[1]]), records, above, match, options, repairs)
    wall = pl.lit(start[0], records["wall"].dtype) + pl.duration(microseconds=(pl.col("time") * SECOND).round())
    if of_column == "date only" and clock != "dated" and not options.start:
        since_first = (pl.col("time") - pl.col("time").first()) * SECOND
        wall, clock = pl.col("wall").drop_nulls().first() + pl.duration(microseconds=since_first.round()), of_column
    if clock == "date only":
        repairs.note(records, "no time of day", f"Only the date is known, so times count from midnight. {GIVE_START}")
    elif clock == "undated":
        repairs.note(records, "no start date", f"The test is marked as undated. {GIVE_START}")
    return records.with_columns(wall=wall), clock
