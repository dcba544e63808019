"""Small captures written for a test, and the pipeline's stages run on them without Snakemake."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache
from types import SimpleNamespace

import numpy as np
import polars as pl

from scripts.common.settings import load
from scripts.plant import decode, deduplicate, grid, validate
from scripts.plant.birth import births_of_one_plant
from scripts.plant.contract import contract
from tests.folder import ROOT

START = datetime(2026, 3, 1, tzinfo=UTC)
TAGS = [
    {"name": "level", "description": "Tank level", "unit": "%"},
    {"name": "flow", "description": "Feed flow", "unit": "L/min"},
    {"name": "purity", "description": "Purity", "unit": "Mole %", "analyserIntervalHours": 0.05},
]


def at(minute):
    return START + timedelta(minutes=minute)


def stamp(minute):
    return at(minute).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def line(minute, topic, payload):
    return json.dumps({"receivedAt": stamp(minute), "topic": topic, "payload": payload}, separators=(",", ":")) + "\n"


def birth(minute=0, tags=TAGS, plant="tank", **changes):
    payload = {"accelerationFactor": 1, "plantEpoch": stamp(0), "sampleIntervalSeconds": 60, "tags": tags}
    return line(minute, f"plant/{plant}/birth", payload | changes)


def metric(name, value, minute, **changes):
    return {"name": name, "value": value, "statusCode": "Good", "sourceTimestamp": stamp(minute)} | changes


def message(minute, *metrics, sent=None, replayed=False, plant="tank"):
    sent = stamp(minute if sent is None else sent)
    payload = {"seq": int(minute) % 256, "timestamp": sent, "isHistorical": replayed, "metrics": list(metrics)}
    return line(minute, f"plant/{plant}/telemetry", payload)


def sample(minute, arrives=None, **values):
    metrics = [metric(name, value, minute) for name, value in values.items()]
    return message(minute if arrives is None else arrives, *metrics, replayed=arrives is not None)


def steady(first=0, last=360):
    """A quiet tank, a sample a minute."""
    rng = np.random.default_rng(first)
    return [
        message(
            minute,
            metric("level", round(rng.normal(50), 3), minute),
            metric("flow", round(rng.normal(9), 3), minute),
            metric("purity", 90 + minute // 3 % 5, minute - minute % 3),
        )
        for minute in range(first, last)
    ]


@cache
def _defaults():
    return load({}, ROOT).model_dump()


def settings(**changes):
    return _defaults() | changes


def process(*files, **changes):
    """Each file is a list of lines. Gives every table from decode to grid."""
    chosen, headers, decoded, rejected = settings(**changes), [], [], []
    for index, lines in enumerate(files):
        header = decode.Header(f"stream-{index}.ndjson")
        readings, damaged, _ = decode.decode("".join(lines).split("\n"), 1, header)
        headers.append(json.loads(json.dumps(vars(header), default=datetime.isoformat)))
        decoded.append(readings)
        rejected.append(damaged)
    name, births = births_of_one_plant(headers, chosen["plant"])
    plant = contract(name, [found for _, _, found in births])
    checked = pl.concat(
        validate.validate_capture(readings, header["file"], headers, chosen)
        for readings, header in zip(decoded, headers, strict=True)
    )
    result = deduplicate.deduplicate(checked, plant)
    built = grid.build(result.tidy, result.quarantine, plant, chosen)
    return SimpleNamespace(
        **vars(result),
        plant=plant,
        checked=checked,
        headers=headers,
        rejected=pl.concat(rejected),
        built=built,
        grid=built.wide,
        settings=chosen,
    )
