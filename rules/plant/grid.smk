# The readings as an even table.
#
# Needs the tidy partitions. Makes the grid's, and from those processed/grid.parquet and results/windows.csv.

SEGMENTING = settings.pick("max_gap_minutes", "segment_gap_minutes")
FILLING = settings.pick("fill_continuous", "fill_analyser")
grid_stage = Stage(checkpoints, "grid_plan", lambda: plan.may_have_partitions)


checkpoint grid_plan:
    """Cut a long grid into partitions of rows, and find the cells beside each."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
    output:
        plan=directory("processed/partitions/grid/plan"),
    log:
        "processed/logs/grid_plan.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=SEGMENTING,
        code=code("plant.steps.grid_plan"),
    script:
        "../../scripts/plant/steps/grid_plan.py"


rule grid_part:
    """One partition of the grid, its holes filled, and every invented cell marked with its cause."""
    input:
        plan=grid_stage.own_plan,
        tidy=grid_stage.sources(rules.tidy_part.output.partition, "partition", is_digested=True),
        provenance=build.begin,
    output:
        partition=directory("processed/partitions/grid/{partition}"),
    log:
        "processed/logs/grid_part/{partition}.log",
    wildcard_constraints:
        partition="[0-9]+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1200,
    params:
        settings=FILLING,
        context=grid_stage.context,
        code=code("plant.steps.grid_part"),
    script:
        "../../scripts/plant/steps/grid_part.py"


rule grid_join:
    """The newest partition, and the whole grid's segments, gaps and counts."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
        plan=grid_stage.plan,
        older=grid_stage.older(rules.grid_part.output.partition),
    output:
        newest=directory("processed/partitions/grid/newest"),
        segments="processed/segments.parquet",
        gaps="results/gaps.csv",
        gaps_parquet="processed/gaps.parquet",
        summary="results/grid.json",
    log:
        "processed/logs/grid_join.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1500,
    params:
        settings=FILLING | SEGMENTING,
        partitions=lambda _: folder.holding(rules.grid_part.output.partition),
        code=code("plant.steps.grid_join"),
    script:
        "../../scripts/plant/steps/grid_join.py"


GRID = grid_stage.each(rules.grid_part.output.partition, rules.grid_join.output.newest)


rule grid:
    """The grid and its filled cells, as single files."""
    input:
        contract=rules.tidy_join.output.contract,
        grid=GRID,
        segments=rules.grid_join.output.segments,
    output:
        grid="processed/grid.parquet",
        fills="processed/fills.parquet",
    log:
        "processed/logs/grid.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        code=code("plant.steps.grid"),
    script:
        "../../scripts/plant/steps/grid.py"


rule windows:
    """Each tag's mean in tumbling windows of event time."""
    input:
        contract=rules.tidy_join.output.contract,
        grid=GRID,
        segments=rules.grid_join.output.segments,
    output:
        windows="results/windows.csv",
        windows_parquet="processed/windows.parquet",
    log:
        "processed/logs/windows.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        settings=settings.pick("window_minutes", "timezone"),
        code=code("plant.steps.windows"),
    script:
        "../../scripts/plant/steps/windows.py"
