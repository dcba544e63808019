# Tagmill: from raw industrial telemetry to tables an engineer can trust. See README.md.

from snakemake.utils import min_version

min_version("9.20")


include: "rules/common.smk"
include: "rules/helpers.smk"
include: "rules/plant.smk"
include: "rules/battery.smk"
include: "rules/conditions.smk"
include: "rules/plant/what_if.smk"
include: "rules/live.smk"
include: "rules/lakehouse.smk"
include: "rules/results.smk"
include: "rules/tools.smk"
include: "rules/storage.smk"


# It is the default as this file's first rule. `default_target` would take that from a host which has it as a module.
rule all:
    input:
        rules.store.output if settings.storage_url else ALL_RESULTS,
