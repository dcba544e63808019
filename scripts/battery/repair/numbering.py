"""Number a test's records, steps and cycles, and name each step's kind."""

import polars as pl

from scripts.battery.accounts import Counting, Cycling
from scripts.battery.fields import RESTING_STATE, Repairs, has, has_record_numbers
from scripts.battery.repair.cycles import count
from scripts.battery.repair.halves import flows, halves

RESTING = 1e-4  # of the test's highest current
MIXED = 0.1  # of a step's throughput, in its lesser direction
HEADING_LINES = 3  # that an export may put between two steps
CURRENT = pl.col("current")


def with_steps(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    if records["numbered"].any():
        records = records.with_columns(step_number="step_count", record_number="record", steps_inferred=False)
        return records.with_columns(opens_step=(pl.struct("cycle", "step_count").rle_id().diff() != 0).fill_null(True))
    flowing = CURRENT.abs() > 10 * RESTING * CURRENT.abs().max()
    direction = pl.when(flowing).then(CURRENT.sign()).otherwise(0).cast(pl.Int8)
    marks = [pl.col(name).forward_fill().backward_fill() for name in ("step_id", "step_count") if has(records, name)]
    records = records.with_columns(steps_inferred=not marks)
    if not marks:
        repairs.note(
            records, "steps inferred", "There is no step column, so a step is a run of charge, discharge or rest."
        )
        marks = [direction]
    # A loop over one step shows only in the cycle index, which some instruments also advance just after the start.
    looped = (pl.col("cycle").diff() > 0) & (pl.col("step_time").diff() < 0).fill_null(direction.diff() != 0)
    resumed = pl.col("time").diff() < -2
    opens = pl.any_horizontal(*(mark.diff() != 0 for mark in marks), looped, resumed).fill_null(False) | (
        pl.int_range(pl.len()) == 0
    )
    return records.with_columns(
        opens_step=opens,
        step_number=opens.cast(pl.Int64).cum_sum(),
        record_number=pl.col("record") if has_record_numbers(records) else pl.int_range(1, pl.len() + 1),
    )


def step_facts(records: pl.DataFrame) -> pl.DataFrame:
    """A row for each step, with its `step_type`. The records need their throughput."""
    # A gap before a step may be a pause, unless rows were set aside there.
    records = records.with_columns(lacks_lines=(pl.col("line").diff() > HEADING_LINES).fill_null(False))
    steps = records.group_by(records["opens_step"].cum_sum(), maintain_order=True).agg(
        vendor_cycle=pl.col("cycle").drop_nulls().last(),
        vendor_step=pl.col("step_count").drop_nulls().first(),
        step_number=pl.col("step_number").first(),
        step_id=pl.col("step_id").drop_nulls().first(),
        charge_capacity__Ah=pl.col("capacity_in").sum(),
        discharge_capacity__Ah=pl.col("capacity_out").sum(),
        duration__s=pl.col("running").sum(),
        lead_in__s=pl.col("step_time").first(),  # for how long it had run at its first record
        start_voltage__V=pl.col("voltage").first(),
        min_voltage__V=pl.col("voltage").min(),
        max_voltage__V=pl.col("voltage").max(),
        has_hole=(pl.col("uncounted") & (~pl.col("opens_step") | pl.col("lacks_lines"))).any(),
        current=CURRENT.abs().mean(),
        net=CURRENT.mean(),
        said=pl.col("state").drop_nulls().unique(maintain_order=True),
    )
    inward, outward = pl.col("charge_capacity__Ah"), pl.col("discharge_capacity__Ah")
    said_to_rest = pl.col("said").list.eval(pl.element().cast(pl.String).str.contains(RESTING_STATE)).list.min()
    is_noise = (10 * RESTING * CURRENT.max() >= CURRENT) & (pl.col("net").abs() < CURRENT / 2)
    steps = steps.with_columns(resting=(RESTING * CURRENT.max() >= CURRENT) | is_noise | said_to_rest.fill_null(False))
    kind = (
        pl.when("resting")
        .then(pl.lit("Rest"))
        .when(pl.min_horizontal(inward, outward) > MIXED * (inward + outward))
        .then(pl.lit("Mixed"))
        .when(pl.col("net") > 0)
        .then(pl.lit("Charge"))
        .otherwise(pl.lit("Discharge"))
    )
    label = pl.col("said").list.first().cast(pl.String).fill_null(kind) if records["numbered"].any() else kind
    return steps.with_columns(pl.col("vendor_cycle").forward_fill().backward_fill(), step_type=label)


def carried_on(index: pl.Expr) -> pl.Expr:
    """A resumed test counts from the start again."""
    return index.first() + pl.when(index.diff() < 0).then(1).otherwise(index.diff()).fill_null(0).cum_sum()


def with_cycles(records: pl.DataFrame, asked: Counting, repairs: Repairs) -> tuple[pl.DataFrame, pl.DataFrame, Cycling]:
    """The records with `cycle_number` and `step_type`, and what the step table does not say of each step."""
    steps = step_facts(records)
    repairs.note(records, "cycle index restarts", "The count carries on.", where=pl.col("cycle").diff() < 0)
    vendor = steps.select(carried_on(pl.col("vendor_cycle").fill_null(1))).to_series()
    # Messages may number their steps within each cycle, and then their cycles cannot be told apart in any other way.
    steps_are_unique = steps["step_number"].is_unique().all()
    restarts = (steps["vendor_cycle"].diff() < 0).arg_true().to_list()
    counted = count(halves(flows(steps)), vendor.to_numpy(), restarts, asked if steps_are_unique else "vendor")
    vendor_step = pl.col("vendor_step")
    steps = steps.with_columns(cycle_number=pl.Series(counted.numbers)).with_columns(
        bdf_cycle=vendor if has(steps, "vendor_cycle") else pl.col("cycle_number"),
        bdf_step=pl.when(vendor_step.diff().fill_null(vendor_step + 1).fill_null(0).min() > 0)
        .then(vendor_step)
        .otherwise(pl.int_range(1, pl.len() + 1)),
    )
    place = records["opens_step"].cum_sum() - 1  # of each record's step
    records = records.hstack(steps.select("cycle_number", pl.col("step_type").cast(pl.Categorical))[place])
    if (differs := steps["cycle_number"] != vendor).any():
        ours, theirs = steps["cycle_number"].n_unique(), vendor.n_unique()
        if theirs == 1 and asked == "auto":
            repairs.note(records, "cycles inferred", f"{counted.reason}, and the current shows {ours:,} cycles.")
        else:
            detail = f"{counted.reason}. There are {ours:,} cycles where the vendor has {theirs:,}."
            repairs.note(records, "cycles recounted", detail, where=pl.lit(differs[place]))
    kept = ["vendor_cycle", "resting", "lead_in__s", "has_hole", "bdf_cycle", "bdf_step"]
    return records, steps.select(*kept, recounted=differs.any()), counted.cycling
