# Tagmill: from raw industrial telemetry to tables an engineer can trust. See README.md.

from snakemake.logging import logger
from snakemake.utils import min_version

min_version("9.27")


include: "rules/common.smk"
include: "rules/inputs.smk"
include: "rules/jobs.smk"
include: "rules/plant.smk"
include: "rules/battery.smk"
include: "rules/conditions.smk"
include: "rules/what_if.smk"
include: "rules/stream.smk"
include: "rules/tools.smk"
include: "rules/storage.smk"


rule all:
    default_target: True
    input:
        rules.store.output if settings.storage_url else all_results,


onstart:
    start(workflow.dag)


onerror:
    refusals.show()
