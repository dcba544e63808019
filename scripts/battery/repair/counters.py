"""The charge and energy that passed in each record: by the instrument's counters, or else by integration."""

import polars as pl

from scripts.battery.fields import COUNTERS, Repairs, has
from scripts.battery.repair.halves import PULSE_SECONDS
from scripts.units import SECONDS_PER_HOUR

# An interval is a gap if it is this many times its step's usual one, and at least this many seconds.
GAP_FACTOR, GAP_SECONDS = 20, 600
AGREEMENT = 0.02
UNIT = {"capacity": "Ah", "energy": "Wh"}
# Between two steps a shorter one is a gap too, if the step time shows that it belongs to neither.
GAP_BETWEEN_STEPS = 30
FIRST = pl.col("opens_step")
LEAD_IN = pl.min_horizontal(pl.col("step_time").clip(0), pl.when(pl.col("step_time").is_not_null()).then("running"))


def with_shares(records: pl.DataFrame) -> pl.DataFrame:
    """How long each record's `own` rate held, and the one `before` it. Across a step's start each side has its part."""
    records = records.with_columns(
        seconds=pl.when("gap").then(pl.when(FIRST).then(LEAD_IN).fill_null(0)).otherwise("running")
    )
    seconds = pl.col("seconds")
    own = pl.when(FIRST & ~pl.col("passing")).then(pl.min_horizontal(seconds, LEAD_IN)).otherwise(seconds / 2)
    return records.with_columns(own=own).with_columns(before=seconds - pl.col("own")).drop("seconds")


def integrated(rate: pl.Expr) -> dict[str, pl.Expr]:
    """What went in and what came out, by trapezoids, and how much of each was `own`: at this record's rate."""
    own, before = pl.col("own"), pl.col("before")
    integrals = {}
    for name, side in {"inward": rate.clip(0), "outward": (-rate).clip(0)}.items():
        integrals[name] = ((side * own + side.shift() * before) / SECONDS_PER_HOUR).fill_null(0)
        integrals[f"own_{name}"] = pl.when(FIRST).then(side * own / SECONDS_PER_HOUR).otherwise(integrals[name])
    return integrals


def increments(
    records: pl.DataFrame, counter: pl.Expr, into: int, out_of: int, either_way: bool = False
) -> tuple[pl.Expr, pl.Expr]:
    """A counter's advance in each record, and where it was reset. It counts `into` times in and `out_of` times out.

    At a step's start or where it shrinks, it either went on or began again from zero. The integral says which. The
    step before may have ended at its last record, and after an unlogged stretch this one may have only just begun.
    """
    # Each is worked out once, since an expression would be again wherever it is used.
    table = records.select(
        FIRST,
        "unlogged",
        counter=counter,
        expected=into * pl.col("inward") + out_of * pl.col("outward"),
        own=into * pl.col("own_inward") + out_of * pl.col("own_outward"),
    )
    counter, expected, own, onward = map(pl.col, ("counter", "expected", "own", "onward"))
    size = counter.abs()
    is_back = (size.shift(-1) >= size.shift()) & (size.shift(-1) - size > 3 * expected.shift(-1).abs())
    is_dropout = (size < size.shift() / 2) & is_back & ~FIRST & ~FIRST.shift(-1)
    table = table.with_columns(
        counter=pl.when(~is_dropout.fill_null(False)).then(counter).forward_fill().backward_fill()
    )
    table = table.with_columns(onward=counter.diff().abs() if either_way else counter.diff())

    def miss(advance: pl.Expr) -> pl.Expr:
        least = pl.when("unlogged").then(0.0).otherwise(own)
        return pl.min_horizontal((advance - each).abs() for each in (least, own, expected))

    is_afresh = miss(counter) < miss(onward)
    table = table.with_columns(reset=(is_afresh & (FIRST | (size < size.shift()))).fill_null(False))
    advance = table.select(pl.when("reset").then(counter).otherwise(onward).fill_null(0)).to_series()
    return pl.lit(advance), pl.lit(table["reset"])


def counted(records: pl.DataFrame, quantity: str) -> tuple[pl.Expr, pl.Expr, pl.Expr] | None:
    """In, out, and where a counter was reset. `records` holds the integrals as `inward` and `outward`."""
    charge, discharge, net, unsigned = COUNTERS[quantity]
    inward, outward = pl.col("inward"), pl.col("outward")

    def alive(*names: str) -> bool:
        return all(has(records, name) for name in names) and any(
            records[name].min() != records[name].max() for name in names
        )

    if alive(charge, discharge):
        (up, up_reset), (down, down_reset) = (
            increments(records, pl.col(charge).abs(), 1, 0),
            increments(records, pl.col(discharge).abs(), 0, 1),
        )
        return up.clip(0), down.clip(0), up_reset | down_reset
    name = net if alive(net) else unsigned
    if not alive(name):
        return None
    # Whatever its name says, a counter has a sign if it falls while the cell discharges.
    falling = records.select(
        (pl.col(name).diff().filter(~FIRST & (outward > inward)).sign().mean() < 0).fill_null(False)
    ).item()
    if falling:
        change, reset = increments(records, pl.col(name), 1, -1)
        return change.clip(0), (-change).clip(0), reset
    change, reset = increments(records, pl.col(name), 1, 1, either_way=True)
    direction = pl.col("current").sign().replace(0, None)
    discharging = (
        direction.forward_fill().backward_fill().over("step_number").fill_null(direction.forward_fill()).fill_null(1)
        < 0
    )
    size = change.abs()
    return pl.when(discharging).then(0.0).otherwise(size), pl.when(discharging).then(size).otherwise(0.0), reset


def is_passing() -> pl.Expr:
    """Where a drive cycle with no step column passes through zero, which only seems to start a step."""
    running = pl.col("running")
    is_brief = running.sum().over("step_number") <= PULSE_SECONDS
    keeps_pace = pl.all_horizontal((running.shift(side) - running).abs() < running / 4 for side in (1, -1))
    return (pl.col("steps_inferred") & LEAD_IN.is_null() & keeps_pace & (is_brief | is_brief.shift())).fill_null(False)


def with_throughput(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """Add `capacity_in`, `capacity_out`, `energy_in` and `energy_out`. The first record is the baseline.

    `uncounted` marks a record before which some charge passed that nothing shows.
    """
    running = pl.col("running")
    usual_interval = (
        running.filter(~FIRST & (running > 0))
        .quantile(0.9, "lower")
        .over("step_number")
        .fill_null(running.quantile(0.9, "lower"))
    )
    records, usual = records.with_columns(usual=usual_interval), pl.col("usual")
    # Before a step's first record, the step time vouches for its share of a long interval.
    unexplained = running - pl.when(FIRST).then("step_time").fill_null(0)
    between_steps = FIRST & pl.col("step_time").is_not_null() & (unexplained > GAP_BETWEEN_STEPS)
    records = records.with_columns(
        gap=((unexplained > GAP_SECONDS) & (unexplained > GAP_FACTOR * usual))
        | (between_steps & (unexplained > GAP_FACTOR * usual.shift())).fill_null(False),
        unlogged=FIRST & pl.col("step_time").is_null() & (running > 1.5 * usual),
        passing=is_passing(),
        uncounted=False,
    )
    records, has_counters = with_shares(records.drop("usual")), []
    for quantity, rate in {"capacity": pl.col("current"), "energy": pl.col("power")}.items():
        records = records.with_columns(**integrated(rate))
        names = f"{quantity}_in", f"{quantity}_out"
        if found := counted(records, quantity):
            has_counters.append(quantity)
            records = records.with_columns(found[0].alias(names[0]), found[1].alias(names[1]), reset=found[2])
            repairs.note(
                records,
                f"{quantity} counter reset",
                "It began again inside a step, and was added up.",
                where=pl.col("reset") & ~FIRST,
            )
            cross_check(records, quantity, repairs)
            continue
        records = records.with_columns(pl.col("inward").alias(names[0]), pl.col("outward").alias(names[1]))
        if quantity == "energy" and "capacity" in has_counters:
            voltage = ((pl.col("voltage") + pl.col("voltage").shift().fill_null(0)) / 2).abs()
            voltage = pl.when(FIRST).then(pl.col("voltage").abs()).otherwise(voltage)
            records = records.with_columns(
                energy_in=pl.col("capacity_in") * voltage, energy_out=pl.col("capacity_out") * voltage
            )
        if records.select((rate != 0).any()).item():
            repairs.note(records, f"{quantity} integrated", f"There is no working {quantity} counter.")
        if quantity == "capacity":
            records = records.with_columns(uncounted=pl.col("gap") & (rate.abs() + rate.abs().shift() > 0))
            repairs.note(records, "gap", "Nothing was integrated across it.", where=pl.col("uncounted"))
    return records.drop("gap", "unlogged", "passing", "own", "before", *integrated(running), "reset", strict=False)


def cross_check(records: pl.DataFrame, quantity: str, repairs: Repairs) -> None:
    for way, counter, integral in [("charge", f"{quantity}_in", "inward"), ("discharge", f"{quantity}_out", "outward")]:
        by_counter, by_integral = float(records[counter].sum()), float(records[integral].sum())
        scale = max(by_counter, by_integral, 0.01 * float((records["inward"] + records["outward"]).sum()))
        if abs(by_counter - by_integral) > AGREEMENT * scale:
            unit = UNIT[quantity]
            detail = (
                f"On {way} the counter gives {by_counter:.6g} {unit} and integration {by_integral:.6g} {unit}. "
                f"The counter was kept."
            )
            repairs.note(records, f"{quantity} disagrees", detail)
