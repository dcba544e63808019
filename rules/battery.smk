# The battery pipeline.
#
# Needs cycler exports under raw/battery/, or JSON records in raw/stream-*.ndjson.
# Makes processed/battery/ and results/battery/ (docs/battery.md).

from importlib.util import find_spec


rule battery_read:
    """A file of any vendor, or a batch of small ones, to records in SI units."""
    input:
        files=needs.battery_files,
        provenance=build.begin,
        dialects=ROOT / "scripts/battery/dialects.yaml",
    output:
        records="processed/battery/files/{file}/records.parquet",
        quarantine="processed/battery/files/{file}/quarantine.parquet",
        headers="processed/battery/files/{file}/headers.json",
    log:
        "processed/logs/battery/read/{file}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=memory_by_largest(600, 25),
    params:
        files=needs.battery_fingerprints,
        options=needs.battery_options,
        own_options=needs.own_battery_options,
        shared=needs.shared_with_plant,
        # A file that was refused for lack of this extra is read again once it is there.
        extras={"mpr": bool(find_spec("galvani"))},
        code=code("battery.steps.battery_read"),
    script:
        "../scripts/battery/steps/battery_read.py"


checkpoint battery_index:
    """Which files make up which test. Only their contents can say, so the later jobs are planned after this one."""
    input:
        headers=needs.per_battery_reader(rules.battery_read.output.headers),
        records=needs.per_battery_reader(rules.battery_read.output.records),
    output:
        tests="processed/battery/tests.json",
    log:
        "processed/logs/battery/index.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=500,
    params:
        settings=settings.pick("battery_skip_unreadable"),
        readers=needs.battery_readers,
        code=code("battery.steps.battery_index"),
    script:
        "../scripts/battery/steps/battery_index.py"


rule battery_tables:
    """A test, or a batch of small ones: its records repaired and in order, its steps and cycles, and its exports."""
    input:
        records=needs.per_reader_of_batch(rules.battery_read.output.records),
    output:
        files=directory("processed/battery/tests/{test}/export"),
        steps="processed/battery/tests/{test}/steps.parquet",
        cycles="processed/battery/tests/{test}/cycles.parquet",
        quarantine="processed/battery/tests/{test}/quarantine.parquet",
        summaries="processed/battery/tests/{test}/summaries.json",
    log:
        "processed/logs/battery/tables/{test}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=needs.memory_by_longest_test(600, 700),
    params:
        batch=needs.batch,
        counting=needs.counting,
        code=code("battery.steps.battery_tables"),
    script:
        "../scripts/battery/steps/battery_tables.py"


BATTERY_WORKING = [
    folder.holding(rules.battery_read.output.headers),
    folder.holding(rules.battery_tables.output.summaries),
]


rule battery_merge:
    """All tests' tables as one, checked, and the account of every file. Working files that are not its input go."""
    input:
        headers=needs.per_battery_reader(rules.battery_read.output.headers),
        summaries=needs.per_batch(rules.battery_tables.output.summaries),
        steps=needs.per_batch(rules.battery_tables.output.steps),
        cycles=needs.per_batch(rules.battery_tables.output.cycles),
        folders=needs.per_batch(rules.battery_tables.output.files),
        unread=needs.per_battery_reader(rules.battery_read.output.quarantine),
        conflicts=needs.per_batch(rules.battery_tables.output.quarantine),
        records=needs.per_battery_reader(rules.battery_read.output.records),
    output:
        telemetry=directory("processed/battery/telemetry"),
        quarantine="processed/battery/quarantine.parquet",
        bdf=directory("results/battery/bdf"),
        steps="results/battery/steps.parquet",
        cycles="results/battery/cycles.parquet",
        repairs=report("results/battery/repairs.csv", category="Battery"),
        repairs_parquet="processed/battery/repairs.parquet",
        files=report("results/battery/files.csv", category="Battery"),
        files_parquet="processed/battery/files.parquet",
        tests=report("results/battery/tests.csv", category="Battery"),
        tests_parquet="processed/battery/tests.parquet",
    log:
        "processed/logs/battery/merge.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        working=BATTERY_WORKING,
        code=code("battery.steps.battery_merge"),
    script:
        "../scripts/battery/steps/battery_merge.py"


rule battery_analyse:
    """From the records of a test or a batch: each cycle's two halves, dQ/dV, the pulses and the profile for PyBaMM."""
    input:
        files=rules.battery_tables.output.files,
        steps=rules.battery_tables.output.steps,
        summaries=rules.battery_tables.output.summaries,
    output:
        files=directory("processed/battery/analysis/{test}/export"),
        pairs="processed/battery/analysis/{test}/pairs.parquet",
        pulses="processed/battery/analysis/{test}/pulses.parquet",
        curves="processed/battery/analysis/{test}/curves.parquet",
    log:
        "processed/logs/battery/analyse/{test}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=needs.memory_by_longest_test(400, 400),
    params:
        settings=settings.pick("battery_pulse_seconds", "battery_smoothing_mV"),
        code=code("battery.steps.battery_analyse"),
    script:
        "../scripts/battery/steps/battery_analyse.py"


BATTERY_ANALYSED = folder.holding(rules.battery_analyse.output.pairs)


rule battery_performance:
    """A row for each cycle, each cell and each pulse, with what `battery_files` says of the cells."""
    input:
        summaries=needs.per_batch(rules.battery_tables.output.summaries),
        pairs=needs.per_batch(rules.battery_analyse.output.pairs),
        pulses=needs.per_batch(rules.battery_analyse.output.pulses),
        folders=needs.per_batch(rules.battery_analyse.output.files),
        curves=needs.per_batch(rules.battery_analyse.output.curves),
    output:
        performance=report("results/battery/performance.csv", category="Battery"),
        performance_parquet="processed/battery/performance.parquet",
        cells=report("results/battery/cells.csv", category="Battery"),
        cells_parquet="processed/battery/cells.parquet",
        pulses=report("results/battery/pulses.csv", category="Battery"),
        pulses_parquet="processed/battery/pulses.parquet",
        differential=directory("results/battery/differential"),
        pybamm=directory("results/battery/pybamm"),
    log:
        "processed/logs/battery/performance.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=1000,
    params:
        cells=needs.cells,
        working=BATTERY_ANALYSED,
        code=code("battery.steps.battery_performance"),
    script:
        "../scripts/battery/steps/battery_performance.py"


rule battery_workbook:
    """Cells, cycles, steps and pulses for a spreadsheet."""
    input:
        steps=rules.battery_merge.output.steps,
        performance=rules.battery_performance.output.performance_parquet,
        cells=rules.battery_performance.output.cells_parquet,
        pulses=rules.battery_performance.output.pulses_parquet,
    output:
        workbook="results/battery/tables.xlsx",
    log:
        "processed/logs/battery/workbook.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
    params:
        code=code("battery.steps.battery_workbook"),
    script:
        "../scripts/battery/steps/battery_workbook.py"


rule battery_report:
    """The cells side by side, and each test's curves, pulses and repairs, on one page."""
    input:
        performance=rules.battery_performance.output.performance_parquet,
        cells=rules.battery_performance.output.cells_parquet,
        pulses=rules.battery_performance.output.pulses_parquet,
        repairs=rules.battery_merge.output.repairs_parquet,
        files=rules.battery_merge.output.files_parquet,
        tests=rules.battery_merge.output.tests_parquet,
        curves=needs.per_batch(rules.battery_analyse.output.curves),
        differential=rules.battery_performance.output.differential,
        template=ROOT / "scripts/battery/templates/report.html.j2",
        scripts=sorted(ROOT.glob("scripts/battery/templates/*.js")),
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
        settings=settings.pick("battery_curve_cycles") | {"example": plan.example},
        code=code("battery.steps.battery_report"),
    script:
        "../scripts/battery/steps/battery_report.py"


BATTERY_FOLDERS = [
    rules.battery_merge.output.telemetry,
    rules.battery_merge.output.bdf,
    rules.battery_performance.output.differential,
    rules.battery_performance.output.pybamm,
]
BATTERY_RESULTS = [
    *rules.battery_merge.output,
    *rules.battery_performance.output,
    *rules.battery_workbook.output,
    *rules.battery_report.output,
]


rule battery:
    """The battery pipeline alone."""
    input:
        folder.each_own(*BATTERY_RESULTS),
