# What-if targets, outside `all`: sweep, replay and compare (docs/what-if.md).
#
# They need the plant pipeline's tables, and write beside its results without changing them.

variants = Variants(settings, folder, newest={"grid": rules.grid_join.output.newest})
OF_EVENTS = ["events", "event_notes", "event_totals", "fleets"]  # which a sweep leaves out


wildcard_constraints:
    variant="[^/]+",


use rule watermark as sweep_watermark with:
    input:
        **variants.inputs(rules.watermark),
    output:
        **variants.outputs(rules.watermark),
    log:
        "processed/logs/sweep/{variant}/watermark.log",
    params:
        settings=variants.settings(rules.watermark),


use rule clocks as sweep_clocks with:
    input:
        **variants.inputs(rules.clocks),
    output:
        **variants.outputs(rules.clocks),
    log:
        "processed/logs/sweep/{variant}/clocks.log",
    params:
        settings=variants.settings(rules.clocks),


use rule grid_join as sweep_grid_join with:
    input:
        **variants.inputs(rules.grid_join, without=["plan", "older"]),
        plan=[],
        older=[],
    output:
        **variants.outputs(rules.grid_join),
    log:
        "processed/logs/sweep/{variant}/grid_join.log",
    params:
        settings=variants.settings(rules.grid_join),


use rule grid as sweep_grid with:
    input:
        **variants.inputs(rules.grid),
    output:
        **variants.outputs(rules.grid),
    log:
        "processed/logs/sweep/{variant}/grid.log",


use rule windows as sweep_windows with:
    input:
        **variants.inputs(rules.windows),
    output:
        **variants.outputs(rules.windows),
    log:
        "processed/logs/sweep/{variant}/windows.log",
    params:
        settings=variants.settings(rules.windows),


use rule disturbances as sweep_disturbances with:
    input:
        **variants.inputs(rules.disturbances, without=["plan", "older", "handovers"]),
        plan=[],
        older=[],
        handovers=[],
    output:
        **variants.outputs(rules.disturbances),
    log:
        "processed/logs/sweep/{variant}/disturbances.log",
    params:
        settings=variants.settings(rules.disturbances),


use rule review as sweep_review with:
    input:
        **variants.inputs(rules.review, without=["plan", "older"]),
        plan=[],
        older=[],
    output:
        **variants.outputs(rules.review),
    log:
        "processed/logs/sweep/{variant}/review.log",
    params:
        settings=variants.settings(rules.review),
        partitions=None,


use rule overview as sweep_overview with:
    input:
        **variants.inputs(rules.overview, without=OF_EVENTS),
        **dict.fromkeys(OF_EVENTS, []),
    output:
        **variants.outputs(rules.overview),
    log:
        "processed/logs/sweep/{variant}/overview.log",
    params:
        settings=variants.settings(rules.overview),


use rule report as sweep_report with:
    input:
        **variants.inputs(rules.report, without=["review", "health"]),
    output:
        **variants.outputs(rules.report),
    log:
        "processed/logs/sweep/{variant}/report.log",
    localrule: True
    params:
        settings=variants.settings(rules.report, page=False),


rule sweep:
    """Build each combination of the swept settings with the rules above, and compare them."""
    input:
        needs.setting("sweep", "'sweep={window_minutes: [15, 30, 60]}'"),
        contract=rules.tidy_join.output.contract,
        grid=variants.each(rules.grid_join.output.summary),
        tables=variants.each(rules.grid.output.grid),
        windows=variants.each(rules.windows.output.windows_parquet),
        episodes=variants.each(rules.disturbances.output.episodes_parquet),
        detection=variants.each(rules.disturbances.output.summary),
        lateness=if_timed(variants.each(rules.watermark.output.summary)),
        reports=variants.each(rules.report.output.report),
        template=ROOT / "scripts/plant/what_if/templates/sweep.html.j2",
        frame=PAGE_FRAME,
    output:
        table="results/sweep.csv",
        page="results/sweep.html",
    log:
        "processed/logs/sweep.log",
    conda:
        ENVIRONMENT
    params:
        combinations=variants.combinations,
        settings=settings.pick("timezone"),
        code=code("plant.steps.sweep"),
    script:
        "../../scripts/plant/steps/sweep.py"


rule replay:
    """Feed the capture, a message at a time, to a consumer with a watermark and a bounded buffer."""
    input:
        contract=rules.tidy_join.output.contract,
        tidy=TIDY,
        lateness=rules.watermark.output.summary,
    output:
        windows="results/replay.csv",
        means="results/replay_means.parquet",
        days="results/replay_days.csv",
        summary="results/replay.json",
    log:
        "processed/logs/replay.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings.pick("window_minutes", "replay_allowance_minutes", "replay_buffer_readings"),
        code=code("plant.steps.replay"),
    script:
        "../../scripts/plant/steps/replay.py"


rule compare:
    """What raw/ and another collector's capture each lost, and what their union recovers."""
    input:
        needs.setting("compare_with", "compare_with=PATH"),
        ours_valid=needs.per_capture(rules.validate.output.valid),
        theirs_valid=needs.per_compared_capture(rules.validate.output.valid),
        ours_quarantined=needs.per_capture(rules.validate.output.quarantined),
        theirs_quarantined=needs.per_compared_capture(rules.validate.output.quarantined),
        ours_runs=needs.per_capture(rules.validate.output.runs),
        ours_pieces=needs.per_capture(rules.validate.output.pieces),
        theirs_runs=needs.per_compared_capture(rules.validate.output.runs),
        theirs_pieces=needs.per_compared_capture(rules.validate.output.pieces),
        ours_headers=needs.per_capture(DECODED["header"]),
        theirs_headers=needs.per_compared_capture(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        totals="results/compare.csv",
        losses="results/compare_losses.csv",
    log:
        "processed/logs/compare.log",
    conda:
        ENVIRONMENT
    params:
        settings=settings.pick("plant", "decimal_mark"),
        code=code("plant.steps.compare"),
    script:
        "../../scripts/plant/steps/compare.py"
