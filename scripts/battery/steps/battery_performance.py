"""Each cycle's performance, each cell's life and each pulse's state of charge, by what is stated of the cells."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from scripts.battery.accounts import IDS, CellSizes, TestSummary
from scripts.battery.analysis.life import life, with_retention
from scripts.battery.analysis.state_of_charge import with_state_of_charge
from scripts.battery.repair.halves import WAYS
from scripts.battery.tables.export import link_into
from scripts.errors import Refusal
from scripts.formats.records import read_json
from scripts.formats.tables import write_result
from scripts.workflow.job import Job, run, typed
from scripts.workflow.working_files import sweep

# The most Ah that one of each size can hold. A file's own value that implies more is its program's default.
PLAUSIBLE = {"mass_mg": 0.006, "area_cm2": 0.1, "nominal_Ah": 2}
PULSE_COLUMNS = """
cycle_number step_number state_of_charge__pct current__A duration__s ^resistance_.*$ first_resistance__Ohm
first_record__s test_time__s ^.*_before__.*$ net_charge__Ah soc_counted_from soc_capacity__Ah
"""
CELLS = pl.Schema(
    dict.fromkeys([*IDS, "group", "clock", "start", "cycle_is", "capacity_is", "efficiency_is"], pl.String())
    | dict.fromkeys(["cycles", "complete_cycles", "first_cycle"], pl.Int64())
    | {
        "first_cycle_efficiency__pct": pl.Float64(),
        "reference_cycle": pl.Int64(),
        "reference_capacity__Ah": pl.Float64(),
    }
    | {"last_retention__pct": pl.Float64(), "reached_80_pct": pl.Boolean(), "cycles_to_80_pct": pl.Int64()}
    | {"life": pl.String()}
    | dict.fromkeys(["throughput__Ah", "one_c__A", *PLAUSIBLE], pl.Float64())
    | {"sizes_from_file": pl.String()}
)


@dataclass(frozen=True)
class StatedCell:
    """What `battery_files` says of a cell."""

    group: str | None = None
    mass_mg: float | None = None
    area_cm2: float | None = None
    nominal_Ah: float | None = None
    reference_cycle: int | None = None
    start_soc_pct: float | None = None


@dataclass(frozen=True)
class Performance:
    cycles: pl.DataFrame
    cell: pl.DataFrame
    pulses: pl.DataFrame


def sizes(summary: TestSummary, stated: StatedCell, largest: float) -> tuple[CellSizes, list[str]]:
    """The cell's, and which of them come from its files. `largest` is the most Ah that it was seen to hold."""
    cell, from_file = CellSizes(stated.mass_mg, stated.area_cm2, stated.nominal_Ah), []
    for name, most in PLAUSIBLE.items():
        value = next(filter(None, (getattr(part.source.cell, name) for part in summary.test.parts)), None)
        if getattr(cell, name) is None and value and largest <= most * value:
            cell = replace(cell, **{name: value})
            from_file.append(name)
    return cell, from_file


def require_amp_hours(summary: TestSummary, nominal: float | None, measured: float | None) -> None:
    if nominal and measured and 500 < nominal / measured < 2000:
        raise Refusal(
            f"raw/{summary.test.parts[0].file}: its `nominal_Ah` in `battery_files`, {nominal:g}, is about a thousand "
            f"times what the cell holds. Give it in Ah, as {nominal / 1000:g}."
        )


def ratio(top: pl.Expr, bottom: pl.Expr | float | None, factor: float = 1) -> pl.Expr:
    """Null where there is nothing to divide by."""
    bottom = bottom if isinstance(bottom, pl.Expr) else pl.lit(bottom, pl.Float64)
    return pl.when(bottom > 0).then(factor * top / bottom)


def specific(cell: CellSizes) -> dict[str, pl.Expr]:
    capacity, energy = (
        {way: pl.col(f"{way}_{name}") for way in WAYS.values()} for name in ("capacity__Ah", "energy__Wh")
    )
    return {
        **{f"{way}_capacity__mAh_g": ratio(capacity[way], cell.mass_mg, 1e6) for way in WAYS.values()},
        **{f"{way}_energy__Wh_kg": ratio(energy[way], cell.mass_mg, 1e6) for way in WAYS.values()},
        **{f"{way}_capacity__mAh_cm2": ratio(capacity[way], cell.area_cm2, 1e3) for way in WAYS.values()},
        **{f"{way}_capacity__pct_nominal": ratio(capacity[way], cell.nominal_Ah, 100) for way in WAYS.values()},
    }


def by_cycle(
    pairs: pl.DataFrame, summary: TestSummary, stated: StatedCell, cell: CellSizes, one_c: float | None
) -> pl.DataFrame:
    """`pairs` has each cycle's `returned` capacity, and its retention."""
    complete, is_half_cell = pl.col("partial").is_null(), summary.cycling.charge_returns
    stored = pl.col("discharge_capacity__Ah" if is_half_cell else "charge_capacity__Ah")
    throughput = pl.col("moved__Ah").cum_sum()
    other_conditions = pl.when(~pl.col("regular") & ~pl.col("check_up")).then(
        pl.lit("not at the regular rate or limits")
    )
    return pairs.select(
        *IDS,
        pl.lit(stated.group, pl.String).alias("group"),
        "cycle_number",
        "vendor_cycle",
        pl.when(pl.lit(summary.test.clock == "dated")).then("start_time").alias("start_time"),
        complete.alias("complete"),
        "check_up",
        pl.coalesce("partial", other_conditions).alias("remark"),
        *(f"{way}_{name}" for name in ("capacity__Ah", "energy__Wh") for way in WAYS.values()),
        coulombic_efficiency__pct=pl.when(complete).then(ratio(pl.col("returned"), stored, 100)),
        # A half cell's energy is mostly that of its counter electrode.
        energy_efficiency__pct=pl.when(complete & pl.col("is_positive") & (not is_half_cell)).then(
            ratio(pl.col("discharge_energy__Wh"), pl.col("charge_energy__Wh"), 100)
        ),
        retention__pct="retention__pct",
        reference_cycle="reference_cycle",
        **{
            f"mean_{way}_voltage__V": pl.when("is_positive", pl.col(f"{way}_current__A") > 0).then(
                ratio(pl.col(f"{way}_energy__Wh"), pl.col(f"{way}_capacity__Ah"))
            )
            for way in WAYS.values()
        },
        **{f"{way}_c_rate": ratio(pl.col(f"{way}_current__A"), one_c) for way in WAYS.values()},
        throughput__Ah=throughput,
        equivalent_full_cycles=ratio(throughput, one_c, 0.5),
        **specific(cell),
    )


def performance(summary: TestSummary, stated: StatedCell, pairs: pl.DataFrame, pulses: pl.DataFrame) -> Performance:
    test, cycling = summary.test, summary.cycling
    returning, storing = ("charge", "discharge") if cycling.charge_returns else ("discharge", "charge")
    largest = pairs.select(pl.max_horizontal(f"{way}_capacity__Ah" for way in WAYS.values()).median()).item()
    cell, from_file = sizes(summary, stated, largest)
    pairs, reference = with_retention(pairs.with_columns(returned=f"{returning}_capacity__Ah"), stated.reference_cycle)
    reference_capacity = pairs.filter(cycle_number=pl.lit(reference)).select(pl.col("returned").first()).item()
    require_amp_hours(summary, stated.nominal_Ah, reference_capacity)
    one_c = cell.nominal_Ah or reference_capacity
    cycles = by_cycle(pairs, summary, stated, cell, one_c)
    # A half cell that is counted charge first has its first discharge in no pair.
    has_first = pairs["paired"] & (cycling.discharge_first or not cycling.charge_returns)
    first = cycles.filter(has_first).select(pl.col("cycle_number", "coulombic_efficiency__pct").first()).row(0)
    lived = life(pairs, reference, stated.reference_cycle)
    row = {
        "device_id": test.device_id,
        "test_id": test.test_id,
        "group": stated.group,
        "clock": test.clock,
        "start": summary.start or None,
        "cycle_is": "discharge, then charge" if cycling.discharge_first else "charge, then discharge",
        "capacity_is": returning,
        "efficiency_is": f"{returning} over {storing}",
        "cycles": len(cycles),
        "complete_cycles": cycles["complete"].sum(),
        "first_cycle": first[0],
        "first_cycle_efficiency__pct": first[1],
        "reference_cycle": reference,
        "reference_capacity__Ah": reference_capacity,
        "last_retention__pct": lived.last_retention,
        "reached_80_pct": None if reference is None else lived.end is not None,
        "cycles_to_80_pct": lived.end,
        "life": lived.words,
        "throughput__Ah": cycles["throughput__Ah"][-1],
        "one_c__A": one_c,
        **asdict(cell),
        "sizes_from_file": ", ".join(from_file) or None,
    }
    pulses = with_state_of_charge(pulses, cell.nominal_Ah, stated.start_soc_pct)
    pulses = pulses.select(*IDS, pl.lit(stated.group, pl.String).alias("group"), *PULSE_COLUMNS.split())
    return Performance(cycles, pl.DataFrame([row], CELLS), pulses)


def rounded(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """To more digits than any cycler measures, and fewer than show how floats add up."""
    return pl.concat(tables, how="vertical_relaxed").with_columns(pl.col(pl.Float64).round_sig_figs(10))


def main(job: Job) -> None:
    found: dict[tuple[str, str], Performance] = {}
    for summaries, *paths in zip(job.input.summaries, job.input.pairs, job.input.pulses, strict=True):
        pairs, pulses = map(pl.read_parquet, paths)
        for summary in read_json(summaries, list[TestSummary]):
            ids = {"device_id": summary.test.device_id, "test_id": summary.test.test_id}
            stated = typed(StatedCell, summary.test.stated(job.params.cells["battery_files"]))
            own = performance(summary, stated, pairs.filter(**ids), pulses.filter(**ids))
            found[summary.test.device_id, summary.test.test_id] = own
    tests = [found[key] for key in sorted(found)]
    write_result(rounded([test.cycles for test in tests]), job.output.performance_parquet, job.output.performance)
    write_result(rounded([test.cell for test in tests]), job.output.cells_parquet, job.output.cells)
    write_result(rounded([test.pulses for test in tests]), job.output.pulses_parquet, job.output.pulses)
    for name in ("differential", "pybamm"):
        link_into(job.output[name], [Path(folder, name) for folder in job.input.folders])
    sweep(Path(job.params.working), current=job.input)


if __name__ == "__main__":
    run(main)
