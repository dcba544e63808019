"""Number a test's records, steps and cycles, and name each step's kind."""

import polars as pl

from scripts.battery.fields import Repairs, has, has_record_numbers

RESTING = 1e-4  # of the test's highest current
MIXED = 0.1  # of a step's throughput, in its lesser direction
HALF_CYCLE = 0.1  # of the largest; a smaller reversal is a pulse
CURRENT = pl.col("current")


def with_steps(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    if records["numbered"].any():
        records = records.with_columns(step_number="step_count", record_number="record")
        return records.with_columns(opens_step=(pl.struct("cycle", "step_count").rle_id().diff() != 0).fill_null(True))
    flowing = CURRENT.abs() > 10 * RESTING * CURRENT.abs().max()
    direction = pl.when(flowing).then(CURRENT.sign()).otherwise(0).cast(pl.Int8)
    marks = [pl.col(name).forward_fill().backward_fill() for name in ("step_id", "step_count") if has(records, name)]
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


def inferred_cycles(steps: pl.DataFrame) -> pl.Series:
    """From 0. A cycle begins where the test turns back to the direction that it started in."""
    net = pl.col("inward") - pl.col("outward")
    direction = pl.when(pl.col("kind") != "Rest").then(net.sign().replace(0, None))
    halves = steps.with_columns(direction=direction).with_columns(
        size=net.sum().abs().over(pl.col("direction").forward_fill().rle_id())
    )
    major = pl.when(pl.col("size") >= HALF_CYCLE * pl.col("size").max()).then("direction").forward_fill()
    return halves.select(
        ((major.diff() != 0) & (major == major.drop_nulls().first())).fill_null(False).cum_sum()
    ).to_series()


def with_cycles(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """Add `cycle_number` and `step_type`. The records need their throughput."""
    place = records["opens_step"].cum_sum() - 1  # of each record's step
    steps = records.group_by(place, maintain_order=True).agg(
        index=pl.col("cycle").drop_nulls().last(),
        inward=pl.col("capacity_in").sum(),
        outward=pl.col("capacity_out").sum(),
        current=CURRENT.abs().mean(),
        net=CURRENT.sum(),
        said=pl.col("state").drop_nulls().first().cast(pl.String),
    )
    inward, outward = pl.col("inward"), pl.col("outward")
    kind = (
        pl.when((RESTING * CURRENT.max() >= CURRENT) | pl.col("said").str.contains("(?i)^(r|rest|pause|ocv)$"))
        .then(pl.lit("Rest"))
        .when(pl.min_horizontal(inward, outward) > MIXED * (inward + outward))
        .then(pl.lit("Mixed"))
        .when(pl.col("net") > 0)
        .then(pl.lit("Charge"))
        .otherwise(pl.lit("Discharge"))
    )
    steps = steps.with_columns(kind=kind, index=pl.col("index").forward_fill().backward_fill())
    index, label = pl.col("index"), pl.col("kind")
    if records["numbered"].any():
        label = pl.col("said").fill_null(label)
    elif steps["index"].n_unique() > 1:
        # A resumed test counts from the start again.
        index = index.first() + pl.when(index.diff() < 0).then(1).otherwise(index.diff()).fill_null(0).cum_sum()
        repairs.note(records, "cycle index restarts", "The count carries on.", where=pl.col("cycle").diff() < 0)
    else:
        inferred = inferred_cycles(steps)
        index = index.fill_null(1) + inferred
        if inferred[-1]:
            repairs.note(
                records,
                "cycles inferred",
                f"The cycle index never moves, and the current shows {inferred[-1] + 1} cycles.",
            )
    return records.hstack(steps.select(cycle_number=index, step_type=label.cast(pl.Categorical))[place])
