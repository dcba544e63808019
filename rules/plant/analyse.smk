# The disturbances and the review.
#
# Needs the tidy table and the grid. Makes the tables of docs/tables.md.

LOOKED_AT = settings.pick("period", "running_when")
DETECTION = LOOKED_AT | settings.pick(
    "detector", "sensitivity", "quiet_period", "notes", "timezone", "window_minutes", "window_score_threshold"
)
REVIEWING = LOOKED_AT | settings.pick("timezone", "shifts", "fill_continuous", "max_gap_minutes")
HANDOVER = "processed/partitions/detect/{partition}.handover.packed"
detect_stage = Stage(checkpoints, "detect_plan", grid_stage.jobs)
review_stage = Stage(checkpoints, "review_plan", grid_stage.jobs)


checkpoint detect_plan:
    """Which of the detector's blocks can be judged from each of the grid's partitions and those before it."""
    input:
        contract=rules.tidy_join.output.contract,
        grid=GRID,
        segments=rules.grid_join.output.segments,
    output:
        plan=directory("processed/partitions/detect/plan"),
    log:
        "processed/logs/detect_plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=DETECTION,
        code=code("plant.steps.detect_plan"),
    script:
        "../../scripts/plant/steps/detect_plan.py"


rule detect_part:
    """The disturbances in some blocks, and what the detector has learnt of the plant by their end."""
    input:
        plan=detect_stage.own_plan,
        grid=detect_stage.sources(rules.grid_part.output.partition, "partition"),
        earlier=detect_stage.previous(HANDOVER),
    output:
        partition="processed/partitions/detect/{partition}.packed",
        handover=HANDOVER,
    log:
        "processed/logs/detect_part/{partition}.log",
    wildcard_constraints:
        partition="[0-9]+",
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
    params:
        context=detect_stage.context,
        code=code("plant.steps.detect_part"),
    script:
        "../../scripts/plant/steps/detect_part.py"


rule disturbances:
    """When the plant was disturbed, and which tags moved."""
    input:
        contract=rules.tidy_join.output.contract,
        plan=detect_stage.plan,
        older=detect_stage.older(rules.detect_part.output.partition),
        handovers=detect_stage.older(HANDOVER),
        grid=GRID,
        segments=rules.grid_join.output.segments,
    output:
        episodes=report("results/disturbances.csv", category="Plant"),
        episodes_parquet="processed/disturbances.parquet",
        tags="results/disturbance_tags.csv",
        tags_parquet="processed/disturbance_tags.parquet",
        summary="results/disturbances.json",
        scores="processed/scores.parquet",
        expected="processed/expected.parquet",
    log:
        "processed/logs/disturbances.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
    params:
        settings=DETECTION,
        partitions=folder.holding(rules.detect_part.output.partition),
        code=code("plant.steps.disturbances"),
    script:
        "../../scripts/plant/steps/disturbances.py"


checkpoint review_plan:
    """What the review of each of the grid's partitions must know of the rest of the record."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
        grid=GRID,
        segments=rules.grid_join.output.segments,
    output:
        plan=directory("processed/partitions/review/plan"),
    log:
        "processed/logs/review_plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=REVIEWING,
        code=code("plant.steps.review_plan"),
    script:
        "../../scripts/plant/steps/review_plan.py"


rule review_part:
    """One partition's figures and sensor health, in a form that adds up."""
    input:
        plan=review_stage.own_plan,
        tidy=review_stage.sources(rules.tidy_part.output.partition, "partition", is_digested=True),
        grid=rules.grid_part.output.partition,
    output:
        partition="processed/partitions/review/{partition}.packed",
    log:
        "processed/logs/review_part/{partition}.log",
    wildcard_constraints:
        partition="[0-9]+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1200,
    params:
        context=review_stage.context,
        code=code("plant.steps.review_part"),
    script:
        "../../scripts/plant/steps/review_part.py"


rule review:
    """Each tag's figures and each state's hours, by shift, day and month, and each sensor's health."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
        plan=review_stage.plan,
        older=review_stage.older(rules.review_part.output.partition),
        grid=GRID,
        segments=rules.grid_join.output.segments,
        gaps=rules.grid_join.output.gaps_parquet,
    output:
        summary=report("results/summary.csv", category="Plant"),
        states="results/states.csv",
        review="results/review.json",
        overall="processed/overall.parquet",
        by_shift="processed/by_shift.parquet",
        calendar="processed/calendar.parquet",
        stops="processed/stops.parquet",
        samples="processed/samples.packed",
        tags=report("results/tags.csv", category="Plant"),
        health="results/health.csv",
        summary_parquet="processed/summary.parquet",
        states_parquet="processed/states.parquet",
        tags_parquet="processed/tags.parquet",
        health_parquet="processed/health.parquet",
    log:
        "processed/logs/review.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=REVIEWING,
        partitions=folder.holding(rules.review_part.output.partition),
        code=code("plant.steps.review"),
    script:
        "../../scripts/plant/steps/review.py"
