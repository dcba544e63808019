"""Two collectors' captures of one plant: what each lost, and what their union recovers."""

import numpy as np
import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_csv
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import read_headers
from scripts.plant.model.lateness import Spread, percent
from scripts.plant.model.merging import merge
from scripts.plant.tables.arrival import arrivals
from scripts.plant.tables.tidy_context import ValidatedRecord
from scripts.plant.tables.tidy_partition import Deduplicator, ValidatedFiles
from scripts.reporting.prose import count
from scripts.workflow.job import Job, run
from scripts.workflow.journal import remark

KEY = ["tag", "event_time"]
SIDES = ("ours", "theirs")


def union(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Each reading that either has: its value on each side, and whether it was sent while both were collecting."""
    opens, closes = (
        max(side["event_time"].sort()[0] for side in (ours, theirs)),
        min(side["event_time"].sort()[-1] for side in (ours, theirs)),
    )
    if opens > closes:
        raise Refusal(
            "the two captures share no plant time. `compare_with` names another collector's, of the same period."
        )
    both = ours.select(*KEY, ours="value").join(theirs.select(*KEY, theirs="value"), on=KEY, how="full", coalesce=True)
    return both.with_columns(shared=pl.col("event_time").is_between(opens, closes)).sort("event_time", "tag")


def totals(both: pl.DataFrame, latenesses: dict[str, Spread]) -> pl.DataFrame:
    rows = []
    for side in SIDES:
        missing, lateness = both.filter(pl.col(side).is_null()), latenesses[side]
        rows.append(
            {
                "capture": side,
                "readings": lateness.total,
                "lost": missing["shared"].sum(),
                "outside_its_period": (~missing["shared"]).sum(),
                "pct_of_union": percent(lateness.total, len(both)),
                "late_pct": percent(lateness.total - lateness.at_most(0), lateness.total),
                "max_lateness_min": lateness.quantile(1),
            }
        )
    conflicts = (both["ours"] != both["theirs"]).sum()
    rows.append({"capture": "union", "readings": len(both), "pct_of_union": 100.0, "conflicts": conflicts})
    return pl.DataFrame(rows)


def losses(both: pl.DataFrame) -> pl.DataFrame:
    """Each run of consecutive event times at which one side lacks readings that the other has."""
    moments = both.filter("shared").group_by("event_time", maintain_order=True).agg(pl.col(SIDES).null_count())
    stretches = (
        moments.with_columns(run=(pl.col(side) > 0).rle_id())
        .filter(pl.col(side) > 0)
        .group_by("run")
        .agg(start=pl.col("event_time").min(), end=pl.col("event_time").max(), readings=pl.col(side).sum())
        .select(pl.lit(side).alias("lost_by"), "start", "end", "readings")
        for side in SIDES
    )
    return pl.concat(stretches).sort("start", "lost_by")


def deduplicated(job: Job, side: str, plant: Contract) -> tuple[pl.DataFrame, Spread]:
    """One side's readings, and their lateness."""
    validated = ValidatedRecord(plant, job.input[f"{side}_headers"], job.input[f"{side}_pieces"])
    if not any(piece.valid for piece in validated.pieces):
        raise Refusal(f"{validated.headers[0].file} has no good reading to compare. Build it alone to see why.")
    context, jobs = validated.context()
    files = ([job.input[f"{side}_{name}"][each] for each in jobs] for name in ValidatedFiles._fields)
    deduplicator, readings, runs = Deduplicator(context, ValidatedFiles(*files)), [], []
    for found, _ in deduplicator.batches():
        time = found.runs["event_time"].gather(np.repeat(np.arange(len(found.runs)), found.runs["readings"]))
        readings.append(found.tidy.select(time, "value", pl.col("tag").cast(plant.tag_type)))
        runs.append(found.runs)
    return pl.concat(readings), Spread.of_lateness(arrivals(pl.concat(runs), deduplicator.origins))


def main(job: Job) -> None:
    headers = read_headers([*job.input.ours_headers, *job.input.theirs_headers])
    tag_table = read_tag_tables(job.input.tags, job.params.settings["decimal_mark"])
    plant, tidy, lateness = merge(headers, tag_table, job.params.settings["plant"]), {}, {}
    for side in SIDES:
        tidy[side], lateness[side] = deduplicated(job, side, plant)
    both = union(*tidy.values())
    table = totals(both, lateness)
    write_csv(table, job.output.totals)
    write_csv(losses(both), job.output.losses)
    advice = f". Put both in raw/ to build from all {len(both):,}" if len(both) > len(tidy["ours"]) else ""
    remark(
        f"while both ran, raw/ lost {count(table['lost'][0], 'reading')} that the other capture has, and the other "
        f"lost {table['lost'][1]:,}{advice}",
        job.output.totals,
    )


if __name__ == "__main__":
    run(main)
