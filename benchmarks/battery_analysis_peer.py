"""Another tool's figures, as JSON. Two benchmarks run this in that tool's own environment."""

import json
import sys
import tempfile
from pathlib import Path


def with_pyprobe(path: str, cycler: str) -> dict[str, object]:
    import polars as pl
    import pyprobe
    from pyprobe.analysis import differentiation, pulsing, smoothing

    cell, scratch = pyprobe.Cell(info={}), tempfile.TemporaryDirectory()
    cell.import_from_cycler("test", cycler, path, output_data_path=str(Path(scratch.name, "peer.parquet")))
    test = cell.procedure["test"]
    if cycler == "basytec":
        test.set_soc(reference_capacity=1)
        return dict(pulsing.get_resistances(test, [1, 10]).data.select("^R_.*$").row(0, named=True))
    thinned = smoothing.downsample(test.charge(0), "Voltage [V]", 0.004)
    curve = differentiation.gradient(thinned, "Voltage [V]", "Capacity [Ah]")
    volts, slope = curve.data.select(pl.col("Voltage [V]"), pl.last())
    return {"capacity": test.charge(0).capacity, "volts": volts.to_list(), "slope": slope.to_list()}


def with_cellpy(path: str, instrument: str, model: str) -> dict[str, object]:
    import cellpy

    summary = cellpy.get(path, instrument=instrument, model=model).data.summary
    return {name: summary[name].tolist() for name in ("charge_capacity", "discharge_capacity")}


def with_pyprobe_cycles(folder: str, cycler: str) -> int:
    import pyprobe
    from pyprobe.analysis import cycling

    cycles = 0
    for path in sorted(Path(folder).iterdir()):
        cell = pyprobe.Cell(info={})
        cell.import_from_cycler("test", cycler, str(path), output_data_path=f"{path.stem}.parquet")
        cycles += len(cycling.summary(cell.procedure["test"]).data)
    return cycles


def with_cellpy_cycles(folder: str, instrument: str, model: str) -> int:
    import cellpy

    told = {"instrument": instrument} | ({"model": model} if model else {})
    return sum(len(cellpy.get(str(path), **told).data.summary) for path in sorted(Path(folder).iterdir()))


def with_pybamm(path: str) -> dict[str, object]:
    import numpy as np
    import pybamm

    cell = pybamm.ParameterValues("Chen2020")
    cell["Electrode height [m]"] *= 4  # so that it reaches no limit of its own
    experiment = pybamm.Experiment([pybamm.step.current(np.loadtxt(path, delimiter=","))])
    simulation = pybamm.Simulation(pybamm.lithium_ion.SPM(), parameter_values=cell, experiment=experiment)
    solution = simulation.solve(initial_soc=0.5)
    return {"net": -solution["Discharge capacity [A.h]"].entries[-1], "seconds": solution.t[-1]}


if __name__ == "__main__":
    tool, *arguments = sys.argv[1:]
    print(json.dumps(globals()[f"with_{tool}"](*arguments)))
