# The plant pipeline.
#
# Needs raw/stream-*.ndjson[.gz], of ordinary MQTT, the birth format or Sparkplug B, or exports under raw/historian/.
# Makes the tables under processed/ and results/, and REPORT.md (docs/outputs.md).

DECODED = {name: f"processed/captures/{{capture}}/{name}.parquet" for name in ("messages", "readings", "rejected")}
DECODED["header"] = "processed/captures/{capture}/header.json"
DECODER = "processed/captures/{capture}/decoder.json"
# Not an output, since Snakemake would empty it before each run. Its files only save time (detect/fitting.py).
MODELS = "processed/models"
FITTED_BY = code("plant.detect.search")  # part of those files' names, which two rules must agree on
TAG_TABLES = paths(plan.tag_tables)
EXPORTS = settings.pick(
    "timezone", "date_order", "decimal_mark", "historian_sentinels", "historian_good_quality", "historian_ignore"
)
TOPICS = {"mqtt_tags": settings.topic_options()}
VALIDATION = settings.pick("plant", "clock_slack_minutes", "backlog_hours", "unit_ranges", "tag_ranges", "decimal_mark")
SEGMENTING = settings.pick("max_gap_minutes", "segment_gap_minutes")
LOOKED_AT = settings.pick("period", "running_when")
DETECTION = LOOKED_AT | settings.pick(
    "detector", "sensitivity", "quiet_period", "notes", "timezone", "window_minutes", "window_score_threshold"
)
REPORTED = settings.pick(
    "unit_ranges",
    "tag_ranges",
    "fill_continuous",
    "fill_analyser",
    "window_minutes",
    "quiet_period",
    "timezone",
    "ai_disclosure",
)


rule decode:
    """A capture, or a batch of small ones, to its messages, its readings, its births and its rejected lines."""
    input:
        captures=needs.captures,
        provenance=provenance(),
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(compared/.*|[^/]*[.][^/]*)",
    conda:
        ENVIRONMENT
    threads: needs.decode_threads
    resources:
        mem_mb=800,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        code=code("plant.steps.decode"),
    script:
        "../scripts/plant/steps/decode.py"


rule decode_export:
    """A historian's or logger's export to the same four files."""
    input:
        exports=needs.captures,
        tags=TAG_TABLES,
        provenance=provenance(),
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(?i:historian)/.*",
    conda:
        ENVIRONMENT
    threads: needs.decode_threads
    resources:
        mem_mb=1500,
    params:
        files=needs.capture_fingerprints,
        tags=fingerprints(plan.tag_tables),
        settings=needs.export_settings(EXPORTS),
        code=code("plant.steps.decode_export"),
    script:
        "../scripts/plant/steps/decode_export.py"


rule decode_sparkplug:
    """A Sparkplug B capture to the same four files, and to what its nodes have said that the next capture needs."""
    input:
        captures=needs.captures,
        earlier=needs.preceding(DECODER),
        provenance=provenance(),
    output:
        **DECODED,
        decoder=DECODER,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="sparkplug/.*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        code=code("plant.steps.decode_sparkplug"),
    script:
        "../scripts/plant/steps/decode_sparkplug.py"


rule decode_mqtt:
    """A capture of ordinary MQTT messages, which have no birth, to the same files."""
    input:
        captures=needs.captures,
        earlier=needs.preceding(DECODER),
        provenance=provenance(),
    output:
        **DECODED,
        decoder=DECODER,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="mqtt/.*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        files=needs.capture_fingerprints,
        kinds=needs.capture_kinds,
        settings=settings.pick("timezone", "decimal_mark", "historian_sentinels", "backlog_hours") | TOPICS,
        code=code("plant.steps.decode_mqtt"),
    script:
        "../scripts/plant/steps/decode_mqtt.py"


rule contract:
    """The tags, units, analysers, sample interval and clock that the births declare, and how each source was read."""
    input:
        headers=needs.per_capture(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        contract="processed/contract.json",
        exports="results/exports.csv",
        topics="results/topics.csv",
    log:
        "processed/logs/contract.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    params:
        settings=settings.pick("plant", "sample_interval_seconds", "decimal_mark") | TOPICS,
        tags=fingerprints(plan.tag_tables),
        code=code("plant.steps.contract"),
    script:
        "../scripts/plant/steps/contract.py"


rule validate:
    """Check one capture's readings against the birth that governs them."""
    input:
        messages=DECODED["messages"],
        readings=DECODED["readings"],
        headers=needs.governing(DECODED["header"]),
        tags=TAG_TABLES,
    output:
        pieces="processed/captures/{capture}/pieces.json",
        valid="processed/captures/{capture}/sound.parquet",
        runs="processed/captures/{capture}/runs.parquet",
        sample="processed/captures/{capture}/sample.parquet",
        quarantined="processed/captures/{capture}/refused.parquet",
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
        "../scripts/plant/steps/validate.py"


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
        working=folder_of(DECODED["header"]),
        code=code("plant.steps.deduplicate"),
    script:
        "../scripts/plant/steps/deduplicate.py"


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
        "../scripts/plant/steps/kinds.py"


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
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
    params:
        settings=VALIDATION,
        code=code("plant.steps.gate"),
    script:
        "../scripts/plant/steps/gate.py"


rule watermark:
    """Completeness against the allowance for lateness, and the allowance to pick."""
    input:
        contract=rules.contract.output.contract,
        arrivals=rules.deduplicate.output.arrivals,
    output:
        table=report("results/watermark.csv", category="Plant"),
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
        "../scripts/plant/steps/watermark.py"


rule clocks:
    """The same aggregate on event time and on arrival time."""
    input:
        contract=rules.kinds.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
        pieces=needs.per_capture(rules.validate.output.pieces),
    output:
        table="results/clocks.csv",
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
        "../scripts/plant/steps/clocks.py"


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
        "../scripts/plant/steps/grid_share.py"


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
        "../scripts/plant/steps/grid.py"


rule windows:
    """Each tag's mean in tumbling windows of event time."""
    input:
        contract=rules.kinds.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
    output:
        windows="results/windows.csv",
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
        "../scripts/plant/steps/windows.py"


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
        "../scripts/plant/steps/fit_share.py"


rule disturbances:
    """When the plant was disturbed, and which tags moved."""
    input:
        contract=rules.kinds.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        shares=needs.per_share(rules.fit_share.output.models),
    output:
        episodes=report("results/disturbances.csv", category="Plant"),
        tags="results/disturbance_tags.csv",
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
        "../scripts/plant/steps/disturbances.py"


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
        "../scripts/plant/steps/review.py"


rule explain:
    """The decode query's plan, as written and as Polars ran it."""
    input:
        provenance=provenance(),
    output:
        plan="results/explain.txt",
    log:
        "processed/logs/explain.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    params:
        code=code("plant.steps.explain"),
    script:
        "../scripts/plant/steps/explain.py"


rule report:
    """Two pages of prose, every number computed."""
    input:
        contract=rules.kinds.output.contract,
        exports=rules.contract.output.exports,
        counts=rules.deduplicate.output.counts,
        watermark=rules.watermark.output.table,
        lateness=rules.watermark.output.summary,
        clocks=rules.clocks.output.summary,
        grid=rules.grid.output.summary,
        segments=rules.grid.output.segments,
        gaps=rules.grid.output.gaps,
        windows=rules.windows.output.windows,
        episodes=rules.disturbances.output.episodes,
        movers=rules.disturbances.output.tags,
        detection=rules.disturbances.output.summary,
        review=rules.review.output.review,
        health=rules.review.output.health,
        plan=rules.explain.output.plan,
        template=ROOT / "scripts/plant/report/templates/report.md.j2",
    output:
        report=report("REPORT.md", category="Plant"),
    log:
        "processed/logs/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(400, 4),
    params:
        settings=REPORTED | {"example": plan.example, "page": True},
        code=code("plant.steps.report"),
    script:
        "../scripts/plant/steps/report.py"


rule page:
    """The findings, the trends and the review, in one file that opens offline."""
    input:
        contract=rules.kinds.output.contract,
        exports=rules.contract.output.exports,
        counts=rules.deduplicate.output.counts,
        arrivals=rules.deduplicate.output.arrivals,
        quarantine=rules.deduplicate.output.quarantine,
        watermark=rules.watermark.output.table,
        lateness=rules.watermark.output.summary,
        clocks=rules.clocks.output.table,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        episodes=rules.disturbances.output.episodes,
        movers=rules.disturbances.output.tags,
        detection=rules.disturbances.output.summary,
        scores=rules.disturbances.output.scores,
        review=rules.review.output.review,
        overall=rules.review.output.overall,
        health=rules.review.output.health,
        expected=rules.disturbances.output.expected,
        filled=rules.grid.output.summary,
        summary=rules.review.output.summary,
        states=rules.review.output.states,
        template=ROOT / "scripts/plant/report/templates/report.html.j2",
        parts=[*PAGE_FRAME, *sorted(ROOT.glob("scripts/plant/report/templates/page/*"))],
    output:
        # It stays until the next replaces it, since a browser may load it at any moment.
        page=update(report("results/report.html", category="Plant")),
    log:
        "processed/logs/page.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2500,
    params:
        settings=settings.pick("window_minutes", "watch_seconds", "quiet_period")
        | {"example": plan.example, "watched": ALERTS.exists()},
        code=code("plant.steps.page"),
    script:
        "../scripts/plant/steps/page.py"


rule workbook:
    """The review, each sensor's health and the episodes, for a spreadsheet."""
    input:
        contract=rules.kinds.output.contract,
        review=rules.review.output.review,
        summary=rules.review.output.summary,
        states=rules.review.output.states,
        tags=rules.review.output.tags,
        health=rules.review.output.health,
        episodes=rules.disturbances.output.episodes,
    output:
        workbook=report("results/review.xlsx", category="Plant"),
    log:
        "processed/logs/workbook.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(1000, 10),
    params:
        code=code("plant.steps.workbook"),
    script:
        "../scripts/plant/steps/workbook.py"


PLANT_RULES = (
    "contract deduplicate kinds gate watermark clocks grid windows disturbances review explain report page workbook"
)
PLANT_RESULTS = [path for name in PLANT_RULES.split() for path in getattr(rules, name).output]
