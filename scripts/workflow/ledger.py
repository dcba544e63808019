"""The ledger of the input files that each pipeline was last built from."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from scripts.formats.records import replace_bytes
from scripts.workflow.folders import EXAMPLES, STATE, WORKING
from scripts.workflow.job_records import job_records
from scripts.workflow.pipelines import Pipeline

COPIES = (WORKING / ".built-from.json", STATE / "built-from.json")  # since a user may delete either folder
RAW, EXAMPLE = "raw/", "example/"  # before a file's name
UNKNOWN = ""
Sources = dict[str, str]  # each file's `RawFile.identity`, or UNKNOWN


@dataclass(frozen=True)
class Traces:
    """How a pipeline shows in a folder that has no ledger."""

    proof: str  # a result that no user would have made
    read_into: str  # the folder to which its first rule writes


TRACES = {
    Pipeline.PLANT: Traces("results/counts.json", "processed/captures/"),
    Pipeline.BATTERY: Traces("results/battery/repairs.csv", "processed/battery/files/"),
    Pipeline.CONDITIONS: Traces("results/conditions/filled_share.csv", "processed/conditions/"),
}


@dataclass(frozen=True)
class InputLedger:
    """A pipeline whose input was confirmed to be gone has an entry without files."""

    sources: dict[Pipeline, Sources] = field(default_factory=dict)
    unrecorded: frozenset[Pipeline] = frozenset()  # they have results, and nothing says from what

    def real_sources(self, pipeline: Pipeline) -> Sources:
        return {path: each for path, each in self.sources.get(pipeline, {}).items() if path.startswith(RAW)}


def read_ledger() -> InputLedger:
    sources = _stored()
    built = {pipeline for pipeline, traces in TRACES.items() if Path(traces.proof).is_file()}
    if unlisted := built - set(sources):
        sources |= _of_an_earlier_release(unlisted)
    return InputLedger(sources, frozenset(built - set(sources)))


def write_ledger(sources: dict[Pipeline, Sources]) -> None:
    content = msgspec.json.encode(sources, order="sorted")
    for path in COPIES:
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(exist_ok=True)
            replace_bytes(content, path)


def _stored() -> dict[Pipeline, Sources]:
    """An earlier release stored only the names."""
    for path in COPIES:
        with suppress(OSError, msgspec.DecodeError):
            stored = msgspec.json.decode(path.read_bytes(), type=dict[Pipeline, Sources | list[str]])
            return {key: dict.fromkeys(own, UNKNOWN) if isinstance(own, list) else own for key, own in stored.items()}
    return {}


def _of_an_earlier_release(pipelines: set[Pipeline]) -> dict[Pipeline, Sources]:
    records, found, examples = job_records(), dict[Pipeline, Sources](), f"/{EXAMPLES.name}/"
    for pipeline in pipelines:
        own = (record for output, record in records.items() if output.startswith(TRACES[pipeline].read_into))
        for path in (path for record in own for path in record.input):
            if path.startswith(RAW):
                found.setdefault(pipeline, {})[path] = UNKNOWN
            elif examples in path:
                found.setdefault(pipeline, {})[EXAMPLE + path.rpartition(examples)[2]] = UNKNOWN
    return found
