"""Gather what the battery page shows. Its wording is in templates/report.html.j2, and its scripts draw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.battery.accounts import IDS, REPEATS, SET_ASIDE_AS, Test
from scripts.battery.analysis import groups
from scripts.battery.analysis.page_curves import spread
from scripts.battery.tables.export import path_of_test
from scripts.reporting.charts import Chart, Spec, numbers, write_page
from scripts.reporting.thinning import extremes
from scripts.workflow.job import Job, run

# For all tests together, and the least for each.
CYCLES, LEAST_CYCLES = 100_000, 50
CURVED_CYCLES, LEAST_CURVED = 3000, 2
PULSES, LEAST_PULSES = 20_000, 50
DIGITS, SLOPE_DIGITS = 5, 4
HALF = ["cycle_number", "direction"]
Numbers = list[float | None]


@dataclass(frozen=True)
class Curve:
    """One half. Its dQ/dV is at even steps of voltage, and the page works out dV/dQ from that."""

    cycle: int
    direction: str
    capacity: Numbers
    volts: Numbers
    first_volts: float | None
    step_volts: float | None
    slopes: Numbers | None


@dataclass(frozen=True)
class Drawn:
    """One test, as the page's scripts take it."""

    cycles: dict[str, list[object]]
    curves: list[Curve]
    curves_left_out: int  # cycles
    pulses: dict[str, Numbers]
    pulse_count: int
    repairs: list[dict[str, object]]


def by_cycle(cycles: pl.DataFrame, returning: str, most: int) -> dict[str, list[object]]:
    """`returning` is the direction whose capacity is the cell's."""
    cycles = cycles[extremes(cycles[f"{returning}_capacity__Ah"].to_numpy(), most)]
    figures = {
        "charge": "charge_capacity__Ah",
        "discharge": "discharge_capacity__Ah",
        "retention": "retention__pct",
        "coulombic": "coulombic_efficiency__pct",
        "energy": "energy_efficiency__pct",
    }
    kind = pl.when("check_up").then(pl.lit("check-up")).when(~pl.col("complete")).then(pl.lit("partial"))
    kind = kind.when(pl.col("remark").is_not_null()).then(pl.lit("at another rate or limit"))
    rounded = {name: pl.col(column).round_sig_figs(DIGITS + 1) for name, column in figures.items()}
    return cycles.select("remark", number="cycle_number", kind=kind, **rounded).to_dict(as_series=False)


def fair_share(counts: Sequence[int], room: int) -> int:
    """The most that each may have, where what the short ones leave goes to the long ones."""
    for place, count in enumerate(sorted(counts)):
        if count > (share := room // (len(counts) - place)):
            return share
        room -= count
    return max(counts)


def some_curves(curves: pl.DataFrame, cycles: Sequence[int], differential: Path) -> list[Curve]:
    is_chosen, volts = pl.col("cycle_number").is_in(cycles), pl.col("voltage__V")
    points = pl.col("capacity__Ah", "voltage__V").cast(pl.Float64).round_sig_figs(DIGITS)
    of_voltage = curves.lazy().filter(is_chosen).with_columns(points).group_by(HALF, maintain_order=True)
    of_slope = (
        pl.scan_parquet(differential, glob=False, hive_partitioning=False)
        .filter(is_chosen)
        .with_columns(slope=pl.col("dQ_dV__Ah_V").round_sig_figs(SLOPE_DIGITS))
        .group_by(HALF)
        # Without the zero at each end, and without a hold.
        .agg(
            first=volts.get(1),
            step=(volts.get(1) - volts.first()).round(9),
            slopes=pl.col("slope").head(pl.len() - 1 - pl.sum("held")).slice(1),
        )
    )
    table = of_voltage.agg("capacity__Ah", "voltage__V").join(of_slope, on=HALF, how="left", maintain_order="left")
    return [Curve(*row) for row in table.collect(engine="in-memory").iter_rows()]


def some_pulses(pulses: pl.DataFrame, most: int) -> dict[str, Numbers]:
    columns = pl.col("state_of_charge__pct", "net_charge__Ah", "current__A", "^.*resistance_.*$")
    return {column.name: numbers(column, DIGITS) for column in pulses[spread(len(pulses), most)].select(columns)}


def drawn_tests(job: Job, cells: pl.DataFrame, performance: pl.DataFrame, repairs: pl.DataFrame) -> Iterator[Drawn]:
    tables = {"cycles": performance, "pulses": pl.read_parquet(job.input.pulses), "repairs": repairs}
    by_test = {name: table.partition_by(IDS, as_dict=True) for name, table in tables.items()}
    curves_files = {
        ids: path for path in job.input.curves for ids in pl.read_parquet(path, columns=IDS).unique().iter_rows()
    }
    most_curved = max(fair_share(cells["cycles"].to_list(), CURVED_CYCLES), LEAST_CURVED)
    for device, test, capacity_is, reference in cells.select(*IDS, "capacity_is", "reference_cycle").iter_rows():
        own = {name: by_test[name].get((device, test), table.clear()) for name, table in tables.items()}
        curves, left_out = list[Curve](), 0
        if path := curves_files.get((device, test)):
            points = pl.scan_parquet(path, glob=False).filter(device_id=device, test_id=test).drop(IDS).collect()
            every = points["cycle_number"].unique(maintain_order=True).to_list()
            wanted = {
                reference,
                *job.params.settings["battery_curve_cycles"],
                *(every[at] for at in spread(len(every), most_curved)),
            }
            chosen = [cycle for cycle in every if cycle in wanted]
            differential = path_of_test(Path(job.input.differential), Test(device, test, []), ".parquet")
            curves, left_out = some_curves(points, chosen, differential), len(every) - len(chosen)
        yield Drawn(
            by_cycle(own["cycles"], capacity_is, max(CYCLES // len(cells), LEAST_CYCLES)),
            curves,
            left_out,
            some_pulses(own["pulses"], max(PULSES // len(cells), LEAST_PULSES)),
            len(own["pulses"]),
            own["repairs"].drop(*IDS, "of_shared_file").to_dicts(),
        )


def for_each_test(repairs: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """Those that are listed under no test are shown with every test of their file."""
    repairs = repairs.with_columns(of_shared_file=pl.col("test_id").is_null())
    files = tests.select(*IDS, file=pl.col("files").str.split("; ")).explode("file")
    shared = repairs.filter("of_shared_file").drop(IDS).join(files, on="file", maintain_order="left")
    return pl.concat([shared, repairs.filter(of_shared_file=False)], how="diagonal")


def with_lost_rows(cells: pl.DataFrame, repairs: pl.DataFrame) -> pl.DataFrame:
    records, repair = pl.col("records"), pl.col("repair")
    counts = {"set_aside": repair.str.starts_with(SET_ASIDE_AS), "repeats": repair == REPEATS}
    lost = repairs.group_by(IDS).agg(
        pl.any("of_shared_file"), **{name: records.filter(is_one).sum() for name, is_one in counts.items()}
    )
    return cells.join(lost, on=IDS, how="left", maintain_order="left")


def charts() -> dict[str, Chart]:
    """By their ids. Their points come from the page's script."""
    legend: Spec = {"showlegend": True}
    of_groups = "The mean retention of its regular cycles, and one standard deviation between its cells on each side."
    no_cell, no_curve = "No chosen cell has this figure.", "No chosen cycle has this curve."
    return {
        "capacity": Chart("Capacity", [], legend, "◆ is a check-up, ■ another rate or limit, ○ partial.", no_cell),
        "retention": Chart("Retention", [], legend, "Against each cell's reference cycle.", no_cell),
        "coulombic": Chart("Coulombic efficiency", [], legend, "A partial cycle has none.", no_cell),
        "energy": Chart("Energy efficiency", [], legend, "A half cell has none.", no_cell),
        "groups": Chart("How each group fades", [], legend, of_groups),
        "voltage": Chart("Voltage against capacity", [], legend, "Dotted on charge, solid on discharge.", no_curve),
        "dQ/dV": Chart("dQ/dV", [], legend, "A hold at constant voltage is left out.", no_curve),
        "dV/dQ": Chart("dV/dQ", [], legend, "Its steep ends run off the chart.", no_curve),
        "pulses": Chart("DC resistance", [], legend, "▲ is a charge pulse, ▼ discharge.", "This test has no pulses."),
    }


def main(job: Job) -> None:
    cells, tests, files, repairs = (pl.read_parquet(job.input[name]) for name in ("cells", "tests", "files", "repairs"))
    performance = pl.read_parquet(job.input.performance)
    courses, shown_repairs = groups.courses(performance), for_each_test(repairs, tests)
    facts = {
        "example": job.params.settings["example"],
        "cells": with_lost_rows(cells, shown_repairs).to_dicts(),
        "bands": [band for group, own in courses.items() if (band := groups.band(group, own))],
        "fade": groups.fade(courses),
        "records": tests["records"].sum(),
        "duplicates": tests["duplicates"].sum(),
        "quarantined": files["quarantined"].sum() + tests["conflicts"].sum(),  # type: ignore[operator]
        "unread": files.drop_nulls("problem").to_dicts(),
        "repair_count": len(repairs),
        "charts": charts(),
        "drawn": drawn_tests(job, cells, performance, shown_repairs),
    }
    write_page(job.input.template, facts, job.output.page)


if __name__ == "__main__":
    run(main)
