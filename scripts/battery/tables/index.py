"""Which files make up which test."""

import hashlib
import json
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from scripts.errors import Refusal
from scripts.formats.files import read_json, write_json
from scripts.workflow.job import Job, run

SHOWN_PROBLEMS = 10


def begins(longer: dict[str, Any], shorter: dict[str, Any]) -> bool:
    """Whether one export is the other's start. Its last record may have been cut while the test ran."""
    if (
        shorter["records"] >= longer["records"]
        or PurePosixPath(shorter["file"]).parent != PurePosixPath(longer["file"]).parent
    ):
        return False
    one, other = (
        pl.scan_parquet(part["path"], glob=False)
        .filter(test_id=part["test_id"])
        .select("wall", "time", "voltage", "current")
        .head(max(shorter["records"] - 1, 1))
        .collect()
        for part in (longer, shorter)
    )
    return one.equals(other)


def index(headers: list[dict[str, Any]], paths: list[str]) -> dict[str, dict[str, Any]]:
    """Files share a test only if their records or the settings say so, or if one is a longer export of another."""
    parts = [
        test | {"file": header["file"], "named": header["named"], "path": path}
        for header, path in zip(headers, paths, strict=True)
        for test in header["tests"]
    ]
    leaders: dict[str, list[dict[str, Any]]] = {}
    for part in sorted(parts, key=lambda part: -part["records"]):
        alike = leaders.setdefault(part["opening"], [])
        part["leader"] = next((other for other in alike if not part["named"] and begins(other, part)), part)
        alike += [part] * (part["leader"] is part)
    claims = Counter(
        (part["device_id"], part["test_id"]) for part in parts if part["leader"] is part and not part["named"]
    )
    tests: dict[str, dict[str, Any]] = {}
    for part in parts:
        leader = part["leader"]
        device, test = leader["device_id"], leader["test_id"]
        if claims[device, test] > 1 and not leader["named"]:  # cell.078 and cell.079
            test += "".join(PurePosixPath(leader["file"]).suffixes[-2 if leader["file"].endswith(".gz") else -1 :])
        key = hashlib.sha256(json.dumps([device, test]).encode()).hexdigest()[:16]
        entry = tests.setdefault(key, {"device_id": device, "test_id": test, "parts": []})
        entry["parts"].append({name: part[name] for name in ("file", "device_id", "test_id", "records")})
    return dict(sorted(tests.items(), key=lambda item: (item[1]["device_id"], item[1]["test_id"])))


def main(job: Job) -> None:
    headers = [read_json(path) for path in job.input.headers]
    problems = [f"raw/{header['file']}: {header['problem']}" for header in headers if header["problem"]]
    if len(problems) == len(headers):
        raise Refusal("\n".join(problems[:SHOWN_PROBLEMS]))
    if problems and not job.params.settings["battery_skip_unreadable"]:
        more = f" ({len(problems):,} files)" * (len(problems) > 1)
        raise Refusal(
            "\n".join(
                [*problems[:SHOWN_PROBLEMS], f"To go on without{more}, add --config battery_skip_unreadable=true"]
            )
        )
    write_json(index(headers, list(job.input.records)), job.output.tests)


if __name__ == "__main__":
    run(main)
