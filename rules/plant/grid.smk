# The readings as an even table.
#
# Needs the tidy table. Makes processed/grid.parquet and results/windows.csv.

SEGMENTING = settings.pick("max_gap_minutes", "segment_gap_minutes")


rule grid_share:
    """With `period_jobs`, the measured cells of one share of the record."""
    input:
        contract=rules.kinds.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
    output:
        cells=temp("processed/shares/cells/{share}.npy"),
    log:
        "processed/logs/grid_share/{share}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=SEGMENTING,
        code=code("plant.steps.grid_share"),
    script:
        "../../scripts/plant/steps/grid_share.py"


rule grid:
    """A regular grid, its holes filled, and every invented cell marked with its cause."""
    input:
        contract=rules.kinds.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
        quarantine=rules.deduplicate.output.quarantine,
        shares=needs.per_share(rules.grid_share.output.cells),
    output:
        grid="processed/grid.parquet",
        segments="processed/segments.parquet",
        fills="processed/fills.parquet",
        gaps="results/gaps.csv",
        gaps_parquet="processed/gaps.parquet",
        summary="results/grid.json",
    log:
        "processed/logs/grid.log",
    conda:
        ENVIRONMENT
    threads: plan.whole_plant_threads
    resources:
        mem_mb=2000,
    params:
        settings=settings.pick("fill_continuous", "fill_analyser") | SEGMENTING,
        code=code("plant.steps.grid"),
    script:
        "../../scripts/plant/steps/grid.py"


rule windows:
    """Each tag's mean in tumbling windows of event time."""
    input:
        contract=rules.kinds.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
    output:
        windows="results/windows.csv",
        windows_parquet="processed/windows.parquet",
    log:
        "processed/logs/windows.log",
    conda:
        ENVIRONMENT
    threads: plan.whole_plant_threads
    resources:
        mem_mb=1000,
    params:
        settings=settings.pick("window_minutes", "timezone"),
        code=code("plant.steps.windows"),
    script:
        "../../scripts/plant/steps/windows.py"
