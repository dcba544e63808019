# Every reading becomes tidy, quarantined or a counted duplicate.
#
# Needs the decoded readings. Makes processed/tidy.parquet and quarantine.parquet, and each tag's kind.

VALIDATION = settings.pick("plant", "clock_slack_minutes", "backlog_hours", "unit_ranges", "tag_ranges", "decimal_mark")


rule validate:
    """Check one capture's readings against the birth that governs them."""
    input:
        messages=DECODED["messages"],
        readings=DECODED["readings"],
        headers=needs.birth_context(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        pieces="processed/captures/{capture}/pieces.json",
        valid="processed/captures/{capture}/valid.parquet",
        runs="processed/captures/{capture}/runs.parquet",
        sample="processed/captures/{capture}/sample.parquet",
        quarantined="processed/captures/{capture}/quarantined.parquet",
    log:
        "processed/logs/validate/{capture}.log",
    conda:
        ENVIRONMENT
    threads: needs.decode_threads
    resources:
        mem_mb=1200,
    params:
        settings=VALIDATION,
        tags=fingerprints(plan.tag_tables),
        code=code("plant.steps.validate"),
    script:
        "../../scripts/plant/steps/validate.py"


rule deduplicate:
    """Every reading becomes tidy, quarantined, or a counted duplicate. Working files of jobs that are no more go."""
    input:
        contract=rules.contract.output.contract,
        headers=needs.per_capture(DECODED["header"]),
        pieces=needs.per_capture(rules.validate.output.pieces),
        valid=needs.per_capture(rules.validate.output.valid),
        runs=needs.per_capture(rules.validate.output.runs),
        quarantined=needs.per_capture(rules.validate.output.quarantined),
        rejected=needs.per_capture(DECODED["rejected"]),
    output:
        tidy="processed/tidy.parquet",
        arrivals="processed/arrivals.parquet",
        quarantine="processed/quarantine.parquet",
        rejected="processed/rejected_lines.parquet",
        conflicts="results/conflicts.csv",
        counts=report("results/counts.json", category="Plant"),
    log:
        "processed/logs/deduplicate.log",
    conda:
        ENVIRONMENT
    threads: plan.whole_plant_threads
    resources:
        mem_mb=1500,
    params:
        settings=settings.pick("tag_ranges"),
        working=folder.holding(DECODED["header"]),
        code=code("plant.steps.deduplicate"),
    script:
        "../../scripts/plant/steps/deduplicate.py"


rule kinds:
    """What each tag's readings show it to be, as the finished contract and as a tag table to start from."""
    input:
        contract=rules.contract.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
    output:
        contract="processed/kinds.json",
        table="results/tag_table.csv",
    log:
        "processed/logs/kinds.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
    params:
        code=code("plant.steps.kinds"),
    script:
        "../../scripts/plant/steps/kinds.py"


rule gate:
    """Show validation catching five readings broken on purpose, once some are known to be clean."""
    input:
        headers=needs.per_capture(DECODED["header"]),
        samples=needs.per_capture(rules.validate.output.sample),
        counts=rules.deduplicate.output.counts,
        tags=TAG_TABLES,
    output:
        gate=report("results/gate.csv", category="Plant"),
    log:
        "processed/logs/gate.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
    params:
        settings=VALIDATION,
        code=code("plant.steps.gate"),
    script:
        "../../scripts/plant/steps/gate.py"
