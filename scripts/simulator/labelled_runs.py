"""Make the labelled example: python -m scripts.simulator.labelled_runs examples/conditions/runs.parquet"""

import sys

import polars as pl

from scripts.simulator.process import Fault, operate

CONDITIONS = (0, 1, 2, 4, 11)
ROWS = 160
SENSORS = [f"xmeas_{number}" for number in range(1, 42)] + [f"xmv_{number}" for number in range(1, 13)]


def labelled_run(fault: int) -> pl.DataFrame:
    values = operate(ROWS, [Fault(fault, 0, ROWS)] if fault else [], seed=fault)
    table = pl.DataFrame(values.round(4), SENSORS, orient="row")
    return table.select(
        pl.lit(fault).alias("faultNumber"),
        pl.lit(1).alias("simulationRun"),
        pl.int_range(1, pl.len() + 1).alias("sample"),
        pl.all(),
    )


if __name__ == "__main__":
    pl.concat(map(labelled_run, CONDITIONS)).write_parquet(sys.argv[1])
