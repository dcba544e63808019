# What lies under raw/, here or in an object store, and which pipeline each file is for.

import re

from scripts.workflow import inputs
from scripts.formats.lines import first_line
from scripts.plant.ingest.envelope import is_birth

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
