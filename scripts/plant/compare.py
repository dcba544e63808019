"""Two collectors' captures of one plant: what each lost, and what their union recovers."""

import polars as pl

from scripts.common.errors import Refusal
from scripts.common.files import read_json, write_csv
from scripts.common.job import Job, run
from scripts.common.prose import count
from scripts.common.terminal import say
from scripts.plant.birth import births_of_one_plant
from scripts.plant.contract import contract
from scripts.plant.deduplicate import KEY, deduplicate, why_nothing_is_left
from scripts.plant.watermark import percent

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


def totals(both: pl.DataFrame, tidy: dict[str, pl.DataFrame]) -> pl.DataFrame:
    rows = []
    for side in SIDES:
        missing, lateness = both.filter(pl.col(side).is_null()), tidy[side]["lateness_min"]
        rows.append(
            {
                "capture": side,
                "readings": len(tidy[side]),
                "lost": missing["shared"].sum(),
                "outside_its_period": (~missing["shared"]).sum(),
                "pct_of_union": percent(len(tidy[side]), len(both)),
                "late_pct": percent(int((lateness > 0).sum()), len(lateness)),
                "max_lateness_min": lateness.max(),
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
    headers = {side: [read_json(path) for path in job.input[f"{side}_headers"]] for side in SIDES}
    name, births = births_of_one_plant([*headers["ours"], *headers["theirs"]], job.params.settings["plant"])
    plant, tidy = contract(name, [birth for _, _, birth in births]), {}
    for side in SIDES:
        checked = pl.read_parquet(job.input[side], glob=False)
        if not checked["reason"].has_nulls():
            raise Refusal(why_nothing_is_left(checked, headers[side]))
        tidy[side] = deduplicate(checked, plant).tidy
    both = union(*tidy.values())
    table = totals(both, tidy)
    write_csv(table, job.output.totals)
    write_csv(losses(both), job.output.losses)
    say(
        f"while both ran, raw/ lost {count(table['lost'][0], 'reading')} that the other capture has, and the other "
        f"lost {table['lost'][1]:,}. Put both in raw/ to build from all {len(both):,}: {job.output.totals}"
    )


if __name__ == "__main__":
    run(main)
