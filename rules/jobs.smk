# Input functions: which jobs the files make, and which files each job needs.

import json

from scripts.workflow import batches as captures

OTHER = "compared/"  # before the name of a capture that `compare_with` names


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


def raw_mb():
    return sum(identity(path)["size"] for path in (STREAMS | EXPORTS).values()) >> 20


def whole_plant_threads(wildcards):
    """A small build is quicker with its jobs side by side."""
    return 4 if raw_mb() > 100 else 1


def decode_threads(wildcards):
    return 1 if len(capture_jobs("ours")) > 1 else whole_plant_threads(wildcards)
