"""Hold one file's columns against each other, and mend a unit or a sign that they plainly contradict."""

import math

import polars as pl

from scripts.battery.fields import COUNTERS, MICRO, RESTING_STATE, Repairs, has
from scripts.errors import Refusal
from scripts.units import SECOND, SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE

MAX_VOLTS = 1500  # above any pack on a cycler
CLEAR_FALL_VOLTS = 0.3  # no charge lowers a cell's voltage by so much
TIME_UNITS = {1e-3: "milliseconds", SECONDS_PER_MINUTE: "minutes", SECONDS_PER_HOUR: "hours", SECONDS_PER_DAY: "days"}
TIME_FACTORS = (*TIME_UNITS, 1 / SECONDS_PER_MINUTE, 1 / SECONDS_PER_HOUR)  # by which a test time may be off
TIME, CURRENT, VOLTAGE = pl.col("time"), pl.col("current"), pl.col("voltage")
WALL_STEP = pl.col("wall").diff().dt.total_microseconds() / SECOND
# As in `D`, `D_CC`, `CCD`, `DCH` and `CC DChg`. The first is tried first.
DISCHARGING, CHARGING = "^(d|ccd|ela)$|^d_|dch|disch", "^(c|ccc|cha|lad)$|^c_|chg|charg"
COULOMBS_PER_MILLIAMP_HOUR = 3.6
OVERRIDE = "State the true unit under `units` in `battery_files`."


def about(ratio: float | None, factor: float) -> bool:
    return bool(ratio and ratio > 0 and abs(math.log(ratio / factor)) < 0.3)


def typical(records: pl.DataFrame, top: pl.Expr, bottom: pl.Expr) -> float | None:
    """The ratio of two totals, over the records in which the first does not go back and the second advances."""
    pairs = records.select(top=top, bottom=bottom).filter(pl.col("top") >= 0, pl.col("bottom") > 0)
    # In tenths, so that neither a coarse column nor one long pause decides.
    parts = (
        pairs.group_by(pl.int_range(pl.len()) * min(10, len(pairs) // 3) // pl.len()).sum()
        if len(pairs) >= 3
        else pairs.clear()
    )
    ratio = (parts["top"] / parts["bottom"]).median()
    return ratio if isinstance(ratio, float) else None


def moved(records: pl.DataFrame, quantity: str) -> pl.Expr:
    """How far the counters of this quantity moved in each record. A reset to zero counts as no record."""
    charge, discharge, net, unsigned = COUNTERS[quantity]
    names = (
        [charge, discharge]
        if has(records, charge) and has(records, discharge)
        else [net if has(records, net) else unsigned]
    )
    reset = pl.any_horizontal(pl.col(name).abs() < pl.col(name).abs().shift() / 2 for name in names)
    return pl.when(~reset).then(pl.sum_horizontal(pl.col(name).diff().abs() for name in names))


def against_the_integral(records: pl.DataFrame, quantity: str, rate: pl.Expr) -> float | None:
    """How many times as far its counters move."""
    if not any(has(records, name) for name in COUNTERS[quantity]):
        return None
    return typical(records, moved(records, quantity), rate.abs() * TIME.diff() / SECONDS_PER_HOUR)


def scaled(records: pl.DataFrame, names: list[str], factor: float) -> pl.DataFrame:
    return records.with_columns(pl.col(names) * factor)


def with_its_one_clock(records: pl.DataFrame) -> pl.DataFrame:
    """A lone `Time` is the step's if it starts again with most steps, and otherwise the test's, whatever its name."""
    clocks = [name for name in ("time", "step_time") if has(records, name)]
    if len(clocks) != 1:
        return records
    clock = pl.col(clocks[0])
    restarts = records.select((clock.diff() < 0).filter(pl.col("step_id").diff() != 0)).to_series()
    if len(restarts) < 2:
        return records
    of_steps = 2 * restarts.sum() >= len(restarts)
    return records.with_columns(step_time=pl.when(of_steps).then(clock), time=pl.when(not of_steps).then(clock))


def with_running_time(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """A time that keeps starting again is carried on, if the voltage or the cycles show that the rows are in order."""
    if has(records, "wall") or not has(records, "time") or records["time"].is_sorted():
        return records
    restarts = ((TIME.diff() < 0) & (TIME - TIME.min() <= 2 * TIME.diff().median())).fill_null(False)
    is_jagged_by_time = VOLTAGE.sort_by(TIME).diff().abs().sum() > 2 * VOLTAGE.diff().abs().sum()
    is_of_cycles = restarts.any() & (pl.col("cycle").diff() > 0).fill_null(False).filter(restarts).all()
    if not records.select(is_of_cycles | ((restarts.sum() > 1) & is_jagged_by_time)).item():
        return records
    repairs.note(records, "test time restarts", "The time carries on from the record before.", where=restarts)
    return records.with_columns(time=TIME + pl.when(restarts).then(TIME.shift()).otherwise(0).cum_sum())


def with_time(records: pl.DataFrame, units: dict[str, str], repairs: Repairs) -> pl.DataFrame:
    if not has(records, "time"):
        step, wall = pl.col("step_time"), pl.col("wall")
        restarts = (step.diff() < 0) | (pl.col("step_id").diff() != 0).fill_null(False)
        by_step = pl.when(restarts).then(step).otherwise(step.diff()).fill_null(step).cum_sum()
        by_wall = (wall - wall.min()).dt.total_microseconds() / SECOND
        return records.with_columns(time=by_step if has(records, "step_time") else by_wall)
    ratio, witness = typical(records, WALL_STEP, TIME.diff()), "wall clock"
    if ratio is None and "time" not in units:
        ratio, witness = against_the_integral(records, "capacity", CURRENT), "capacity counter"
        ratio = None if about(ratio, 1e-3) else ratio
    for factor in TIME_FACTORS:
        if about(ratio, factor):
            said = (
                f"is in {TIME_UNITS[factor]}"
                if "time" not in units and factor in TIME_UNITS
                else f"had to be multiplied by {factor:g}"
            )
            repairs.note(records, "time unit", f"By the {witness}, the test time {said}.")
            return scaled(records, ["time", "step_time"], factor)
    return records


def with_current(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    if has(records, "current"):
        return records
    charge, discharge = (pl.col(name).abs().diff().clip(0) for name in COUNTERS["capacity"][:2])
    if has(records, "power"):
        derived, origin = pl.col("power") / VOLTAGE, "it comes from power and voltage"
    elif has(records, "net_capacity"):
        derived, origin = pl.col("net_capacity").diff() * SECONDS_PER_HOUR / TIME.diff(), "it comes from the counter"
    elif has(records, "charge_capacity") and has(records, "discharge_capacity"):
        derived, origin = (charge - discharge) * SECONDS_PER_HOUR / TIME.diff(), "it comes from the counters"
    elif has(records, "state") and records["state"].str.contains(RESTING_STATE).all():
        derived, origin = pl.lit(0.0), "it is zero, since the file is one rest"
    else:
        raise Refusal(
            "it has no column of current, and nothing shows that it is a rest. Export it with the current, "
            "or name its column in `battery_files`, as in `columns: {current: I1}`."
        )
    repairs.note(records, "current derived", f"There is no current column, so {origin}.")
    return records.with_columns(
        current=pl.when(derived.is_finite()).then(derived).fill_null(strategy="forward").fill_null(0)
    )


def in_true_units(
    records: pl.DataFrame, units: dict[str, str], stated: dict[str, str], repairs: Repairs
) -> pl.DataFrame:
    """A header in base units over values in thousandths is mended. Any other factor of a thousand is refused."""

    def mend(quantity: str, evidence: str) -> pl.DataFrame:
        names = COUNTERS.get(quantity, [quantity])
        if quantity in stated or any(units.get(name, "").startswith(("m", *MICRO)) for name in names):
            raise Refusal(f"its {quantity} is a thousand times what {evidence}, and a header must be wrong. {OVERRIDE}")
        repairs.note(
            records,
            f"{quantity} unit",
            f"The {quantity} is a thousand times what {evidence}, so it was read as thousandths.",
        )
        return scaled(records, names, 1e-3)

    if (
        records.select(VOLTAGE.abs().max() > MAX_VOLTS).item()
        and "voltage" not in stated
        and records.select(VOLTAGE.abs().median() > 50).item()
    ):
        records = mend("voltage", "a cell could show")
    charge = against_the_integral(records, "capacity", CURRENT)
    if about(charge, 1e-3):
        records = mend("current", "the capacity counter allows")
    elif about(charge, 1e3):
        records = mend("capacity", "the current allows")
    elif charge and abs(charge / COULOMBS_PER_MILLIAMP_HOUR - 1) < 0.02 and "capacity" not in stated:
        repairs.note(records, "capacity unit", "The counter is 3.6 times what the current allows, as coulombs are.")
        records = scaled(records, COUNTERS["capacity"], 1 / COULOMBS_PER_MILLIAMP_HOUR)
    energy = against_the_integral(records, "energy", CURRENT * VOLTAGE)
    if about(energy, 1e-3):
        records = mend("voltage", "the energy counter allows")
    elif about(energy, 1e3):
        records = mend("energy", "current and voltage allow")
    return records


def stated_direction(records: pl.DataFrame) -> pl.Expr:
    """+1 for charge and −1 for discharge, by the state column or else by which counter moves."""
    if not any(has(records, name) for name in ("state", *COUNTERS["capacity"])):
        return pl.lit(None)
    state = pl.col("state").str.to_lowercase()
    by_state = pl.when(state.str.contains(DISCHARGING)).then(-1).when(state.str.contains(CHARGING)).then(1)
    charge, discharge = (pl.col(name).abs().diff().clip(0) for name in COUNTERS["capacity"][:2])
    net = pl.col("net_capacity").diff()
    # A counter that is called net and never falls may simply have no sign.
    by_net = pl.when((net < 0).sum() > 0.05 * (net != 0).sum()).then(net)
    plain = ((charge - discharge) / (charge + discharge)).fill_nan(0).round()
    by_counter = plain.fill_null(by_net).sign().replace(0, None)
    return by_state if has(records, "state") and records.select(by_state.count()).item() else by_counter


def falls_on_charge(records: pl.DataFrame) -> bool:
    """Whether the voltage goes against a steady current, in both directions or far. Sparse records show this too."""
    steady = records.select(way=CURRENT.sign(), rise=VOLTAGE.diff() * TIME.diff().sign()).filter(
        pl.col("way") != 0, pl.col("way").diff() == 0
    )
    rise = pl.col("rise")
    trends = steady.group_by("way").agg(net=(rise * pl.col("way")).sum(), whole=rise.abs().sum())
    is_shown = len(trends) == 2 or (trends["net"] < -CLEAR_FALL_VOLTS).any()
    return bool(is_shown and (trends["net"] < -0.8 * trends["whole"]).all())


def with_true_sign(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    flowing = CURRENT.abs() > 0.01 * CURRENT.abs().max()
    directions, agree = records.select(CURRENT, direction=stated_direction(records).cast(pl.Int8)), {}
    if has(directions, "direction"):
        step = records["step_id"].fill_null(0).rle_id()
        directions = directions.with_columns(pl.col("direction").forward_fill().backward_fill().over(step))
        witnessed = directions.filter(flowing).filter(pl.len().over("direction") >= 3)
        agree = dict(witnessed.group_by("direction").agg((CURRENT.sign() == pl.col("direction")).mean()).iter_rows())
    charge_wrong, discharge_wrong = (agree.get(direction, 1) < 0.1 for direction in (1, -1))
    if not agree.keys() & {1, -1}:
        # With nothing else to go by: voltage rises when the current steps up.
        jumps = records.select(CURRENT.diff(), VOLTAGE.diff()).filter(
            CURRENT.abs() > 0.2 * CURRENT.abs().max(), VOLTAGE != 0
        )
        against = jumps.select((CURRENT * VOLTAGE < 0).mean()).item() if len(jumps) >= 4 else 0
        charge_wrong = against > 0.9 or falls_on_charge(records)
        if 0.3 < against <= 0.9 and (records["current"] >= 0).all():
            raise Refusal(
                "its current has no sign, though the voltage shows discharges. Export it with the state column."
            )
    if charge_wrong:
        repairs.note(
            records, "current sign", "The current was positive on discharge, and was reversed.", where=CURRENT != 0
        )
        records = records.with_columns(current=0.0 - CURRENT)
    elif discharge_wrong:
        wrong = (pl.lit(directions["direction"]) < 0) & (CURRENT > 0)
        repairs.note(
            records, "current sign", "The current had no sign, and was made negative on discharge.", where=wrong
        )
        records = records.with_columns(current=pl.when(wrong).then(-CURRENT).otherwise(CURRENT))
    return records


def without_zero_times(records: pl.DataFrame, repairs: Repairs) -> pl.DataFrame:
    """Some exports put a test time of zero on the first row of a step."""
    before, after = TIME.shift(), TIME.shift(-1).fill_null(TIME.shift())
    lapse = (
        (TIME == 0)
        & (before + pl.when(after > 0).then("step_time").fill_null(0) > 0)
        & (after >= before)
        & (before >= TIME.shift(2).fill_null(0))
        & (pl.col("record").diff() > 0).fill_null(True)
    )
    repairs.note(records, "test time of zero", "It was placed after the record before, by its step time.", where=lapse)
    mended = pl.min_horizontal(before + pl.col("step_time").fill_null(0), TIME.shift(-1))
    return records.with_columns(time=pl.when(lapse).then(mended).otherwise(TIME))


def normalise(records: pl.DataFrame, units: dict[str, str], stated: dict[str, str], repairs: Repairs) -> pl.DataFrame:
    """`units` are those that the header or the settings gave, and `stated` those of the settings alone."""
    records = with_running_time(without_zero_times(with_its_one_clock(records), repairs), repairs)
    records = with_current(with_time(records, units, repairs), repairs)
    return with_true_sign(in_true_units(records, units, stated, repairs), repairs)
