"""Each cycle's performance, each cell's life and each pulse's state of charge, by what is stated of the cells."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import polars as pl

from scripts.battery.accounts import Cell, TestSummary
from scripts.battery.tables.export import link_into
from scripts.errors import Refusal
from scripts.formats.files import write_csv
from scripts.formats.records import read_json
from scripts.workflow.job import Job, run, typed
from scripts.workflow.working_files import sweep

IDS = ["device_id", "test_id"]
WAYS = ["charge", "discharge"]
END_OF_LIFE, SUSTAINED = 80, 3  # percent, and for how many cycles
# The most Ah that one of each size can hold. A file's own value that implies more is its program's default.
PLAUSIBLE = {"mass_mg": 0.006, "area_cm2": 0.1, "nominal_Ah": 2}
CYCLE, RETENTION = pl.col("cycle_number"), pl.col("retention__pct")
CELLS = pl.Schema(
    dict.fromkeys([*IDS, "group", "clock", "start", "cycle_is", "efficiency_is"], pl.String())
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
class Stated:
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


def sizes(summary: TestSummary, stated: Stated, largest: float) -> tuple[Cell, list[str]]:
    """The cell's, and which of them come from its files. `largest` is the most Ah that it was seen to hold."""
    cell, from_file = Cell(stated.mass_mg, stated.area_cm2, stated.nominal_Ah), []
    for name, most in PLAUSIBLE.items():
        value = next(filter(None, (getattr(part.source.cell, name) for part in summary.test.parts)), None)
        if getattr(cell, name) is None and value and largest <= most * value:
            cell = replace(cell, **{name: value})
            from_file.append(name)
    return cell, from_file


def reference_of(pairs: pl.DataFrame, summary: TestSummary, stated: Stated) -> int | None:
    """The cycle whose capacity is 100%: the stated one, or else the first of the regular ones."""
    complete = pairs.filter(pl.col("partial").is_null())["cycle_number"]
    if stated.reference_cycle is None:
        return pairs.filter("regular").select(CYCLE.first()).item()  # type: ignore[no-any-return]
    if stated.reference_cycle not in complete:
        nearest = complete.sort().gather((complete.sort() - stated.reference_cycle).abs().arg_sort()[:1])
        remedy = f"The nearest that is complete is {nearest[0]}." if len(nearest) else "It has none, so take it out."
        raise Refusal(
            f"raw/{summary.test.parts[0].file}: its `reference_cycle` in `battery_files`, {stated.reference_cycle}, "
            f"is not a complete cycle. {remedy}"
        )
    return stated.reference_cycle


def ratio(top: pl.Expr, bottom: pl.Expr | float | None, factor: float = 1) -> pl.Expr:
    """Null where there is nothing to divide by."""
    bottom = bottom if isinstance(bottom, pl.Expr) else pl.lit(bottom, pl.Float64)
    return pl.when(bottom > 0).then(factor * top / bottom)


def specific(cell: Cell) -> dict[str, pl.Expr]:
    capacity, energy = ({way: pl.col(f"{way}_{name}") for way in WAYS} for name in ("capacity__Ah", "energy__Wh"))
    return {
        **{f"{way}_capacity__mAh_g": ratio(capacity[way], cell.mass_mg, 1e6) for way in WAYS},
        **{f"{way}_energy__Wh_kg": ratio(energy[way], cell.mass_mg, 1e6) for way in WAYS},
        **{f"{way}_capacity__mAh_cm2": ratio(capacity[way], cell.area_cm2, 1e3) for way in WAYS},
        **{f"{way}_capacity__pct_nominal": ratio(capacity[way], cell.nominal_Ah, 100) for way in WAYS},
    }


def by_cycle(
    pairs: pl.DataFrame, summary: TestSummary, stated: Stated, cell: Cell, one_c: float | None
) -> pl.DataFrame:
    """`pairs` has each cycle's `returned` capacity, and its `reference_cycle`."""
    complete, is_half_cell = pl.col("partial").is_null(), summary.cycling.charge_returns
    stored = pl.col("discharge_capacity__Ah" if is_half_cell else "charge_capacity__Ah")
    of_reference = pl.col("reference_cycle").replace_strict(pairs["cycle_number"], pairs["returned"], default=None)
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
        *(f"{way}_{name}" for name in ("capacity__Ah", "energy__Wh") for way in WAYS),
        coulombic_efficiency__pct=pl.when(complete).then(ratio(pl.col("returned"), stored, 100)),
        # A half cell's energy is mostly that of its counter electrode.
        energy_efficiency__pct=pl.when(complete & (not is_half_cell)).then(
            ratio(pl.col("discharge_energy__Wh"), pl.col("charge_energy__Wh"), 100)
        ),
        retention__pct=ratio(pl.col("returned"), of_reference, 100),
        reference_cycle="reference_cycle",
        **{
            f"mean_{way}_voltage__V": pl.when(pl.col(f"{way}_current__A") > 0).then(
                ratio(pl.col(f"{way}_energy__Wh"), pl.col(f"{way}_capacity__Ah"))
            )
            for way in WAYS
        },
        **{f"{way}_c_rate": ratio(pl.col(f"{way}_current__A"), one_c) for way in WAYS},
        throughput__Ah=throughput,
        equivalent_full_cycles=ratio(throughput, one_c, 0.5),
        **specific(cell),
    )


def end_of_life(cycles: pl.DataFrame) -> int | None:
    """The first of three in a row under 80%, or of all that are left. One bad cycle among good ones is not the end."""
    stays_under = pl.all_horizontal(
        (RETENTION.shift(-ahead) < END_OF_LIFE).fill_null(True) for ahead in range(SUSTAINED)
    )
    later = cycles.filter(pl.col("reference_cycle") < CYCLE)
    return later.filter(stays_under).select(CYCLE.first()).item()  # type: ignore[no-any-return]


def life(cycles: pl.DataFrame) -> dict[str, object]:
    """By the regular cycles. Where a schedule holds their capacity fixed, only the check-ups can show the end."""
    regular, check_ups = cycles.filter(pl.col("remark").is_null() & ~pl.col("check_up")), cycles.filter("check_up")
    if regular.is_empty():
        return {"life": "no complete cycle"}
    has_faded = regular.select(RETENTION.max() - RETENTION.min() > 1).item()
    check_ups = check_ups.filter(pl.col("reference_cycle").is_in(CYCLE.implode()))
    by_check_ups = not has_faded and len(check_ups) > 1
    judged, of = (check_ups, ", by its check-ups") if by_check_ups else (regular, "")
    end, (last, retention) = end_of_life(judged), judged.select(CYCLE, RETENTION).row(-1)
    words = f"not yet at 80%: {retention:.1f}% at cycle {last}" if end is None else f"under 80% from cycle {end}"
    return {
        "last_retention__pct": retention,
        "reached_80_pct": end is not None,
        "cycles_to_80_pct": end,
        "life": words + of,
    }


def with_state_of_charge(pulses: pl.DataFrame, stated: Stated, cell: Cell) -> pl.DataFrame:
    capacity = pl.coalesce(pl.lit(cell.nominal_Ah, pl.Float64), "measured__Ah")
    state, origin = 100 - ratio(pl.col("below_full__Ah"), capacity, 100), pl.col("full_at")
    if stated.start_soc_pct is not None:
        state, origin = (
            stated.start_soc_pct + ratio(pl.col("net_charge__Ah"), capacity, 100),
            pl.lit("the stated start"),
        )
    return pulses.with_columns(
        group=pl.lit(stated.group, pl.String),
        state_of_charge__pct=state,
        soc_counted_from=pl.when(state.is_not_null()).then(origin),
        soc_capacity__Ah=pl.when(state.is_not_null()).then(capacity),
    ).select(
        *IDS,
        "group",
        "cycle_number",
        "step_number",
        "state_of_charge__pct",
        pl.col("current__A", "duration__s", "^resistance_.*$"),
        pl.col("first_resistance__Ohm", "first_record__s", "test_time__s", "^.*_before__.*$", "net_charge__Ah"),
        "soc_counted_from",
        "soc_capacity__Ah",
    )


def performance(summary: TestSummary, stated: Stated, pairs: pl.DataFrame, pulses: pl.DataFrame) -> Performance:
    test, cycling = summary.test, summary.cycling
    returning, storing = WAYS if cycling.charge_returns else WAYS[::-1]
    largest = pairs.select(pl.max_horizontal(f"{way}_capacity__Ah" for way in WAYS).median()).item()
    (cell, from_file), reference = sizes(summary, stated, largest), reference_of(pairs, summary, stated)
    # A check-up that is repeated is held against the first of its like. The slow cycles of a rate test are not.
    is_repeated = pl.col("visit").filter(pl.col("check_up")).n_unique().over("conditions") > 1
    own_reference = pl.col("check_up") & is_repeated & (stated.reference_cycle is None)
    pairs = pairs.with_columns(visit=pl.col("conditions").forward_fill().rle_id())
    pairs = pairs.with_columns(
        returned=f"{returning}_capacity__Ah",
        reference_cycle=pl.when(own_reference).then("conditions").when(pl.col("partial").is_null()).then(reference),
    )
    reference_capacity = pairs.filter(pl.lit(reference) == CYCLE).select(pl.col("returned").first()).item()
    one_c = cell.nominal_Ah or reference_capacity
    cycles = by_cycle(pairs, summary, stated, cell, one_c)
    first = cycles.filter(pairs["paired"]).select(pl.col("cycle_number", "coulombic_efficiency__pct").first()).row(0)
    row = {
        "device_id": test.device_id,
        "test_id": test.test_id,
        "group": stated.group,
        "clock": test.clock,
        "start": summary.start or None,
        "cycle_is": "discharge, then charge" if cycling.discharge_first else "charge, then discharge",
        "efficiency_is": f"{returning} over {storing}",
        "cycles": len(cycles),
        "complete_cycles": cycles["complete"].sum(),
        "first_cycle": first[0],
        "first_cycle_efficiency__pct": first[1],
        "reference_cycle": reference,
        "reference_capacity__Ah": reference_capacity,
        **life(cycles),
        "throughput__Ah": cycles["throughput__Ah"][-1],
        "one_c__A": one_c,
        **asdict(cell),
        "sizes_from_file": ", ".join(from_file) or None,
    }
    return Performance(cycles, pl.DataFrame([row], CELLS), with_state_of_charge(pulses, stated, cell))


def rounded(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """To more digits than any cycler measures, and fewer than show how floats add up."""
    return pl.concat(tables, how="vertical_relaxed").with_columns(pl.col(pl.Float64).round_sig_figs(10))


def main(job: Job) -> None:
    found: dict[tuple[str, str], Performance] = {}
    for summaries, *paths in zip(job.input.summaries, job.input.pairs, job.input.pulses, strict=True):
        pairs, pulses = map(pl.read_parquet, paths)
        for summary in read_json(summaries, list[TestSummary]):
            ids = {"device_id": summary.test.device_id, "test_id": summary.test.test_id}
            stated = typed(Stated, summary.test.stated(job.params.cells["battery_files"]))
            own = performance(summary, stated, pairs.filter(**ids), pulses.filter(**ids))
            found[summary.test.device_id, summary.test.test_id] = own
    tests = [found[key] for key in sorted(found)]
    write_csv(rounded([test.cycles for test in tests]), job.output.performance)
    write_csv(rounded([test.cell for test in tests]), job.output.cells)
    write_csv(rounded([test.pulses for test in tests]), job.output.pulses)
    for name in ("differential", "pybamm"):
        link_into(job.output[name], [Path(folder, name) for folder in job.input.folders])
    sweep(Path(job.params.working), current=job.input)


if __name__ == "__main__":
    run(main)
