"""Gather what the battery page shows. Its wording is in templates/report.html.j2, and report.js draws it."""

from dataclasses import asdict, dataclass

import polars as pl

from scripts.battery.accounts import IDS
from scripts.battery.analysis.page_curves import CURVE_CYCLES, spread
from scripts.reporting.charts import Chart, Spec, numbers, write_page
from scripts.reporting.thinning import extremes
from scripts.workflow.job import Job, run

CURVED_TESTS = 200
# For all tests together, and the least for each.
CYCLES, LEAST_CYCLES = 100_000, 50
CURVED_CYCLES, LEAST_CURVED = 400, 3
PULSES, LEAST_PULSES = 20_000, 50
DIGITS = 5
Numbers = list[float | None]


@dataclass(frozen=True)
class Curve:
    cycle: int
    direction: str
    kind: str
    x: Numbers
    y: Numbers


@dataclass(frozen=True)
class Drawn:
    """One test, as report.js takes it."""

    cycles: dict[str, list[object]]
    curves: list[Curve]
    pulses: dict[str, Numbers]
    pulse_count: int
    repairs: list[dict[str, object]]


def by_cycle(cycles: pl.DataFrame, returning: str, most: int) -> dict[str, list[object]]:
    """`returning` is the direction whose capacity is the cell's."""
    cycles = cycles[extremes(cycles[f"{returning}_capacity__Ah"].to_numpy(), most)]
    figures = {
        "Ah": f"{returning}_capacity__Ah",
        "mAh/g": f"{returning}_capacity__mAh_g",
        "mAh/cm²": f"{returning}_capacity__mAh_cm2",
        "retention": "retention__pct",
        "coulombic": "coulombic_efficiency__pct",
        "energy": "energy_efficiency__pct",
    }
    kind = pl.when("check_up").then(pl.lit("check-up")).when(~pl.col("complete")).then(pl.lit("partial"))
    kind = kind.when(pl.col("remark").is_not_null()).then(pl.lit("at another rate or limit"))
    return {
        "number": cycles["cycle_number"].to_list(),
        "kind": cycles.select(kind).to_series().to_list(),
        **{name: list(numbers(cycles[column], DIGITS + 1)) for name, column in figures.items()},
    }


def some_curves(curves: pl.DataFrame, most: int) -> list[Curve]:
    cycles = curves["cycle_number"].unique(maintain_order=True)
    kept = curves.filter(pl.col("cycle_number").is_in(cycles.gather(spread(len(cycles), most)).implode()))
    rounded = kept.with_columns(pl.col("x", "y").list.eval(pl.element().round_sig_figs(DIGITS)))
    return [Curve(*row) for row in rounded.drop(IDS).iter_rows()]


def some_pulses(pulses: pl.DataFrame, most: int) -> dict[str, Numbers]:
    columns = pl.col("state_of_charge__pct", "net_charge__Ah", "current__A", "^.*resistance_.*$")
    return {column.name: numbers(column, DIGITS) for column in pulses[spread(len(pulses), most)].select(columns)}


def drawn_tests(job: Job, cells: pl.DataFrame, repairs: pl.DataFrame) -> list[Drawn]:
    curved = cells.select(IDS).head(CURVED_TESTS)
    tables = {
        "cycles": pl.read_parquet(job.input.performance),
        "pulses": pl.read_parquet(job.input.pulses),
        "repairs": repairs,
        "curves": pl.concat(
            pl.read_parquet(path).join(curved, on=IDS, how="semi", maintain_order="left") for path in job.input.curves
        ),
    }
    by_test = {name: table.partition_by(IDS, as_dict=True) for name, table in tables.items()}
    tests = []
    for device, test, capacity_is in cells.select(*IDS, "capacity_is").iter_rows():
        own = {name: by_test[name].get((device, test), table.clear()) for name, table in tables.items()}
        tests.append(
            Drawn(
                by_cycle(own["cycles"], capacity_is, max(CYCLES // len(cells), LEAST_CYCLES)),
                some_curves(own["curves"], min(max(CURVED_CYCLES // len(cells), LEAST_CURVED), CURVE_CYCLES)),
                some_pulses(own["pulses"], max(PULSES // len(cells), LEAST_PULSES)),
                len(own["pulses"]),
                own["repairs"].drop(IDS).to_dicts(),
            )
        )
    return tests


def charts() -> dict[str, Chart]:
    """By their ids. Their points come from the page's script."""
    legend: Spec = {"showlegend": True}
    no_cell, no_curve = "No chosen cell has this figure.", "This test has no curves here."
    return {
        "capacity": Chart("Capacity", [], legend, "◆ is a check-up, ■ another rate or limit, ○ partial.", no_cell),
        "retention": Chart("Retention", [], legend, "Against each cell's reference cycle.", no_cell),
        "coulombic": Chart("Coulombic efficiency", [], legend, "A partial cycle has none.", no_cell),
        "energy": Chart("Energy efficiency", [], legend, "A half cell has none.", no_cell),
        "voltage": Chart("Voltage against capacity", [], legend, "Dotted on charge, solid on discharge.", no_curve),
        "dQ/dV": Chart("dQ/dV", [], legend, "A hold at constant voltage is left out.", no_curve),
        "dV/dQ": Chart("dV/dQ", [], legend, "Its steep ends run off the chart.", no_curve),
        "pulses": Chart("DC resistance", [], legend, "▲ is a charge pulse, ▼ discharge.", "This test has no pulses."),
    }


def main(job: Job) -> None:
    cells, tests, files, repairs = (pl.read_parquet(job.input[name]) for name in ("cells", "tests", "files", "repairs"))
    facts = {
        "example": job.params.settings["example"],
        "cells": cells.to_dicts(),
        "records": tests["records"].sum(),
        "duplicates": tests["duplicates"].sum(),
        "quarantined": files["quarantined"].sum() + tests["conflicts"].sum(),  # type: ignore[operator]
        "unread": files.drop_nulls("problem").to_dicts(),
        "repair_count": len(repairs),
        "charts": charts(),
        "curved_tests": CURVED_TESTS,
        "drawn": [asdict(test) for test in drawn_tests(job, cells, repairs)],
    }
    write_page(job.input.template, facts, job.output.page)


if __name__ == "__main__":
    run(main)
