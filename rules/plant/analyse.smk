# The disturbances and the review.
#
# Needs the tidy table and the grid. Makes the tables of docs/tables.md.

# Not an output, since Snakemake would empty it before each run. Its files only save time (detect/fitting.py).
MODELS = "processed/models"
FITTED_BY = code("plant.detect.search")  # part of those files' names, which two rules must agree on
LOOKED_AT = settings.pick("period", "running_when")
DETECTION = LOOKED_AT | settings.pick(
    "detector", "sensitivity", "quiet_period", "notes", "timezone", "window_minutes", "window_score_threshold"
)


rule fit_share:
    """With `period_jobs`, the detector's models for one share of the record."""
    input:
        contract=rules.kinds.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
    output:
        models=temp(directory("processed/shares/models/{share}")),
    log:
        "processed/logs/fit_share/{share}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
    params:
        settings=DETECTION,
        models=MODELS,
        fitted_by=FITTED_BY,
        code=code("plant.steps.fit_share"),
    script:
        "../../scripts/plant/steps/fit_share.py"


rule disturbances:
    """When the plant was disturbed, and which tags moved."""
    input:
        contract=rules.kinds.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        shares=needs.per_share(rules.fit_share.output.models),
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
        fitted_by=FITTED_BY,
        code=code("plant.steps.disturbances"),
    script:
        "../../scripts/plant/steps/disturbances.py"


rule review:
    """Each tag's figures and each state's hours, by shift, day and month, and each sensor's health."""
    input:
        contract=rules.kinds.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
        quarantine=rules.deduplicate.output.quarantine,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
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
    threads: plan.whole_plant_threads
    resources:
        mem_mb=3000,
    params:
        settings=LOOKED_AT | settings.pick("timezone", "shifts", "fill_continuous", "max_gap_minutes"),
        code=code("plant.steps.review"),
    script:
        "../../scripts/plant/steps/review.py"
