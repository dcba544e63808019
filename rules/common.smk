# What the pipelines share: the settings, the inputs under raw/, and short errors.

import json
import re
from functools import cache
from pathlib import Path

from scripts.common import inputs
from scripts.common.errors import Refusal
from scripts.common.guards import ROOT, code, fingerprint, lock, provenance
from scripts.common.lines import first_line
from scripts.common.settings import STREAM_DEFAULTS, load
from scripts.common.terminal import Refusals, say, short_errors
from scripts.plant import captures
from scripts.plant.envelope import is_birth
from scripts.stream.stopping import pass_signals_on

ENVIRONMENT = str(ROOT / "envs/tagmill.yaml")
SIMULATOR_ENVIRONMENT = str(ROOT / "envs/simulator.yaml")
PAGE_FRAME = ROOT / "scripts/common/templates/page.html.j2"
OTHER = "compared/"

refusals = Refusals()
logger.addFilter(refusals)

with short_errors():
    settings = load(config)

# Each pipeline's files by name. The examples stand in only while raw/ holds no input of any kind.
RAW = Path("raw")
FILES = inputs.listing(RAW)


def stored(path):
    query = f"{settings.storage_url.rstrip('/')}/{path}"
    return storage.s3(directory(query) if getattr(path, "flags", {}).get("directory") else query)


if settings.storage_url:

    storage:
        provider="s3",

    with short_errors():
        FILES = {name: stored(f"raw/{name}") for name in inputs.stored_names(stored("raw").flags["storage_object"])}
        if not any(inputs.within(FILES, folder) for folder in inputs.FOLDERS):
            raise Refusal(f"{settings.storage_url} has no input under raw/. Check `storage_url`.")


EXAMPLE = not any(inputs.within(FILES, folder) for folder in inputs.FOLDERS)
FILES = inputs.listing(ROOT / "examples") if EXAMPLE else FILES
STREAMS, CONDITION_FILES = inputs.within(FILES, ""), inputs.within(FILES, "conditions")
TAG_TABLES = {
    name: path for name, path in inputs.within(FILES, "historian").items() if Path(name).stem.lower() == "tags"
}
EXPORTS = {name: path for name, path in inputs.within(FILES, "historian").items() if name not in TAG_TABLES}


def identity(path):
    """A stored object cannot be looked at before its job fetches it. Snakemake watches its date."""
    return {"size": 2**30} if settings.storage_url else fingerprint(path)


def opens_with_birth(path):
    return not settings.storage_url and is_birth(first_line(path), settings.plant)


@cache
def carrying(kind):
    return {} if settings.storage_url else inputs.carrying(STREAMS, kind)


@cache
def plant_captures():
    """A capture that holds nothing known is the plant's too, whose rules will say what is wrong with it."""
    return {
        name: path
        for name, path in STREAMS.items()
        if name in carrying("plant") or name not in carrying("battery") | carrying("sparkplug")
    }


def plant_inputs():
    return plant_captures() | EXPORTS | carrying("sparkplug")


@cache
def battery_files():
    return inputs.within(FILES, "battery") | carrying("battery")


if plant_captures():  # so that an override with the same value rebuilds nothing
    settings = settings.model_copy(
        update={name: value for name, value in STREAM_DEFAULTS.items() if getattr(settings, name) == "auto"}
    )


@cache
def look_at_raw():
    """Only a target that builds from raw/ comes here, so a bad file there never stops the others."""
    for path in inputs.lookalikes(RAW):
        message = f"{path} is not read: a capture is named stream-<anything>.ndjson or .ndjson.gz. Rename it."
        if EXAMPLE:
            raise Refusal(message)
        say(message)
    if EXAMPLE:
        say("raw/ holds no input, so this build uses the simulated example.")


def require_input(files, wanted):
    with short_errors():
        look_at_raw()
        for path in files.values():
            if marked := re.search(r"<\w+>|\{.*\}", str(path)):
                raise Refusal(f"{path}: Snakemake would read {marked[0]} as a variable. Rename the file.")
        if not files:
            raise Refusal(f"raw/ holds no {wanted}. The example runs only in a folder with no input: try `-d FOLDER`.")
    return list(files)


@cache
def capture_jobs(side):
    """For `ours` or `theirs`: each decode job's files by name, and the jobs whose headers its validation needs."""
    files = other_captures() if side == "theirs" else plant_captures()
    require_input(plant_inputs(), "plant capture or historian export")
    batches = captures.batches({name: identity(path)["size"] for name, path in files.items()})
    with short_errors():
        needed = captures.context(list(batches), lambda job: opens_with_birth(files[batches[job][0]]))
    jobs = {job: ({name: files[name] for name in names}, needed[job]) for job, names in batches.items()}
    if side == "ours":  # after the stream, so that its reading is the one kept where both have one
        jobs |= {"sparkplug": (carrying("sparkplug"), ["sparkplug"])} if carrying("sparkplug") else {}
        jobs |= {name: ({name: path}, [name]) for name, path in EXPORTS.items()}
    return jobs


def capture_job(wildcards):
    return capture_jobs("theirs" if wildcards.capture.startswith(OTHER) else "ours")[wildcards.capture]


def capture_files(wildcards):
    return capture_job(wildcards)[0]


def governing(pattern):
    return lambda wildcards: expand(pattern, capture=capture_job(wildcards)[1])


def per_capture(pattern, side="ours"):
    """An input function for one such file from every decode job."""
    return lambda wildcards: expand(pattern, capture=list(capture_jobs(side)))


def per_battery_file(pattern):
    def files(wildcards):
        with short_errors():
            settings.require_battery_matches(battery_files())
        return expand(pattern, file=require_input(battery_files(), "battery file under raw/battery/"))

    return files


def condition_files(wildcards):
    return [CONDITION_FILES[name] for name in require_input(CONDITION_FILES, "labelled runs under raw/conditions/")]


def names_table(wildcards):
    if settings.conditions_names is None:
        return [ROOT / "scripts/conditions/names.csv"] * (settings.conditions_column.lower() == "faultnumber")
    with short_errors():
        if not Path(settings.conditions_names).is_file():
            raise Refusal(f"`conditions_names` names {settings.conditions_names}, which is not a file. Check the path.")
    return [settings.conditions_names]


def all_results(wildcards):
    """The results of each pipeline that has input. With none, those of the plant's example."""
    if EXAMPLE:
        return PLANT_RESULTS
    pipelines = [
        (plant_inputs(), PLANT_RESULTS),
        (battery_files(), BATTERY_RESULTS),
        (CONDITION_FILES, CONDITIONS_RESULTS),
    ]
    return [str(path) for files, results in pipelines if files for path in results] or PLANT_RESULTS


def battery_tests():
    index = checkpoints.battery_index.get().output.tests
    return parsed(str(index), Path(index).stat().st_mtime_ns)


@cache
def parsed(path, modified):
    return json.loads(Path(path).read_bytes())


def per_test(pattern):
    return lambda wildcards: expand(pattern, test=list(battery_tests()))


@cache
def other_captures():
    """The captures that `compare_with` names, under names that keep their working files apart from ours."""
    path = Path(settings.compare_with)
    found = {path.name: path} if path.is_file() else inputs.find_captures(path) or inputs.find_captures(path / "raw")
    with short_errors():
        if not found:
            raise Refusal(f"`compare_with` names {path}, which holds no capture. Give a file or a folder of them.")
        if EXAMPLE or {path.resolve() for path in found.values()} & {
            path.resolve() for path in plant_captures().values()
        }:
            raise Refusal("compare needs your capture in raw/, and the other collector's outside it.")
    return {f"{OTHER}{name}": path for name, path in found.items()}


def required(setting, example):
    """An input function that adds no file, and stops a target whose setting was not given."""

    def check(wildcards):
        with short_errors():
            if not getattr(settings, setting):
                raise Refusal(f"this target needs the setting `{setting}`. Add: --config {example}")
        return []

    return check


def raw_mb():
    return sum(identity(path)["size"] for path in (STREAMS | EXPORTS).values()) >> 20


def whole_plant_threads(wildcards):
    """A small build is quicker with its jobs side by side."""
    return 4 if raw_mb() > 100 else 1


def decode_threads(wildcards):
    return 1 if len(capture_jobs("ours")) > 1 else whole_plant_threads(wildcards)


def memory(base, per_input_mb=0):
    """A rule's `mem_mb`: so much, and so much more for each MB of its input."""
    return lambda wildcards, input: base + int(per_input_mb * input.size_mb)


def start(dag):
    """One build at a time in a folder. A target that makes no file can run beside it."""
    if any(job.name in ("collect", "publish") for job in dag.needrun_jobs()):
        pass_signals_on()
    if any(job.output for job in dag.needrun_jobs()):
        with short_errors():
            lock("build", "another build")
