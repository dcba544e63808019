"""All that needs the records of a test, or of a batch of small ones: pairs, dQ/dV, pulses and the profile."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from scripts.battery.accounts import TestSummary
from scripts.battery.analysis import conditions, differential, pairs, pulses
from scripts.battery.analysis.page_curves import curves
from scripts.battery.analysis.profile import profile
from scripts.battery.analysis.trace import Trace
from scripts.battery.tables.export import file_of_test, partition_folder
from scripts.formats.files import write_csv, write_parquet
from scripts.formats.records import read_json
from scripts.workflow import journal
from scripts.workflow.job import Job, run, typed


@dataclass(frozen=True)
class AnalysisSettings:
    battery_pulse_seconds: list[float]
    battery_smoothing_mV: float | None


def analyse(summary: TestSummary, trace: Trace, settings: AnalysisSettings, folder: Path) -> dict[str, pl.DataFrame]:
    """Write the test's own files under `folder`, and give its rows of the tables that all tests share."""
    test, cycles = summary.test, pairs.cycles(trace, summary.cycling)
    slopes = differential.table(trace, cycles, settings.battery_smoothing_mV)
    write_parquet(slopes, file_of_test(folder / "differential", test, ".parquet"))
    write_csv(profile(trace), file_of_test(folder / "pybamm", test, ".csv"))
    tables = {
        "pairs": conditions.table(trace, cycles, summary.cycling),
        "pulses": pulses.table(trace, settings.battery_pulse_seconds),
        "curves": curves(trace, cycles),
    }
    ids = {"device_id": pl.lit(test.device_id), "test_id": pl.lit(test.test_id)}
    return {name: table.with_columns(**ids).select(*ids, *table.columns) for name, table in tables.items()}


def main(job: Job) -> None:
    summaries, settings = (
        read_json(job.input.summaries, list[TestSummary]),
        typed(AnalysisSettings, job.params.settings),
    )
    steps, analysed = pl.read_parquet(job.input.steps), []
    for summary in journal.tracked(summaries, len(summaries)):
        test = summary.test
        own_steps = steps.filter(device_id=test.device_id, test_id=test.test_id)
        trace = Trace.read(partition_folder(Path(job.input.files, "telemetry"), test), own_steps)
        analysed.append(analyse(summary, trace, settings, Path(job.output.files)))
    for name in analysed[0]:
        write_parquet(pl.concat(tables[name] for tables in analysed), job.output[name])


if __name__ == "__main__":
    run(main)
