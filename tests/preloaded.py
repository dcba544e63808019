"""What every build imports. A server process does so once, and each build is a fork of it."""

import gc
import importlib
import pkgutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("plugins")))

import scripts

for name in ["snakemake.cli", "snakemake.api", "snakemake.workflow", "sklearn.ensemble", "pandas", "xlsxwriter"]:
    importlib.import_module(name)
for module in pkgutil.walk_packages(scripts.__path__, "scripts."):
    if module.name.split(".")[1] in ("plant", "battery", "conditions", "workflow"):
        importlib.import_module(module.name)
gc.freeze()
