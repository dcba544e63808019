"""Leave out the rows before the fault, and the sensors that are constant or mostly missing."""

from fnmatch import fnmatchcase
from pathlib import Path

from scripts.conditions.engines import engine, sensors
from scripts.conditions.notes import Stage
from scripts.errors import Refusal
from scripts.formats.records import write_json
from scripts.workflow.job import Job, run


def first_samples(setting: float | dict[str, float] | None, files: list[str]) -> dict[int, float]:
    if setting is None:
        return {}
    patterns = setting if isinstance(setting, dict) else {"*": setting}
    for pattern in patterns:
        if not any(fnmatchcase(file, pattern) for file in files):
            raise Refusal(
                f"`{pattern}` in `conditions_from_sample` matches none of {', '.join(files)}. Mend the pattern."
            )
    return {
        index: first
        for pattern, first in patterns.items()
        for index, file in enumerate(files)
        if fnmatchcase(file, pattern)
    }


def main(job: Job) -> None:
    settings, files = job.params.settings, [Path(name).name for name in job.params.files]
    stages = engine(settings["conditions_engine"])
    first = first_samples(settings["conditions_from_sample"], files)
    table, dropped = stages.drop(stages.read(job.input.table), first, settings["conditions_max_missing"])
    if not sensors(stages.columns(table)):
        raise Refusal(
            f"{', '.join(files)}: no sensor is left (`{next(iter(dropped))}` is {next(iter(dropped.values()))}). "
            "Check `conditions_from_sample` and `conditions_max_missing`."
        )
    stages.write(table, job.output.table)
    write_json(Stage(stages.explain(table), dropped), job.output.notes)


if __name__ == "__main__":
    run(main)
