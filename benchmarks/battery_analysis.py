"""The battery analysis beside other tools: python -m benchmarks.battery_analysis REAL PYPROBE CELLPY PYBAMM

REAL is the reference data's folder `battery`. The others are the interpreters of environments with those packages.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from scripts.formats.files import read_csv
from scripts.workflow.nested import snakemake_in

NEWARE, ARBIN = "neware/neware_uio.csv", "arbin/arbin_example.csv"
NOVONIX, BASYTEC = "novonix/sample_data_novonix.csv", "basytec/sample_data_basytec.txt"


def peer(python: str, *arguments: str | Path) -> Any:
    command = [python, Path(__file__).with_name("battery_analysis_peer.py"), *arguments]
    with tempfile.TemporaryDirectory() as scratch:
        return json.loads(subprocess.check_output(command, cwd=scratch, stderr=subprocess.DEVNULL).splitlines()[-1])


def main(real: Path, pyprobe: str, cellpy: str, pybamm: str, folder: Path) -> None:
    for name in (NEWARE, ARBIN, NOVONIX, BASYTEC):
        (target := folder / "raw/battery" / name).parent.mkdir(parents=True)
        shutil.copyfile(real / name, target)
    build = [*snakemake_in(folder, 1), "battery"]
    subprocess.run(build, check=True, capture_output=True)
    results = folder / "results/battery"
    cycles = read_csv(results / "performance.csv")

    own = cycles.filter(device_id="neware").group_by("vendor_cycle", maintain_order=True)
    ours = own.agg(pl.col("charge_capacity__Ah", "discharge_capacity__Ah").sum()).drop("vendor_cycle").to_numpy()
    theirs = np.array(list(peer(cellpy, "cellpy", real / NEWARE, "neware_txt", "UIO").values())).T
    print(f"cellpy, {NEWARE}: {len(ours)} vendor's cycles differ by {np.abs(ours / theirs - 1).max():.4%} at most")

    for name in (NEWARE, NOVONIX):
        found = peer(pyprobe, "pyprobe", real / name, Path(name).parent.name)
        curve = pl.read_parquet((results / "differential" / name).with_suffix(".parquet"))
        curve = curve.filter(cycle_number=1, direction="charge")
        volts, slope = np.array(found["volts"]), np.abs(found["slope"])
        ours = np.interp(volts, curve["voltage__V"], curve["dQ_dV__Ah_V"])
        capacity = cycles.filter(test_id=Path(name).stem)["charge_capacity__Ah"][0]
        print(
            f"PyProBE, {name}: capacity differs by {capacity / found['capacity'] - 1:.3%}, "
            f"dQ/dV by {np.abs(ours - slope).sum() / slope.sum():.1%} of its area; "
            f"peaks at {volts[ours.argmax()]:.4f} and {volts[slope.argmax()]:.4f} V"
        )

    ohms = (
        read_csv(results / "pulses.csv").filter(device_id="basytec").select("resistance_1s__Ohm", "resistance_10s__Ohm")
    )
    print(f"PyProBE, {BASYTEC}: {ohms.row(0)} against {peer(pyprobe, 'pyprobe', real / BASYTEC, 'basytec')}")

    net = cycles.filter(device_id="arbin").select(
        (pl.col("charge_capacity__Ah") - pl.col("discharge_capacity__Ah")).sum()
    )
    print(f"PyBaMM, {ARBIN}: {net.item():.5f} Ah net against {peer(pybamm, 'pybamm', results / 'pybamm' / ARBIN)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3], sys.argv[4], Path(name))
