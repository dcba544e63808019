"""Two collectors' captures of one plant: what each lost, and what their union recovers."""

import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import write_csv
from scripts.plant.ingest.table_of_tags import read_tag_tables
from scripts.plant.model.headers import read_headers
from scripts.plant.model.lateness import Spread, percent
from scripts.plant.model.merging import merge
from scripts.plant.tables.arrival import arrivals, origins
from scripts.plant.tables.repeats import Sources, without_repeats
from scripts.plant.tables.stretches import Validated
from scripts.plant.tables.words import StateWords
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


def main(job: Job) -> None:
    headers = {side: read_headers(job.input[f"{side}_headers"]) for side in SIDES}
    tag_table = read_tag_tables(job.input.tags, job.params.settings["decimal_mark"])
    plant, tidy, lateness = (
        merge([*headers["ours"], *headers["theirs"]], tag_table, job.params.settings["plant"]),
        {},
        {},
    )
    for side in SIDES:
        validated = Validated(job.input[f"{side}_pieces"], job.input[side], job.input[f"{side}_runs"])
        if not validated.readings:
            raise Refusal(f"{headers[side][0].file} has no good reading to compare. Build it alone to see why.")
        sources = Sources.streams(len(validated.pieces))
        coded = map(StateWords(plant).coded, validated.stretches())
        found_by_stretch = [without_repeats(each.stretch, plant.tag_type, sources) for each in coded]
        tidy[side] = pl.concat(
            each.tidy.select("event_time", "value", pl.col("tag").cast(plant.tag_type)) for each in found_by_stretch
        )
        runs = pl.concat(each.runs for each in found_by_stretch)
        lateness[side] = Spread.of_lateness(arrivals(runs, origins(validated.pieces, plant)))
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
