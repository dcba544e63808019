"""Whether a publisher's clock can be believed. It is judged for each tag, from its messages' stamps and arrivals.

A clock that stands still, has jumped, or is years out gives way to the arrival. One that has been out by a zone's
offset from the start may be right in another zone, so its readings are set aside until the user says which.
"""

import polars as pl

from scripts.plant.model.readings import TEXT
from scripts.plant.model.topics import WRONG_ZONE
from scripts.units import DAY, HOUR, MILLISECOND, MINUTE, SECOND

NEAR, ZONE_STEP, LEAST_OFFSET, MOST_OFFSET = 2 * MINUTE, 15 * MINUTE, HOUR, 26 * HOUR
LEAST_MESSAGES, LEAST_SPELL, YEAR = 3, MINUTE, 365 * DAY
SLOW = 10  # a stamp that gains one with each message, so many times slower than they come, is their count
STANDS_STILL, JUMPED, YEARS_OUT = "stands still", "jumped", "is years out"
# A row for each tag in each message, with its newest stamp. Times are microseconds.
MESSAGES = pl.Schema(
    {"tag": TEXT, "arrival": pl.Int64(), "stamp": pl.Int64(), "value": pl.Float64(), "value_text": TEXT}
    | {"is_local": pl.Boolean(), "verdict": pl.String()}
)
ARRIVAL, STAMP, VERDICT = pl.col("arrival"), pl.col("stamp"), pl.col("verdict")
AHEAD = STAMP - ARRIVAL


def with_clock_faults(
    readings: pl.DataFrame, recent: pl.DataFrame, backlog_us: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The readings with their `clock_fault`, and each tag's last few messages, which are the next block's `recent`.

    They carry `is_local`, `is_time_stated` and `is_zone_stated`. What the user states is believed.
    """
    in_microseconds = {"arrival": pl.col("received_at").dt.epoch("us"), "stamp": pl.col("event_time").dt.epoch("us")}
    timed = readings.lazy().drop_nulls("event_time").with_columns(**in_microseconds)
    doubted = timed.filter(AHEAD.abs() > LEAST_SPELL).select(pl.col("tag").unique()).collect()["tag"]
    is_doubted, last = (
        pl.col("tag").is_in(doubted.implode()),
        pl.col("arrival", "value", "value_text", "is_local").last(),
    )
    believed = timed.filter(~is_doubted).group_by("tag", maintain_order=True).agg(STAMP.last(), last).collect()
    by_message = timed.filter(is_doubted).group_by("tag", "message", maintain_order=True)
    own = by_message.agg(STAMP.max(), last, pl.col("is_time_stated", "is_zone_stated").last()).collect()
    messages = _with_verdicts(pl.concat([recent.filter(is_doubted), own], how="diagonal"), backlog_us)
    newest = pl.concat([recent.filter(~is_doubted), believed, messages], how="diagonal").select(MESSAGES.names())
    recent = newest.group_by("tag", maintain_order=True).tail(LEAST_MESSAGES)
    return _applied(readings, messages.drop_nulls(["message", "verdict"])), recent


def _with_verdicts(messages: pl.DataFrame, backlog_us: float) -> pl.DataFrame:
    """A spell is a run of one tag's messages over which the clock behaves in one way."""

    def spells(breaks: pl.Expr) -> pl.Expr:
        return breaks.fill_null(True).cum_sum().over("tag")

    only_counts = STAMP.diff().is_in([MILLISECOND, SECOND]) & (ARRIVAL.diff() >= SLOW * STAMP.diff())
    is_years_out = AHEAD.abs() > max(YEAR, backlog_us)
    messages = messages.with_columns(
        same_stamp=spells((STAMP.diff() != 0) & ~only_counts),
        same_error=spells(AHEAD.diff().abs() > NEAR),
        same_era=spells(is_years_out != is_years_out.shift()),
        # A message that was held up on its way is late, but its stamp still follows the one before.
        leaps=((AHEAD.shift().abs() <= NEAR) & ((STAMP.diff() < 0) | (AHEAD > NEAR))).over("tag"),
    )
    lasts = (pl.len() >= LEAST_MESSAGES) & (ARRIVAL.max() - ARRIVAL.min() >= LEAST_SPELL)
    changes = pl.any_horizontal(pl.col(name) != pl.col(name).shift() for name in ("value", "value_text"))
    stands_still = lasts & (changes.sum() >= LEAST_MESSAGES - 1)
    runs = (STAMP.last() - STAMP.first()) / (ARRIVAL.last() - ARRIVAL.first())
    has_jumped = lasts & pl.col("leaps").first() & runs.is_between(0.5, 1.5) & (AHEAD.abs() > NEAR).all()
    # Nothing is measured after it has arrived, so one such message is enough. Further ahead, it is quarantined.
    has_jumped |= pl.col("leaps").first() & AHEAD.is_between(NEAR, ZONE_STEP, "none").all()
    offset = (AHEAD.median() / ZONE_STEP).round() * ZONE_STEP
    # A stamp in UTC may be the start of an hour's or a day's total, unless messages come more often than that.
    is_quick = (pl.len() >= LEAST_MESSAGES) & (ARRIVAL.diff().median() < offset.abs() / 4)
    is_an_offset = offset.abs().is_between(LEAST_OFFSET, MOST_OFFSET) & ((AHEAD.median() - offset).abs() <= NEAR)
    is_steady = (pl.len() >= LEAST_MESSAGES) | (pl.len() == pl.col("messages").first())
    in_another_zone = is_an_offset & is_steady & (pl.col("is_local").any() | is_quick)

    def verdict(name: str, holds: pl.Expr, spell: str, unless: str) -> pl.Expr:
        return pl.when((holds | VERDICT.eq(name).any()).over("tag", spell) & ~pl.col(unless)).then(pl.lit(name))

    return messages.with_columns(messages=pl.len().over("tag")).with_columns(
        verdict=pl.coalesce(
            VERDICT,
            verdict(STANDS_STILL, stands_still, "same_stamp", unless="is_time_stated"),
            verdict(YEARS_OUT, lasts & is_years_out.all(), "same_era", unless="is_time_stated"),
            verdict(JUMPED, has_jumped, "same_error", unless="is_time_stated"),
            verdict(WRONG_ZONE, in_another_zone, "same_error", unless="is_zone_stated"),
        )
    )


def _applied(readings: pl.DataFrame, faulty: pl.DataFrame) -> pl.DataFrame:
    """A verdict also holds for the other readings of its message that have its stamp, such as one that never changes.

    A message's newest reading moves to its arrival, and the others keep their distance from it.
    """
    if faulty.is_empty():
        return readings.with_columns(clock_fault=pl.lit(None, pl.String))
    newest = pl.col("event_time").dt.epoch("us").max().over("tag", "message")
    verdicts = faulty.select("message", "stamp", "verdict").unique(["message", "stamp"], keep="first")
    readings = readings.with_columns(stamp=newest).join(
        verdicts, on=["message", "stamp"], how="left", maintain_order="left"
    )
    in_another_zone, gives_way = (VERDICT == WRONG_ZONE).fill_null(False), (VERDICT != WRONG_ZONE).fill_null(False)
    moved = pl.col("received_at") + pl.duration(microseconds=pl.col("event_time").dt.epoch("us") - STAMP)
    return readings.with_columns(
        event_time=pl.when(gives_way).then(moved).otherwise("event_time"),
        fault=pl.when(in_another_zone).then(pl.lit(WRONG_ZONE, TEXT)).otherwise("fault"),
        clock_fault=pl.when(gives_way).then(VERDICT),
    ).drop("stamp", "verdict")
