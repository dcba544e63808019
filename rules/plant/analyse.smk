# The disturbances and the review.
#
# Needs the tidy table and the grid. Makes the tables of docs/tables.md.

# Not an output, since Snakemake would empty it before each run. Its files only save time (detect/fitting.py).
MODELS = "processed/models"
LOOKED_AT = settings.pick("period", "running_when")
DETECTION = LOOKED_AT | settings.pick(
    "detector", "sensitivity", "quiet_period", "notes", "timezone", "window_minutes", "window_score_threshold"
)
REVIEWING = LOOKED_AT | settings.pick("timezone", "shifts", "fill_continuous", "max_gap_minutes")
review_stage = Stage(checkpoints, "review_plan", grid_stage.jobs)


rule disturbances:
    """When the plant was disturbed, and which tags moved."""
    input:
        contract=rules.tidy_join.output.contract,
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
    threads: plan.whole_plant_threads
    resources:
        mem_mb=2500,
    params:
        settings=DETECTION,
        models=MODELS,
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
    output:
        summary=report("results/summary.csv", category="Plant"),
        states="results/states.csv",
        review="results/review.json",
        overall="processed/overall.parquet",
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
