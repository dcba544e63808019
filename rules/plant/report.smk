# What people read.
#
# Needs all the tables. Makes REPORT.md, results/report.html and results/review.xlsx.

PLANT_TEMPLATES = ROOT / "scripts/plant/report/templates"
PHRASES = PLANT_TEMPLATES / "phrases.j2"


rule overview:
    """The report for a manager, which REPORT.md, the printed page and the workbook's first sheet all show."""
    input:
        contract=rules.tidy_join.output.contract,
        exports=rules.contract.output.exports_parquet,
        counts=rules.tidy_join.output.counts,
        tidy=TIDY,
        segments=rules.grid_join.output.segments,
        episodes=rules.disturbances.output.episodes_parquet,
        movers=rules.disturbances.output.tags_parquet,
        detection=rules.disturbances.output.summary,
        review=rules.review.output.review,
        overall=rules.review.output.overall,
        calendar=rules.review.output.calendar,
        stops=rules.review.output.stops,
        summary=rules.review.output.summary_parquet,
        states=rules.review.output.states_parquet,
        health=rules.review.output.health_parquet,
        events=EVENT_TABLES,
        event_notes=EVENT_NOTES,
        event_totals=EVENT_TOTALS,
        fleets=FLEET_TABLES,
        template=PLANT_TEMPLATES / "overview.txt.j2",
        phrases=PHRASES,
    output:
        overview="processed/overview.packed",
    log:
        "processed/logs/overview.log",
    priority: 1
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        settings=REVIEWING
        | settings.pick("site_name", "key_figures", "fleets", "ai_disclosure")
        | {"example": plan.example},
        code=code("plant.steps.overview"),
    script:
        "../../scripts/plant/steps/overview.py"


# A plant in the birth format has a report on its stream, and any other the one for a manager.
if plan.has_births:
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
    REPORTED_FILES = dict(
        contract=rules.tidy_join.output.contract,
        exports=rules.contract.output.exports_parquet,
        counts=rules.tidy_join.output.counts,
        watermark=rules.watermark.output.table_parquet,
        lateness=rules.watermark.output.summary,
        clocks=rules.clocks.output.summary,
        grid=rules.grid_join.output.summary,
        segments=rules.grid_join.output.segments,
        gaps=rules.grid_join.output.gaps_parquet,
        windows=rules.windows.output.windows_parquet,
        episodes=rules.disturbances.output.episodes_parquet,
        movers=rules.disturbances.output.tags_parquet,
        detection=rules.disturbances.output.summary,
        review=rules.review.output.review,
        health=rules.review.output.health_parquet,
        plan=rules.explain.output.plan,
        template=PLANT_TEMPLATES / "stream.md.j2",
        phrases=PHRASES,
    )
else:
    REPORTED = {}
    REPORTED_FILES = dict(
        overview=rules.overview.output.overview, template=ROOT / "scripts/reporting/templates/document.md.j2"
    )


rule report:
    """Two pages of prose, every number computed."""
    input:
        **REPORTED_FILES,
    output:
        report=report("REPORT.md", category="Plant"),
    log:
        "processed/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(400, 4),
    params:
        settings=REPORTED | {"of_stream": plan.has_births, "example": plan.example, "page": True},
        code=code("plant.steps.report"),
    script:
        "../../scripts/plant/steps/report.py"


rule page:
    """The findings, the trends and the review, in one file that opens offline."""
    input:
        contract=rules.tidy_join.output.contract,
        exports=rules.contract.output.exports_parquet,
        counts=rules.tidy_join.output.counts,
        tidy=TIDY,
        watermark=if_timed(rules.watermark.output.table_parquet),
        lateness=if_timed(rules.watermark.output.summary),
        clocks=if_timed(rules.clocks.output.table_parquet),
        grid=GRID,
        segments=rules.grid_join.output.segments,
        episodes=rules.disturbances.output.episodes_parquet,
        movers=rules.disturbances.output.tags_parquet,
        detection=rules.disturbances.output.summary,
        scores=rules.disturbances.output.scores,
        review=rules.review.output.review,
        overall=rules.review.output.overall,
        health=rules.review.output.health_parquet,
        expected=rules.disturbances.output.expected,
        filled=rules.grid_join.output.summary,
        summary=rules.review.output.summary_parquet,
        states=rules.review.output.states_parquet,
        samples=rules.review.output.samples,
        by_shift=rules.review.output.by_shift,
        calendar=rules.review.output.calendar,
        stops=rules.review.output.stops,
        events=EVENT_TABLES,
        event_notes=EVENT_NOTES,
        event_totals=EVENT_TOTALS,
        fleets=FLEET_TABLES,
        fleet_days=FLEET_DAYS,
        overview=rules.overview.output.overview,
        template=PLANT_TEMPLATES / "report.html.j2",
        parts=[*PAGE_FRAME, PHRASES, *sorted(PLANT_TEMPLATES.glob("page/*"))],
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
        settings=settings.pick("window_minutes", "watch_seconds", "quiet_period", "site_name")
        | {"example": plan.example, "watched": (folder.path / ALERTS).exists()},
        code=code("plant.steps.page"),
    script:
        "../../scripts/plant/steps/page.py"


rule workbook:
    """The report, the review, each sensor's health, the episodes, the events and the fleets, for a spreadsheet."""
    input:
        contract=rules.tidy_join.output.contract,
        review=rules.review.output.review,
        summary=rules.review.output.summary_parquet,
        states=rules.review.output.states_parquet,
        tags=rules.review.output.tags_parquet,
        health=rules.review.output.health_parquet,
        episodes=rules.disturbances.output.episodes_parquet,
        events=EVENT_TABLES,
        event_totals=EVENT_TOTALS,
        fleets=FLEET_TABLES,
        overview=rules.overview.output.overview,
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
        "../../scripts/plant/steps/workbook.py"
