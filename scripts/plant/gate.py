"""Show the validation gate at work: clean readings from the capture, five of them broken on purpose."""

from datetime import datetime, timedelta
from typing import Any

import polars as pl

from scripts.common.files import read_json, write_csv
from scripts.common.job import Job, run
from scripts.plant.birth import Birth, births_of_one_plant
from scripts.plant.limits import plausible_ranges
from scripts.plant.validate import validate

CLEAN_ROWS = 300


def break_five(clean: pl.DataFrame, birth: Birth, settings: dict[str, Any]) -> pl.DataFrame:
    """Copies of clean rows, each with one fault. Where no tag has a range, the value is made infinite instead."""
    ranges = plausible_ranges(birth.tags, settings["unit_ranges"], settings["tag_ranges"])
    capped = [(name, high) for name, (_, high) in ranges.items() if high is not None]
    excess = {"tag": capped[0][0], "value": capped[0][1] + abs(capped[0][1]) + 1} if capped else {"value": float("inf")}
    # At a high acceleration the clock's slack spans years of plant time.
    slack = timedelta(minutes=min(settings["clock_slack_minutes"] * birth.acceleration_factor, 1e9))
    faults: dict[str, dict[str, Any]] = {
        "undeclared tag": {"tag": "undeclared_" + max((tag.name for tag in birth.tags), key=len)},
        "out of range": excess,
        "missing value": {"value": None},
        "unknown status": {"status": "Excellent"},
        "another year": {"event_time": clean["received_plant"].sort()[-1] + slack + timedelta(days=366)},
    }
    rows = [
        clean.row(index % len(clean), named=True) | change | {"broken_on_purpose": fault}
        for index, (fault, change) in enumerate(faults.items())
    ]
    return pl.DataFrame(rows, schema=clean.schema)


def gate(checked: pl.LazyFrame, headers: list[dict[str, Any]], settings: dict[str, Any]) -> pl.DataFrame:
    plant, births = births_of_one_plant(headers, settings["plant"])
    began = min(datetime.fromisoformat(header["first_arrival"]) for header in headers if header["first_arrival"])
    sound = checked.filter(pl.col("reason").is_null()).head(CLEAN_ROWS).collect()
    birth = next(birth for _, _, birth in births if birth.id == sound["birth"][0])
    clean = sound.filter(birth=birth.id).with_columns(plant=pl.lit(plant), broken_on_purpose=pl.lit(None, pl.String))
    rows = validate(pl.concat([break_five(clean, birth, settings), clean]), plant, birth, began, settings)
    return rows.select(
        "broken_on_purpose",
        pl.col("reason").alias("caught_by"),
        pl.col("reason").is_null().alias("passed"),
        *["tag", "value", "status", "event_time"],
    ).with_row_index("row")


def main(job: Job) -> None:
    headers = [read_json(path) for path in job.input.headers]
    write_csv(gate(pl.scan_parquet(job.input.checked, glob=False), headers, job.params.settings), job.output.gate)


if __name__ == "__main__":
    run(main)
