# Every reading becomes tidy, quarantined or a counted duplicate.
#
# Needs the decoded readings. Makes the tidy partitions and each tag's kind, and from those processed/tidy.parquet.

VALIDATION = settings.pick("plant", "clock_slack_minutes", "backlog_hours", "unit_ranges", "tag_ranges", "decimal_mark")
tidy_stage = Stage(checkpoints, "tidy_plan", lambda: plan.may_have_partitions)


rule validate:
    """Check one capture's readings against the birth that governs them."""
    input:
        messages=DECODED["messages"],
        readings=DECODED["readings"],
        headers=needs.birth_context(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        pieces="processed/captures/{capture}/pieces.json",
        valid="processed/captures/{capture}/valid.packed",
        runs="processed/captures/{capture}/runs.packed",
        sample="processed/captures/{capture}/sample.parquet",
        quarantined="processed/captures/{capture}/quarantined.packed",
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


checkpoint tidy_plan:
    """Cut a long record into partitions of event time, and find the sources of each."""
    input:
        contract=rules.contract.output.contract,
        headers=needs.per_capture(DECODED["header"]),
        pieces=needs.per_capture(rules.validate.output.pieces),
    output:
        plan=directory("processed/partitions/tidy/plan"),
    log:
        "processed/logs/tidy_plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
    params:
        captures=needs.capture_names,
        code=code("plant.steps.tidy_plan"),
    script:
        "../../scripts/plant/steps/tidy_plan.py"


rule tidy_part:
    """Each of one partition's readings becomes tidy, quarantined, or a counted duplicate."""
    input:
        plan=tidy_stage.own_plan,
        valid=tidy_stage.sources(rules.validate.output.valid, "capture"),
        runs=tidy_stage.sources(rules.validate.output.runs, "capture"),
        quarantined=tidy_stage.sources(rules.validate.output.quarantined, "capture"),
    output:
        partition=directory("processed/partitions/tidy/{partition}"),
    log:
        "processed/logs/tidy_part/{partition}.log",
    wildcard_constraints:
        partition="first|[-0-9][0-9T.]*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1200,
    params:
        context=tidy_stage.context,
        code=code("plant.steps.tidy_part"),
    script:
        "../../scripts/plant/steps/tidy_part.py"


rule tidy_join:
    """The newest partition, the record's counts and checks, and each tag's kind. Working files that are dead go."""
    input:
        contract=rules.contract.output.contract,
        headers=needs.per_capture(DECODED["header"]),
        pieces=needs.per_capture(rules.validate.output.pieces),
        valid=needs.per_capture(rules.validate.output.valid),
        runs=needs.per_capture(rules.validate.output.runs),
        quarantined=needs.per_capture(rules.validate.output.quarantined),
        rejected=needs.per_capture(DECODED["rejected"]),
        plan=tidy_stage.plan,
        older=tidy_stage.older(rules.tidy_part.output.partition),
    output:
        newest=directory("processed/partitions/tidy/newest"),
        counts=report("results/counts.json", category="Plant"),
        contract="processed/kinds.json",
        table="results/tag_table.csv",
    log:
        "processed/logs/tidy_join.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
    params:
        settings=settings.pick("tag_ranges"),
        captures=folder.holding(DECODED["header"]),
        capture_files=[path.rpartition("/")[2] for path in (*rules.decode_mqtt.output, *rules.validate.output)],
        partitions=lambda _: folder.holding(rules.tidy_part.output.partition),
        code=code("plant.steps.tidy_join"),
    script:
        "../../scripts/plant/steps/tidy_join.py"


TIDY = tidy_stage.each(rules.tidy_part.output.partition, rules.tidy_join.output.newest)


rule deduplicate:
    """The tidy table, its arrivals and what was set aside, as single files."""
    input:
        tidy=TIDY,
        rejected=needs.per_capture(DECODED["rejected"]),
        counts=rules.tidy_join.output.counts,
    output:
        tidy="processed/tidy.parquet",
        arrivals="processed/arrivals.parquet",
        quarantine="processed/quarantine.parquet",
        rejected="processed/rejected_lines.parquet",
        conflicts="results/conflicts.csv",
    log:
        "processed/logs/deduplicate.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        code=code("plant.steps.deduplicate"),
    script:
        "../../scripts/plant/steps/deduplicate.py"


rule gate:
    """Show validation catching five readings broken on purpose, once some are known to be clean."""
    input:
        headers=needs.per_capture(DECODED["header"]),
        samples=needs.per_capture(rules.validate.output.sample),
        counts=rules.tidy_join.output.counts,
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
