# What every rule file uses: the working folder, the settings, the Plan that they and raw/ make, and its input functions, `needs`.

from functools import partial

from scripts.plant.ingest.envelope import plant_born_in
from scripts.workflow.allocation import let_jobs_reuse_memory
from scripts.workflow.folders import ALERTS, ROOT, WorkingFolder
from scripts.workflow.inventory import survey
from scripts.workflow.partitioning import Stage
from scripts.workflow.plan import Plan
from scripts.workflow.rebuilds import code
from scripts.workflow.session import BuildSession
from scripts.workflow.settings import load
from scripts.workflow.store import fetch
from scripts.workflow.terminal import short_errors
from scripts.workflow.variants import Variants
from scripts.workflow.wiring import Wiring, fingerprints, in_store, memory, memory_by_largest, paths

ENVIRONMENT = str(ROOT / "envs/tagmill.yaml")
SIMULATOR_ENVIRONMENT = str(ROOT / "envs/simulator.yaml")
PARTITIONS = "processed/partitions"
PAGE_FRAME = sorted(ROOT.glob("scripts/reporting/templates/*"))


rule working_folder:
    """Not a target. Snakemake puts a module's `prefix:` before its log, which tells the other rules their folder."""
    log:
        "processed/logs/working_folder.log",


folder = WorkingFolder.of_log(rules.working_folder.log[0])
build = BuildSession.of(workflow).build_in(folder)
let_jobs_reuse_memory()

with short_errors(), folder.entered():
    folder.require_own_settings()
    given = load(config)
    build.wait_for_turn(given.wait_minutes)

if given.storage_url:

    storage:
        provider="s3",


stored = partial(in_store, storage, given.storage_url)

with short_errors(), folder.entered():
    if given.storage_url and build.is_planner:
        fetch(stored)
    plan = Plan(survey(given, plant_born_in), given)

settings = plan.settings
needs = Wiring(plan, folder, checkpoints)
