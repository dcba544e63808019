# How late the readings came, and what that would do to a live consumer.
#
# Needs the tidy table. Makes results/watermark.csv and clocks.csv.


rule watermark:
    """Completeness against the allowance for lateness, and the allowance to pick."""
    input:
        contract=rules.contract.output.contract,
        tidy=TIDY,
        counts=rules.tidy_join.output.counts,
    output:
        table=report("results/watermark.csv", category="Plant"),
        table_parquet="processed/watermark.parquet",
        summary="results/watermark.json",
    log:
        "processed/logs/watermark.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(400, 20),
    params:
        settings=settings.pick("watermark_allowances", "completeness_target_pct"),
        code=code("plant.steps.watermark"),
    script:
        "../../scripts/plant/steps/watermark.py"


rule clocks:
    """The same aggregate on event time and on arrival time."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
        pieces=needs.per_capture(rules.validate.output.pieces),
    output:
        table="results/clocks.csv",
        table_parquet="processed/clocks.parquet",
        summary="results/clocks.json",
    log:
        "processed/logs/clocks.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
    params:
        settings=settings.pick("window_minutes", "clocks_tag"),
        code=code("plant.steps.clocks"),
    script:
        "../../scripts/plant/steps/clocks.py"
