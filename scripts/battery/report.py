"""Gather what the battery report shows. Its wording is in templates/report.html.j2."""

import numpy as np
import polars as pl

from scripts.formats.files import read_csv
from scripts.reporting.charts import BLUE, ORANGE, Chart, Spec, extremes, numbers, write_page
from scripts.workflow.job import Job, run

CHARTED_TESTS = 200
LISTED_ROWS = 2000
POINTS = 1000
COLOURS = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#d9b600"]
CHARGE, DISCHARGE = pl.col("charge_capacity__Ah"), pl.col("discharge_capacity__Ah")


def by_cycle(cycles: pl.DataFrame, value: pl.Expr, name: str, colour: str) -> Spec:
    table = cycles.select("cycle_number", value=value)
    table = table[extremes(table["value"].to_numpy(), POINTS)]
    return {
        "x": table["cycle_number"].to_list(),
        "y": numbers(table["value"]),
        "name": name,
        "mode": "lines+markers",
        "line": {"color": colour},
    }


def lines(curves: pl.DataFrame, kind: str, scale: tuple[float, float]) -> list[Spec]:
    cycles, traces, named = curves["cycle"].unique().sort().to_list(), [], set()
    for cycle, way, _, x, y in curves.filter(curve=kind).iter_rows():
        points = {
            axis: numbers(pl.Series(np.array(values) * factor))
            for axis, values, factor in zip("xy", (x, y), scale, strict=True)
        }
        style = {"color": COLOURS[cycles.index(cycle)], "width": 1.5, "dash": "dot" if way == "charge" else "solid"}
        legend = {"name": f"cycle {cycle}", "legendgroup": str(cycle), "showlegend": cycle not in named}
        traces.append({**points, **legend, "mode": "lines", "line": style})
        named.add(cycle)
    return traces


def figures(cycles: pl.DataFrame, curves: pl.DataFrame) -> list[Spec]:
    unit, scale = (
        ("mAh", 1e3) if cycles.select(pl.max_horizontal(CHARGE, DISCHARGE).max() < 0.1).item() else ("Ah", 1.0)
    )
    whole = {"dtick": 1} if len(cycles) < 15 else {}

    def figure(traces: list[Spec], x: str, y: str, **xaxis: object) -> Spec:
        axes = {"xaxis": {"title": {"text": x}, **xaxis}, "yaxis": {"title": {"text": y}}}
        return {"data": traces, "layout": {**axes, "height": 320, "showlegend": True}}

    capacity = [
        by_cycle(cycles, CHARGE * scale, "charge", ORANGE),
        by_cycle(cycles, DISCHARGE * scale, "discharge", BLUE),
    ]
    efficiency = pl.when(pl.min_horizontal(CHARGE, DISCHARGE) > 0.01 * pl.max_horizontal(CHARGE, DISCHARGE)).then(
        100 * DISCHARGE / CHARGE
    )
    return [
        figure(capacity, "cycle", unit, **whole),
        figure([by_cycle(cycles, efficiency, "discharge over charge", BLUE)], "cycle", "%", **whole),
        figure(lines(curves, "voltage", (scale, 1)), unit, "V"),
        figure(lines(curves, "dQ/dV", (1, scale)), "V", f"{unit}/V"),
    ]


def main(job: Job) -> None:
    inputs, ids = job.input, ["device_id", "test_id"]
    cycles = pl.read_parquet(
        inputs.cycles, columns=[*ids, "cycle_number", "charge_capacity__Ah", "discharge_capacity__Ah"]
    )
    totals = cycles.group_by(ids).agg(cycles=pl.len(), charge=CHARGE.sum(), discharge=DISCHARGE.sum())
    tests = read_csv(inputs.tests, text=(*ids, "files")).join(totals, on=ids, maintain_order="left")
    files, repairs = (
        read_csv(inputs.files, text=("file", "problem")),
        read_csv(inputs.repairs, text=(*ids, "file", "detail")),
    )
    shown = tests.select(ids).head(CHARTED_TESTS)
    curves = pl.concat(
        pl.read_parquet(path).join(shown, on=ids, how="semi", maintain_order="left") for path in inputs.curves
    )
    charted = [
        figures(cycles.filter(device_id=device, test_id=test), curves.filter(device_id=device, test_id=test).drop(ids))
        for device, test in shown.iter_rows()
    ]
    note = "Dotted on charge and solid on discharge, for up to six cycles spread over the test."
    titles = {
        "Capacity by cycle": "The first and the last cycle may be partial.",
        "Coulombic efficiency by cycle": "Only cycles that have both directions.",
        "Voltage against capacity": note,
        "dQ/dV": f"{note} Capacity is summed in bins of voltage.",
    }
    facts = {
        "example": job.params.settings["example"],
        "test_count": len(tests),
        "tests": tests.head(LISTED_ROWS).to_dicts(),
        "records": tests["records"].sum(),
        "duplicates": tests["duplicates"].sum(),
        "quarantined": files["quarantined"].sum() + tests["conflicts"].sum(),  # type: ignore[operator]
        "unread": files.drop_nulls("problem").to_dicts(),
        "repair_count": len(repairs),
        "repairs": repairs.head(LISTED_ROWS).to_dicts(),
        "charts": [Chart(title, [], {}, note) for title, note in titles.items()],
        "charted": charted,
    }
    write_page(inputs.template, facts, job.output.page)


if __name__ == "__main__":
    run(main)
