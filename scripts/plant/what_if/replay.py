"""What a live consumer with a watermark and a bounded buffer would have emitted, and when."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import UTC_TIME, read_json, write_csv, write_json, write_parquet
from scripts.plant.model.contract import Contract
from scripts.plant.model.lateness import Spread, percent, recommend
from scripts.reporting.prose import count, number
from scripts.workflow.job import Job, run
from scripts.workflow.terminal import say

WINDOW = ["regime", "window_start"]
DAY = 86_400_000_000


@dataclass
class Consumer:
    """Holds readings by window, and emits a window once the watermark has passed its end. Times are microseconds."""

    length: int
    allowance: int
    capacity: int
    buffer: dict[int, int] = field(default_factory=dict)  # window start: readings held
    frontier: int | None = None
    closed_before: float = float("-inf")
    peak: int = 0
    behind_watermark: int = 0
    emitted: list[tuple[int, int | None, str]] = field(default_factory=list)  # window start, when, why

    def receive(self, arrival: int, times: list[int], counts: list[int]) -> list[bool]:
        """One message: its distinct event times, and how many readings have each. Says which were in time."""
        in_time = []
        for time, readings in zip(times, counts, strict=True):
            start = time - time % self.length
            if self.frontier is not None and self.frontier - time > self.allowance:
                self.behind_watermark += readings
            in_time.append(start >= self.closed_before)
            if in_time[-1]:
                self.buffer[start] = self.buffer.get(start, 0) + readings
        self.frontier = max(times if self.frontier is None else [self.frontier, *times])
        watermark = self.frontier - self.allowance
        self.close(watermark - watermark % self.length, arrival, "watermark")
        while sum(self.buffer.values()) > self.capacity:
            self.close(min(self.buffer) + self.length, arrival, "buffer full")
        self.peak = max(self.peak, sum(self.buffer.values()))
        return in_time

    def close(self, before: float, when: int | None, why: str) -> None:
        if before > self.closed_before:
            self.closed_before = before
            for start in sorted(start for start in self.buffer if start < before):
                del self.buffer[start]
                self.emitted.append((start, when, why))


def read_tidy(tidy: str, arrivals: str) -> pl.DataFrame:
    """The readings of the first collector, beside how each arrived. A live consumer sits behind one collector."""
    how = pl.read_parquet(arrivals).with_columns(pl.col("file").rank("dense"))
    if how["collector"].is_null().all():
        raise Refusal("replay needs a capture: an export does not say when its readings arrived.")
    rows = pl.int_range(len(how), eager=True).repeat_by(how["readings"]).explode()
    how = how.select("regime", "file", "line", "event_time", "received_plant", "lateness_min", "collector")
    return (
        pl.read_parquet(tidy, columns=["tag", "value"])
        .hstack(how[rows])
        .filter(pl.col("collector") == pl.col("collector").min())
    )


def feed(
    tidy: pl.DataFrame, settings: dict[str, Any], allowance: float
) -> tuple[pl.DataFrame, pl.DataFrame, list[Consumer]]:
    """The readings with `in_time`, the emissions, and the consumer that each plant clock had."""
    length, key = round(settings["window_minutes"] * 60e6), ["regime", "file", "line", "event_time"]
    parts = tidy.group_by(*key).agg(pl.len(), pl.col("received_plant").first()).sort(key)
    messages = parts.group_by(key[:3], maintain_order=True).agg(
        pl.col("received_plant").first().dt.epoch("us"), pl.col("event_time").dt.epoch("us"), "len"
    )
    consumers: dict[int, Consumer] = {}
    in_time: list[bool] = []
    for regime, _, _, arrival, times, counts in messages.iter_rows():
        if regime not in consumers:
            consumers[regime] = Consumer(length, round(allowance * 60e6), settings["replay_buffer_readings"])
        in_time += consumers[regime].receive(arrival, times, counts)
    for consumer in consumers.values():
        consumer.close(float("inf"), None, "end of capture")
    emissions = pl.DataFrame(
        [(regime, *emission) for regime, consumer in consumers.items() for emission in consumer.emitted],
        schema={"regime": pl.Int32(), "window_start": UTC_TIME, "emitted_at": UTC_TIME, "emitted_on": pl.String()},
        orient="row",
    )
    readings = tidy.join(parts.select(*key, in_time=pl.Series(in_time)), on=key, maintain_order="left")
    readings = readings.with_columns(window_start=pl.col("event_time").dt.truncate(f"{length}us"))
    return readings, emissions, list(consumers.values())


def values(readings: pl.DataFrame) -> pl.DataFrame:
    """Each window's mean of each tag, as emitted and with every reading."""
    value, in_time = pl.col("value"), pl.col("in_time")
    means = readings.group_by(*WINDOW, "tag").agg(
        readings_emitted=in_time.sum(), too_late=(~in_time).sum(), emitted_mean=value.filter(in_time), final_mean=value
    )
    spread = readings.group_by("tag").agg(spread=pl.when(value.max() > value.min()).then(value.std()))
    return (
        means.with_columns(pl.col("emitted_mean", "final_mean").list.mean())
        .with_columns(error=pl.col("emitted_mean") - pl.col("final_mean"))
        .join(spread, on="tag")
        .with_columns(error_in_sd=(pl.col("error") / pl.col("spread")).round(4))
        .drop("spread")
        .sort("window_start", "regime", "tag")
    )


def windows(means: pl.DataFrame, emissions: pl.DataFrame, minutes: float) -> pl.DataFrame:
    """A row for each window, with the tag whose emitted mean was furthest from its final one."""
    worst = pl.col("tag", "emitted_mean", "final_mean", "error", "error_in_sd")
    table = means.group_by(WINDOW, maintain_order=True).agg(
        pl.col("readings_emitted", "too_late").sum(), worst.get(pl.col("error_in_sd").abs().fill_null(-1).arg_max())
    )
    wait = (pl.col("emitted_at") - pl.col("window_start")).dt.total_microseconds() / 60e6 - minutes
    return table.join(emissions, on=WINDOW, how="left", maintain_order="left").select(
        "window_start",
        "emitted_at",
        pl.col("emitted_on").fill_null("never"),
        wait.round(3).alias("wait_after_end_min"),
        "readings_emitted",
        "too_late",
        worst,
    )


def days(tidy: pl.DataFrame, target_pct: float) -> pl.DataFrame:
    """Whether the allowance that the first 24 hours suggest meets the target in each later 24 hours of data."""
    day = (pl.col("event_time") - pl.col("event_time").min().over("regime")).dt.total_microseconds() // DAY
    table = (
        tidy.group_by("regime", day=day)
        .agg(start=pl.col("event_time").min(), lateness=pl.col("lateness_min"))
        .sort("regime", "day")
    )
    spreads = [Spread(day, pl.ones(len(day), pl.Int64, eager=True)) for day in table["lateness"]]
    chosen, rows = recommend(spreads[0], target_pct), []
    for start, lateness in zip(table["start"], spreads, strict=True):
        needed, share = recommend(lateness, target_pct), percent(lateness.at_most(chosen), lateness.total)
        rows.append((start, lateness.total, chosen, share, needed <= chosen, needed))
    columns = ["day_start", "readings", "first_days_allowance_min", "completeness_pct", "holds", "allowance_needed_min"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def main(job: Job) -> None:
    settings, advice = Contract.read(job.input.contract).resolve(job.params.settings), read_json(job.input.lateness)
    tidy, allowance = read_tidy(job.input.tidy, job.input.arrivals), settings["replay_allowance_minutes"]
    allowance = advice["recommended"]["allowance_plant_min"] if allowance is None else allowance
    readings, emissions, consumers = feed(tidy, settings, allowance)
    means, by_day = values(readings), days(tidy, advice["completeness_target_pct"])
    table, behind = (
        windows(means, emissions, settings["window_minutes"]),
        sum(each.behind_watermark for each in consumers),
    )
    summary: dict[str, Any] = {
        "allowance_plant_min": allowance,
        "readings": len(tidy),
        "behind_watermark": behind,
        "completeness_pct": percent(len(tidy) - behind, len(tidy)),
        "too_late": table["too_late"].sum(),
        "windows": len(table),
        "windows_missing_readings": (table["too_late"] > 0).sum(),
        "largest_error_in_sd": table["error_in_sd"].abs().max(),
        "peak_buffer_readings": max(consumer.peak for consumer in consumers),
        "later_days": len(by_day) - 1,
        "later_days_on_which_it_holds": by_day["holds"][1:].sum(),
    }
    write_csv(table, job.output.windows)
    write_parquet(means.drop("regime"), job.output.means)
    write_csv(by_day, job.output.days)
    write_json(summary, job.output.summary)
    say(
        f"with {number(allowance)} min allowed, {count(summary['too_late'], 'reading')} came too late for "
        f"{summary['windows_missing_readings']:,} of {count(len(table), 'window')}, and the buffer peaked at "
        f"{summary['peak_buffer_readings']:,}: {job.output.windows}"
    )
    if len(by_day) > 1:
        say(
            f"the first day's allowance, {by_day['first_days_allowance_min'][0]} min, holds on "
            f"{summary['later_days_on_which_it_holds']} of {count(len(by_day) - 1, 'later day')}: {job.output.days}"
        )


if __name__ == "__main__":
    run(main)
