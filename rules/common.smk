# What every rule file uses: the settings, the Plan that they and raw/ make, and its input functions, `needs`.

from functools import partial

from scripts.plant.ingest.envelope import plant_born_in
from scripts.workflow.allocation import let_jobs_reuse_memory
from scripts.workflow.folders import ALERTS, ROOT
from scripts.workflow.inventory import survey
from scripts.workflow.plan import Plan
from scripts.workflow.rebuilds import code, provenance
from scripts.workflow.settings import load
from scripts.workflow.store import fetch
from scripts.workflow.terminal import short_errors
from scripts.workflow.variants import Variants
from scripts.workflow.wiring import Wiring, fingerprints, folder_of, in_store, memory, memory_by_largest, paths

ENVIRONMENT = str(ROOT / "envs/tagmill.yaml")
SIMULATOR_ENVIRONMENT = str(ROOT / "envs/simulator.yaml")
PAGE_FRAME = sorted(ROOT.glob("scripts/reporting/templates/*"))

let_jobs_reuse_memory()

with short_errors():
    given = load(config)

if given.storage_url:

    storage:
        provider="s3",


stored = partial(in_store, storage, given.storage_url)

with short_errors():
    if given.storage_url and workflow.is_main_process:
        fetch(stored)
    plan = Plan(survey(given, plant_born_in), given)

settings = plan.settings
needs = Wiring(plan, checkpoints)
