"""What every build imports. A server process does so once, and each build is a fork of it."""

import gc
import importlib
import pkgutil
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("plugins")))

from snakemake.cli import get_argument_parser

import scripts
from scripts.workflow import rebuilds, settings

get_argument_parser()  # which loads the plugins
for name in ["snakemake.api", "snakemake.workflow", "smart_open", "pandas", "xlsxwriter"]:
    importlib.import_module(name)
for module in pkgutil.walk_packages(scripts.__path__, "scripts."):
    if module.name.split(".")[1] in ("plant", "battery", "conditions", "workflow"):
        importlib.import_module(module.name)
    rebuilds.sources(module.name.removeprefix("scripts."))
settings.load({}, settings.ROOT)
gc.freeze()
