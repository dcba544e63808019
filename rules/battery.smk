# The battery pipeline.
#
# Needs cycler exports under raw/battery/, or JSON records in raw/stream-*.ndjson.
# Makes processed/battery/ and results/battery/ (docs/battery.md).


rule battery_read:
    """One file, of any vendor, to records in SI units."""
    input:
        file=needs.battery_file,
        provenance=provenance(),
        dialects=ROOT / "scripts/battery/dialects.yaml",
    output:
        records="processed/battery/files/{file}/records.parquet",
        quarantine="processed/battery/files/{file}/quarantine.parquet",
        header="processed/battery/files/{file}/header.json",
    log:
        "processed/logs/battery/read/{file}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 25),
    params:
        fingerprint=needs.battery_fingerprint,
        options=needs.battery_options,
        shared=needs.is_shared_with_plant,
        code=code("battery.read.file"),
    script:
        "../scripts/battery/read/file.py"


checkpoint battery_index:
    """Which files make up which test. Only their contents can say, so the later jobs are planned after this one."""
    input:
        headers=needs.per_battery_file(rules.battery_read.output.header),
        records=needs.per_battery_file(rules.battery_read.output.records),
    output:
        tests="processed/battery/tests.json",
    log:
        "processed/logs/battery/index.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=settings.pick("battery_skip_unreadable"),
        code=code("battery.tables.index"),
    script:
        "../scripts/battery/tables/index.py"


rule battery_telemetry:
    """One test's records, each once and in order, with counters repaired and the differential columns."""
    input:
        records=needs.per_file_of_test(rules.battery_read.output.records),
    output:
        telemetry="processed/battery/tests/{test}/telemetry.parquet",
        quarantine="processed/battery/tests/{test}/quarantine.parquet",
        summary="processed/battery/tests/{test}/summary.json",
    log:
        "processed/logs/battery/telemetry/{test}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(600, 40),
    params:
        test=needs.test,
        code=code("battery.tables.telemetry"),
    script:
        "../scripts/battery/tables/telemetry.py"


rule battery_summarise:
    """One test's steps and cycles."""
    input:
        telemetry=rules.battery_telemetry.output.telemetry,
    output:
        steps="processed/battery/tests/{test}/steps.parquet",
        cycles="processed/battery/tests/{test}/cycles.parquet",
    log:
        "processed/logs/battery/summarise/{test}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(400, 10),
    params:
        code=code("battery.tables.summarise"),
    script:
        "../scripts/battery/tables/summarise.py"


rule battery_export:
    """One test's partitions, its Battery Data Format file, and its curves."""
    input:
        telemetry=rules.battery_telemetry.output.telemetry,
    output:
        files=directory("processed/battery/tests/{test}/export"),
        curves="processed/battery/tests/{test}/curves.parquet",
    log:
        "processed/logs/battery/export/{test}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory(500, 20),
    params:
        code=code("battery.tables.export"),
    script:
        "../scripts/battery/tables/export.py"


rule battery_merge:
    """All tests' tables as one, checked by pandera, and the account of every file."""
    input:
        headers=needs.per_battery_file(rules.battery_read.output.header),
        summaries=needs.per_test(rules.battery_telemetry.output.summary),
        steps=needs.per_test(rules.battery_summarise.output.steps),
        cycles=needs.per_test(rules.battery_summarise.output.cycles),
        folders=needs.per_test(rules.battery_export.output.files),
        unread=needs.per_battery_file(rules.battery_read.output.quarantine),
        conflicts=needs.per_test(rules.battery_telemetry.output.quarantine),
    output:
        telemetry=directory("processed/battery/telemetry"),
        quarantine="processed/battery/quarantine.parquet",
        bdf=directory("results/battery/bdf"),
        steps="results/battery/steps.parquet",
        cycles="results/battery/cycles.parquet",
        repairs=report("results/battery/repairs.csv", category="Battery"),
        files=report("results/battery/files.csv", category="Battery"),
        tests=report("results/battery/tests.csv", category="Battery"),
    log:
        "processed/logs/battery/merge.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        code=code("battery.tables.merge"),
    script:
        "../scripts/battery/tables/merge.py"


rule battery_report:
    """Capacity, efficiency, voltage curves, dQ/dV and the repairs, on one page."""
    input:
        cycles=rules.battery_merge.output.cycles,
        repairs=rules.battery_merge.output.repairs,
        files=rules.battery_merge.output.files,
        tests=rules.battery_merge.output.tests,
        curves=needs.per_test(rules.battery_export.output.curves),
        template=ROOT / "scripts/battery/templates/report.html.j2",
        frame=PAGE_FRAME,
    output:
        page=report("results/battery/report.html", category="Battery"),
    log:
        "processed/logs/battery/report.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=600,
    params:
        settings={"example": plan.example},
        code=code("battery.report"),
    script:
        "../scripts/battery/report.py"


BATTERY_FOLDERS = [rules.battery_merge.output.telemetry, rules.battery_merge.output.bdf]
BATTERY_RESULTS = [*map(str, rules.battery_merge.output), *rules.battery_report.output]


rule battery:
    """The battery pipeline alone."""
    input:
        BATTERY_RESULTS,
