"""Small captures written for a test, and the pipeline's stages run on them without Snakemake."""

import json
import tempfile
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl

from scripts.formats.captures import kinds_in
from scripts.formats.files import read_csv
from scripts.formats.lines import chunks
from scripts.plant.model.contract import Contract
from scripts.plant.model.grid_record import GridRecord
from scripts.plant.model.read_as import read_exports
from scripts.plant.steps import (
    contract,
    decode_export,
    decode_mqtt,
    decode_sparkplug,
    deduplicate,
    detect_part,
    detect_plan,
    disturbances,
    grid,
    grid_join,
    grid_part,
    grid_plan,
    review,
    review_part,
    review_plan,
    tidy_join,
    tidy_part,
    tidy_plan,
    validate,
    windows,
)
from scripts.plant.steps import decode as stream
from scripts.workflow.auto import OF_BIRTH_FORMAT
from scripts.workflow.partition_jobs import JOBS_FILE
from scripts.workflow.settings import load
from tests.folder import ROOT

START = datetime(2026, 3, 1, tzinfo=UTC)
TAGS = [
    {"name": "level", "description": "Tank level", "unit": "%"},
    {"name": "flow", "description": "Feed flow", "unit": "L/min"},
    {"name": "purity", "description": "Purity", "unit": "Mole %", "analyserIntervalHours": 0.05},
]


def read_json(path):
    return json.loads(Path(path).read_bytes())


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
    return load({}, ROOT).model_dump() | asdict(OF_BIRTH_FORMAT)


def settings(**changes):
    of_review = {name: changes[name] for name in ("timezone", "period", "shifts", "notes") if name in changes}
    return _defaults() | changes | (load(of_review, ROOT).pick(*of_review) if of_review else {})


class Files:
    """A rule's outputs: any name is a path in one folder."""

    def __init__(self, folder):
        self._folder = Path(tempfile.mkdtemp(dir=folder))

    def __getattr__(self, name):
        return str(self._folder / name)


def kinds_of(path):
    return {path.name: [kind.value for kind in kinds_in(chunks(path))]}


def process(*files, exports=(), tag_table=None, sparkplug=None, more_sparkplug=(), mqtt=(), **changes):
    """Each file is a list of lines. Runs each script from decode to grid, and gives their tables."""
    chosen, scratch = settings(**changes), tempfile.TemporaryDirectory()

    if stated := changes.get("historian_files"):  # export n is named n
        names = [f"historian/{index}" for index in range(len(exports))]
        chosen["historian_files"] = load({"historian_files": stated}, ROOT).historian_options(names)

    chosen["mqtt_tags"] = load({"mqtt_tags": changes.get("mqtt_tags", {})}, ROOT).topic_options()

    def run(script, inputs, name="", **params):
        output = Files(scratch.name)
        script.main(
            SimpleNamespace(
                input=SimpleNamespace(**inputs),
                output=output,
                wildcards=SimpleNamespace(capture=name, partition=name),
                threads=1,
                params=SimpleNamespace(
                    **{
                        "settings": chosen,
                        "code": {"code": ""},
                        "capture_files": [],
                    }
                    | dict.fromkeys(["captures", "partitions"], Path(scratch.name, "none"))
                    | params
                ),
            )
        )
        return output

    decoded = []
    for index, lines in enumerate(files):
        (path := Path(scratch.name, f"stream-{index}.ndjson")).write_bytes(
            lines if isinstance(lines, bytes) else "".join(lines).encode()
        )
        decoded.append(run(stream, {"captures": [path]}, files=[path.name], kinds=kinds_of(path)))
    streams = [each.header for each in decoded]

    def saved(name, content):
        (path := Path(scratch.name, name)).write_bytes(
            content if isinstance(content, bytes) else "".join(content).encode()
        )
        return path

    earlier = []
    for index, lines in enumerate(filter(None, [sparkplug, *more_sparkplug])):
        given = {"captures": [saved("s", lines)], "earlier": earlier}
        decoded.append(run(decode_sparkplug, given, files=[f"s{index}"], kinds={"s": ["sparkplug"]}))
        earlier = [decoded[-1].decoder]
    earlier = []
    for index, lines in enumerate(mqtt):
        given = {"captures": [path := saved(f"stream-m{index}", lines)], "earlier": earlier}
        decoded.append(run(decode_mqtt, given, files=[path.name], kinds=kinds_of(path)))
        earlier = [decoded[-1].decoder]
    tags = [str(saved("tags", tag_table))] if tag_table else []
    for index, content in enumerate(exports):
        decoded.append(
            run(decode_export, {"exports": [saved("export", content)], "tags": tags}, files=[f"historian/{index}"])
        )
    inputs = {"headers": [each.header for each in decoded], "rejected": [each.rejected for each in decoded]}
    inputs |= {"tags": tags}
    declared = run(contract, inputs, tags={"tags.csv": {}} if tags else {})
    inputs["contract"] = declared.contract
    checked = [
        run(
            validate,
            inputs
            | {
                "messages": each.messages,
                "readings": each.readings,
                "headers": streams if each.header in streams else [each.header],
            },
        )
        for each in decoded
    ]
    inputs |= {name: [getattr(each, name) for each in checked] for name in ("pieces", "valid", "runs", "quarantined")}
    inputs["samples"] = [each.sample for each in checked]

    def older(plan, part, sources):
        """Plans a stage, and builds each partition but the newest from only the inputs that the plan names."""
        folder, made = run(plan, inputs, captures=[str(n) for n in range(len(checked))]).plan, {}
        for name, job in read_json(Path(folder, JOBS_FILE)).items():
            built_part = run(part, sources(name, job["sources"]) | {"plan": folder}, name).partition
            made[name], contexts[part.__name__.rpartition(".")[2], name] = built_part, job["context"]
        return {
            "plan": [],
            "older": [str(Path(path).rename(Path(path).with_name(name))) for name, path in made.items()],
        }

    def searched_parts():
        """Each goes on from the one before."""
        folder, older, handovers = run(detect_plan, inputs).plan, [], []
        grid_by_name = {Path(path).name: path for path in inputs["grid"]}
        for name, job in read_json(Path(folder, JOBS_FILE)).items():
            given = {"plan": folder, "grid": [grid_by_name[each] for each in job["sources"]], "earlier": handovers[-1:]}
            made, contexts["detect_part", name] = run(detect_part, given, name), job["context"]
            older, handovers = [*older, made.partition], [*handovers, made.handover]
        return {"plan": [], "older": older, "handovers": handovers}

    def validated(_, jobs):
        return {name: [inputs[name][int(job)] for job in jobs] for name in ("valid", "runs", "quarantined")}

    def tidied(partition, names):
        named = {stage: {Path(path).name: path for path in inputs.get(stage, [])} for stage in ("tidy", "grid")}
        return {"tidy": [named["tidy"][name] for name in names], "grid": named["grid"].get(partition)}

    def joined(stage, join, parts):
        made = run(join, inputs | parts)
        inputs[stage] = [*parts["older"], made.newest]
        return made

    contexts = {}
    surveyed = joined("tidy", tidy_join, older(tidy_plan, tidy_part, validated))
    inputs["contract"] = surveyed.contract
    built = joined("grid", grid_join, older(grid_plan, grid_part, tidied))
    inputs |= {"segments": built.segments, "gaps": built.gaps_parquet}
    merged, wide = run(deduplicate, inputs), run(grid, inputs)
    arrivals = pl.read_parquet(merged.arrivals)
    plant = Contract.read(inputs["contract"])
    how = arrivals[pl.int_range(len(arrivals), eager=True).repeat_by(arrivals["readings"]).explode()]
    return SimpleNamespace(
        scratch=scratch,
        files=inputs,
        run=lambda script, **more: run(script, inputs | more),
        reviewed_parts=lambda: older(review_plan, review_part, tidied),
        searched_parts=searched_parts,
        contexts=contexts,
        starter=Path(surveyed.table).read_text(encoding="utf-8"),
        settings=chosen,
        grid_record=GridRecord(inputs["grid"], plant.tags),
        plant=plant,
        tidy=pl.read_parquet(merged.tidy).hstack(
            how.select("file", "line", "collector", "regime", "received_plant", "lateness_min")
        ),
        arrivals=arrivals,
        counts=read_json(surveyed.counts),
        duplicates=read_json(surveyed.counts)["duplicates"],
        **{name: pl.read_parquet(getattr(merged, name)) for name in ("quarantine", "rejected")},
        **{name: pl.read_parquet(getattr(wide, name)) for name in ("grid", "fills")},
        segments=pl.read_parquet(built.segments),
        exports=read_exports(declared.exports_parquet),
        topics=read_csv(declared.topics),
        topics_file=declared.topics_parquet,
        conflicts=read_csv(merged.conflicts),
        gaps=read_csv(built.gaps, text=("tag",)),
        summary=read_json(built.summary),
    )


def windows_of(result, minutes):
    result.settings["window_minutes"] = minutes
    return read_csv(result.run(windows).windows)


def review_of(result):
    """The review's tables, and the sensors' health."""
    figures = result.run(review, **result.reviewed_parts())
    return SimpleNamespace(
        summary=read_csv(figures.summary, text=("shift", "start", "tag", "unit", "total_unit")),
        states=read_csv(figures.states, text=("shift", "start", "tag", "state")),
        review=read_json(figures.review),
        tags=read_csv(figures.tags, text=("tag",)),
        health=read_csv(figures.health, text=("tag",)),
    )


def disturbances_of(result, **changes):
    result.settings.update({name: settings(**changes)[name] for name in changes})
    found = result.run(disturbances, **result.searched_parts())
    return SimpleNamespace(
        episodes=pl.read_parquet(found.episodes_parquet),
        movers=pl.read_parquet(found.tags_parquet),
        scores=pl.read_parquet(found.scores),
        expected=pl.read_parquet(found.expected),
        summary=read_json(found.summary),
    )
