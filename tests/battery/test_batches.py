"""Many small files and tests share jobs."""

from datetime import timedelta

from scripts.battery import accounts
from scripts.battery.steps import battery_index
from tests.battery.made import ARBIN, START, cell, export

OFFLINE = "mqtt_url: mqtt://127.0.0.1:1\n"


def test_tests_share_a_job_within_the_job_that_read_them_and_up_to_a_size():
    def of(*files, records=1):
        return accounts.Test("d", "t", [accounts.TestPart(file, "d", "t", records, "") for file in files])

    tests = {
        "a": of("1"),
        "b": of("3"),
        "c": of("2", "3"),
        "d": of("2", records=battery_index.BATCH_RECORDS),
        "e": of("2"),
    }
    batches = battery_index.batches(tests, {"1": "first", "2": "first", "3": "second"})
    assert {name: batch.files for name, batch in batches.items()} == {
        "a+1": {"first": ["1", "2"], "second": ["3"]},
        "d": {"first": ["2"]},
        "e": {"first": ["2"]},
        "b": {"second": ["3"]},
    }


def test_a_batch_names_its_bad_file_rebuilds_alone_and_leaves_nothing_behind(folder):
    def working(pattern):
        return {str(path.parent) for path in (folder / "processed/battery").glob(pattern)}

    folder.write("config.yaml", OFFLINE)
    for number in range(36):
        folder.write(
            f"raw/battery/{number:02}.csv", export(cell(1, START + timedelta(seconds=number))[: 60 + number], ARBIN)
        )
    bad = folder.write("raw/battery/07.csv", "Cell swollen.\n")
    assert folder.refusal().startswith("raw/battery/07.csv: no header names")

    # What a version with a job for each file and each test left.
    earlier = [
        folder.write(f"processed/battery/{name}", "")
        for name in ("files/battery/01.csv/header.json", "tests/0f/telemetry.parquet")
    ]
    bad.unlink()
    assert len(folder.jobs(folder.build())) < 16
    assert not any(path.parent.exists() for path in earlier)
    kept = [number for number in range(36) if number != 7]
    assert folder.read("results/battery/tests.csv").select("test_id", "records").rows() == [(n, 60 + n) for n in kept]
    assert folder.read("results/battery/cycles.parquet")["num_records"].to_list() == [60 + number for number in kept]
    assert folder.planned() == set()

    folder.write("config.yaml", OFFLINE + "battery_files: {'03.csv': {test_id: renamed, timezone: Asia/Tokyo}}")
    assert "the setting battery_files changed" in folder.reasons()["battery_read"]
    rules = sorted(job.partition(":")[0] for job in folder.jobs(folder.build()))
    assert len(rules) == len(set(rules)) == 8
    cycles = folder.read("results/battery/cycles.parquet")
    assert cycles["start_time"].dt.hour().to_list() == [9] * 34 + [0]
    assert not list(folder.path.glob("processed/**/test_id=03")) + list(folder.path.glob("**/03.bdf.csv"))
    readers = working("files/**/records.parquet")
    assert 1 < len(readers) == len(working("tests/*/steps.parquet")) == len(folder.read("processed/battery/tests.json"))


def test_the_parts_of_a_test_come_in_counting_order():
    files = ["part10", "part2"]
    headers = [
        accounts.FileHeader(file, named=True, parts=[accounts.TestPart(file, "d", "t", 1, "")]) for file in files
    ]
    [test] = battery_index.index(headers, files).values()
    assert [part.file for part in test.parts] == ["part2", "part10"]
