"""Which files make up which test, and which tests share a job."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl

from scripts.battery.accounts import Batch, FileHeader, Test, TestPart
from scripts.battery.fields import scan_records
from scripts.errors import Refusal
from scripts.formats.records import read_json, write_json
from scripts.reporting.prose import natural
from scripts.workflow.job import Job, run

SHOWN_PROBLEMS = 10
# A job takes tests until it has this many of them, or of their records.
BATCH_TESTS, BATCH_RECORDS = 256, 5_000_000


@dataclass(frozen=True, eq=False)
class Candidate:
    part: TestPart
    named: bool
    records_file: str

    def first_records(self, count: int) -> pl.DataFrame:
        own = scan_records(self.records_file, self.part.file).filter(test_id=self.part.test_id)
        return own.select("wall", "time", "voltage", "current").head(count).collect()


def begins(longer: Candidate, shorter: Candidate) -> bool:
    """Whether one export is the other's start. Its last record may have been cut while the test ran."""
    same_folder = PurePosixPath(shorter.part.file).parent == PurePosixPath(longer.part.file).parent
    if not same_folder or shorter.part.records >= longer.part.records:
        return False
    count = max(shorter.part.records - 1, 1)
    return longer.first_records(count).equals(shorter.first_records(count))


def leaders_of(candidates: Sequence[Candidate]) -> dict[Candidate, Candidate]:
    """For each, the longest export that it is the start of, or else itself."""
    leaders, by_opening = {}, dict[str, list[Candidate]]()
    for candidate in sorted(candidates, key=lambda candidate: -candidate.part.records):
        alike = by_opening.setdefault(candidate.part.opening, [])
        longer = None if candidate.named else next((other for other in alike if begins(other, candidate)), None)
        leaders[candidate] = longer or candidate
        if longer is None:
            alike.append(candidate)
    return leaders


def extension(file: str) -> str:
    return "".join(PurePosixPath(file).suffixes[-2 if file.endswith(".gz") else -1 :])


def index(headers: Sequence[FileHeader], records_files: Sequence[str]) -> dict[str, Test]:
    """Files share a test only if their records or the settings say so, or if one is a longer export of another."""
    candidates = [
        Candidate(part, header.named, path)
        for header, path in zip(headers, records_files, strict=True)
        for part in header.parts
    ]
    leaders = leaders_of(candidates)
    claims = Counter((each.part.device_id, each.part.test_id) for each in set(leaders.values()) if not each.named)
    tests: dict[str, Test] = {}
    for candidate in sorted(candidates, key=lambda candidate: natural(candidate.part.file)):
        leader = leaders[candidate]
        device, test = leader.part.device_id, leader.part.test_id
        if claims[device, test] > 1 and not leader.named:  # cell.078 and cell.079
            test += extension(leader.part.file)
        key = hashlib.sha256(json.dumps([device, test]).encode()).hexdigest()[:16]
        tests.setdefault(key, Test(device, test, [])).parts.append(candidate.part)
    return dict(sorted(tests.items(), key=lambda item: (item[1].device_id, item[1].test_id)))


def batches(tests: Mapping[str, Test], reader_of: Mapping[str, str]) -> dict[str, Batch]:
    """Tests share a job only if one job read their first files, since they are then rebuilt together anyway."""
    groups: dict[str, list[list[str]]] = {}
    for key, test in tests.items():
        of_reader = groups.setdefault(reader_of[test.parts[0].file], [[]])
        group = of_reader[-1]
        records = sum(part.records for each in (*group, key) for part in tests[each].parts)
        if group and (len(group) == BATCH_TESTS or records > BATCH_RECORDS):
            of_reader.append([])
        of_reader[-1].append(key)
    return {
        keys[0] if len(keys) == 1 else f"{keys[0]}+{len(keys) - 1}": batch_of([tests[key] for key in keys], reader_of)
        for of_reader in groups.values()
        for keys in of_reader
    }


def batch_of(tests: list[Test], reader_of: Mapping[str, str]) -> Batch:
    files: dict[str, list[str]] = {}
    for file in dict.fromkeys(part.file for test in tests for part in test.parts):
        files.setdefault(reader_of[file], []).append(file)
    return Batch(tests, files)


def main(job: Job) -> None:
    headers, records_files, reader_of = [], [], {}
    for reader, path, records in zip(job.params.readers, job.input.headers, job.input.records, strict=True):
        for header in read_json(path, list[FileHeader]):
            headers.append(header)
            records_files.append(records)
            reader_of[header.file] = reader
    problems = [f"raw/{header.file}: {header.problem}" for header in headers if header.problem]
    shown = "\n".join(problems[:SHOWN_PROBLEMS])
    if len(problems) == len(headers):
        raise Refusal(shown)
    if problems and not job.params.settings["battery_skip_unreadable"]:
        more = f" ({len(problems):,} files)" if len(problems) > 1 else ""
        raise Refusal(f"{shown}\nTo go on without{more}, add --config battery_skip_unreadable=true")
    write_json(batches(index(headers, records_files), reader_of), job.output.tests)


if __name__ == "__main__":
    run(main)
