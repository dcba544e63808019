"""Real cycler files to cycle summaries, beside other tools: python -m benchmarks.battery_files REAL PYPROBE CELLPY

REAL is the reference data's folder `battery`. The others are the interpreters of environments with those packages.
Each tool is timed from its launch, on copies of one file, and says how many cycles it found.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.measure import Cost, machine, measure
from scripts.workflow.nested import snakemake_in

COPIES, CYCLES = 50, "results/battery/cycles.parquet"
# Each file, and what each tool that reads it must be told.
FILES = {
    "neware/neware_uio.csv": {"pyprobe": ["neware"], "cellpy": ["neware_txt", "UIO"]},
    "biologic/Sample_data_biologic_CA1.txt": {"pyprobe": ["biologic"]},
    "arbin/20160805_test001_45_cc_01.res": {"cellpy": ["arbin_res", ""]},
}


def show(tool: str, cost: Cost, cycles: object) -> None:
    print(f"    {tool}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU s, {cycles} cycles")


def compare(source: Path, peers: dict[str, list[str]], pythons: dict[str, str], folder: Path) -> None:
    (raw := folder / "raw/battery").mkdir(parents=True)
    for number in range(COPIES):
        shutil.copyfile(source, raw / f"cell-{number:02}{source.suffix}")
    print(f"{COPIES} copies of {source.name}")
    cost = measure([*snakemake_in(folder, 2), CYCLES, "--config", "mqtt_url=mqtt://127.0.0.1:1"])
    show("Tagmill", cost, len(pl.read_parquet(folder / CYCLES)))
    script = Path(__file__).with_name("battery_analysis_peer.py")
    for tool, told in peers.items():
        cost = measure([pythons[tool], script, f"{tool}_cycles", raw, *told], cwd=folder)
        show(tool, cost, cost.output.splitlines()[-1])


if __name__ == "__main__":
    print(machine())
    real, *interpreters = sys.argv[1:]
    for name, own in FILES.items():
        with tempfile.TemporaryDirectory() as scratch:
            compare(Path(real, name), own, dict(zip(["pyprobe", "cellpy"], interpreters, strict=True)), Path(scratch))
