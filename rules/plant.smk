# The plant pipeline.
#
# Needs raw/stream-*.ndjson[.gz], of JSON or Sparkplug B, or exports under raw/historian/.
# Makes the tables under processed/ and results/, and REPORT.md (docs/outputs.md).

DECODED = {name: f"processed/captures/{{capture}}/{name}.parquet" for name in ("messages", "readings", "rejected")}
DECODED["header"] = "processed/captures/{capture}/header.json"
VALIDATION = settings.pick("plant", "clock_slack_minutes", "backlog_hours", "unit_ranges", "tag_ranges")
DETECTION = settings.pick("detector", "quiet_period", "window_minutes", "window_score_threshold")
REPORTED = VALIDATION | settings.pick(
    "fill_continuous", "fill_analyser", "max_gap_minutes", "window_minutes", "detector", "quiet_period", "ai_disclosure"
)


rule decode:
    """A capture, or a batch of small ones, to its messages, its readings, its births and its rejected lines."""
    input:
        captures=lambda wildcards: list(capture_files(wildcards).values()),
        provenance=provenance(),
        code=code("plant.ingest.decode"),
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(compared/.*|[^/]*[.][^/]*)",
    conda:
        ENVIRONMENT
    threads: decode_threads
    resources:
        mem_mb=800,
    params:
        files=lambda wildcards: {name: identity(path) for name, path in capture_files(wildcards).items()},
    script:
        "../scripts/plant/ingest/decode.py"


rule decode_export:
    """A historian's or logger's export to the same four files."""
    input:
        export=lambda wildcards: EXPORTS[wildcards.capture],
        tags=list(TAG_TABLES.values()),
        provenance=provenance(),
        code=code("plant.ingest.export"),
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="(?i:historian)/.*",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 40),
    params:
        files=lambda wildcards: [identity(path) for path in (EXPORTS[wildcards.capture], *TAG_TABLES.values())],
        settings=settings.pick(
            "timezone",
            "date_order",
            "decimal_mark",
            "historian_sentinels",
            "historian_good_quality",
            "historian_ignore",
        ),
    script:
        "../scripts/plant/ingest/export.py"


rule decode_sparkplug:
    """All Sparkplug B captures to the same four files."""
    input:
        captures=lambda wildcards: list(capture_files(wildcards).values()),
        provenance=provenance(),
        code=code("plant.ingest.sparkplug"),
    output:
        **DECODED,
    log:
        "processed/logs/decode/{capture}.log",
    wildcard_constraints:
        capture="sparkplug",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=800,
    params:
        files=lambda wildcards: {name: identity(path) for name, path in capture_files(wildcards).items()},
        shared=lambda wildcards: [name for name in capture_files(wildcards) if name in plant_captures()],
    script:
        "../scripts/plant/ingest/sparkplug.py"


rule contract:
    """The tags, units, analysers, sample interval and clock that the births declare."""
    input:
        headers=per_capture(DECODED["header"]),
        code=code("plant.model.contract"),
    output:
        contract="processed/contract.json",
    log:
        "processed/logs/contract.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    params:
        settings=settings.pick("plant", "sample_interval_seconds"),
    script:
        "../scripts/plant/model/contract.py"


rule validate:
    """Check one capture's readings against the birth that governs them."""
    input:
        messages=DECODED["messages"],
        readings=DECODED["readings"],
        headers=governing(DECODED["header"]),
        code=code("plant.tables.validate"),
    output:
        messages="processed/captures/{capture}/checked.parquet",
        sound="processed/captures/{capture}/sound.parquet",
        refused="processed/captures/{capture}/refused.parquet",
    log:
        "processed/logs/validate/{capture}.log",
    conda:
        ENVIRONMENT
    threads: decode_threads
    resources:
        mem_mb=800,
    params:
        settings=VALIDATION,
    script:
        "../scripts/plant/tables/validate.py"


rule deduplicate:
    """Every reading becomes tidy, quarantined, or a counted duplicate."""
    input:
        contract=rules.contract.output.contract,
        headers=per_capture(DECODED["header"]),
        messages=per_capture(rules.validate.output.messages),
        sound=per_capture(rules.validate.output.sound),
        refused=per_capture(rules.validate.output.refused),
        rejected=per_capture(DECODED["rejected"]),
        code=code("plant.tables.deduplicate"),
    output:
        tidy="processed/tidy.parquet",
        arrivals="processed/arrivals.parquet",
        quarantine="processed/quarantine.parquet",
        rejected="processed/rejected_lines.parquet",
        counts=report("results/counts.json", category="Plant"),
    log:
        "processed/logs/deduplicate.log",
    conda:
        ENVIRONMENT
    threads: whole_plant_threads
    resources:
        mem_mb=memory(800, 2),
    params:
        settings=settings.pick("tag_ranges"),
    script:
        "../scripts/plant/tables/deduplicate.py"


rule gate:
    """Show validation catching five readings broken on purpose, once some are known to be clean."""
    input:
        headers=per_capture(DECODED["header"]),
        messages=per_capture(rules.validate.output.messages),
        sound=per_capture(rules.validate.output.sound),
        counts=rules.deduplicate.output.counts,
        code=code("plant.tables.gate"),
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
    script:
        "../scripts/plant/tables/gate.py"


rule watermark:
    """Completeness against the allowance for lateness, and the allowance to pick."""
    input:
        contract=rules.contract.output.contract,
        arrivals=rules.deduplicate.output.arrivals,
        code=code("plant.tables.watermark"),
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
    script:
        "../scripts/plant/tables/watermark.py"


rule clocks:
    """The same aggregate on event time and on arrival time."""
    input:
        contract=rules.contract.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
        messages=per_capture(rules.validate.output.messages),
        code=code("plant.tables.clocks"),
    output:
        table="results/clocks.csv",
        summary="results/clocks.json",
    log:
        "processed/logs/clocks.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 4),
    params:
        settings=settings.pick("window_minutes", "clocks_tag"),
    script:
        "../scripts/plant/tables/clocks.py"


rule grid:
    """A regular grid, its holes filled, and every invented cell marked with its cause."""
    input:
        contract=rules.contract.output.contract,
        tidy=rules.deduplicate.output.tidy,
        arrivals=rules.deduplicate.output.arrivals,
        quarantine=rules.deduplicate.output.quarantine,
        code=code("plant.tables.grid"),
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
    threads: whole_plant_threads
    resources:
        mem_mb=memory(600, 4),
    params:
        settings=settings.pick("fill_continuous", "fill_analyser", "max_gap_minutes", "segment_gap_minutes"),
    script:
        "../scripts/plant/tables/grid.py"


rule windows:
    """Each tag's mean in tumbling windows of event time."""
    input:
        contract=rules.contract.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        code=code("plant.tables.windows"),
    output:
        windows="results/windows.csv",
    log:
        "processed/logs/windows.log",
    conda:
        ENVIRONMENT
    threads: whole_plant_threads
    resources:
        mem_mb=memory(500, 4),
    params:
        settings=settings.pick("window_minutes"),
    script:
        "../scripts/plant/tables/windows.py"


rule disturbances:
    """When the plant was disturbed, and which tags moved."""
    input:
        contract=rules.contract.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        code=code("plant.detect.disturbances"),
    output:
        episodes=report("results/disturbances.csv", category="Plant"),
        tags="results/disturbance_tags.csv",
        summary="results/disturbances.json",
        scores="processed/scores.parquet",
    log:
        "processed/logs/disturbances.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 6),
    params:
        settings=DETECTION,
    script:
        "../scripts/plant/detect/disturbances.py"


rule tags:
    """Each sensor's health, and each analyser's schedule."""
    input:
        contract=rules.contract.output.contract,
        grid=rules.grid.output.grid,
        segments=rules.grid.output.segments,
        tidy=rules.deduplicate.output.tidy,
        quarantine=rules.deduplicate.output.quarantine,
        code=code("plant.tables.tags"),
    output:
        tags=report("results/tags.csv", category="Plant"),
    log:
        "processed/logs/tags.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 4),
    script:
        "../scripts/plant/tables/tags.py"


rule explain:
    """The decode query's plan, as written and as Polars ran it."""
    input:
        provenance=provenance(),
        code=code("plant.ingest.explain"),
    output:
        plan="results/explain.txt",
    log:
        "processed/logs/explain.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=400,
    script:
        "../scripts/plant/ingest/explain.py"


rule report:
    """Two pages of prose, every number computed."""
    input:
        contract=rules.contract.output.contract,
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
        plan=rules.explain.output.plan,
        template=ROOT / "scripts/plant/report/templates/report.md.j2",
        code=code("plant.report.report"),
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
        settings=REPORTED | {"example": EXAMPLE, "page": True},
    script:
        "../scripts/plant/report/report.py"


rule page:
    """The findings as charts, in one file that opens offline."""
    input:
        contract=rules.contract.output.contract,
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
        template=ROOT / "scripts/plant/report/templates/report.html.j2",
        parts=[PAGE_FRAME, ROOT / "scripts/plant/report/templates/report.js"],
        code=code("plant.report.page"),
    output:
        page=report("results/report.html", category="Plant"),
    log:
        "processed/logs/page.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 6),
    params:
        settings=settings.pick("window_minutes") | {"example": EXAMPLE},
    script:
        "../scripts/plant/report/page.py"


PLANT_RULES = "contract deduplicate gate watermark clocks grid windows disturbances tags explain report page"
PLANT_RESULTS = [path for name in PLANT_RULES.split() for path in getattr(rules, name).output]
