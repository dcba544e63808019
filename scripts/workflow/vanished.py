"""Folders whose input has vanished all at once.

A share that is not mounted is an empty folder, and looks just like one that was emptied on purpose. So a folder that
held some of a pipeline's input at the last build, and holds none now, stops the build until the user says which it is.
"""

import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from scripts.errors import Refusal
from scripts.reporting.prose import listed
from scripts.workflow.inventory import FileRole, RawFile, role_of
from scripts.workflow.ledger import RAW, UNKNOWN, InputLedger, Sources
from scripts.workflow.pipelines import Pipeline

LANDING_DELAY = timedelta(minutes=1)  # a day's last messages may be written just after midnight


def vanished_folders(ledger: InputLedger, inputs: Mapping[Pipeline, Sequence[RawFile]]) -> list[str]:
    """`inputs` are the files under raw/ now."""
    found = {pipeline.home for pipeline in ledger.unrecorded if not inputs[pipeline]}
    for pipeline, files in inputs.items():
        found |= _emptied(ledger.real_sources(pipeline), files)
    return sorted(folder for folder in found if not is_confirmed(folder, found - {folder}))


def is_confirmed(folder: str, input_gone: Collection[str]) -> bool:
    return any(PurePosixPath(folder).is_relative_to(confirmed) for confirmed in input_gone)


def refusal_of(folders: Sequence[str]) -> Refusal:
    return Refusal(
        f"the input that the results were built from is gone from {listed([f'{each}/' for each in folders], 3)}, "
        f"as when a share is not mounted. No result was changed. {how_to_confirm(folders)}"
    )


def how_to_confirm(folders: Sequence[str]) -> str:
    are_plain = all(re.fullmatch(r"[\w/.-]+", folder) for folder in folders)
    value = ",".join(folders) if are_plain else json.dumps(list(folders), ensure_ascii=False)
    return f"Bring it back, or if it is really gone, add this once: --config {shlex.quote(f'input_gone={value}')}"


def _emptied(before: Sources, files: Sequence[RawFile]) -> set[str]:
    present = {RAW + file.name: file.identity for file in files if not _is_newly_collected(file, before)}
    occupied = {folder for path in present for folder in PurePosixPath(path).parents}
    arrived = {(PurePosixPath(path).name, identity) for path, identity in present.items() if path not in before}
    emptied = set()
    for name, identity in before.items():
        path = PurePosixPath(name)
        was_moved, is_tag_table = (
            (path.name, identity) in arrived,
            role_of(name.removeprefix(RAW)) is FileRole.TAG_TABLE,
        )
        if path.parent not in occupied and not was_moved and not is_tag_table:
            # The outermost empty folder below raw/ is named, and raw/ itself only for what lay directly in it.
            below_raw = [folder for folder in path.parents[:-2] if folder not in occupied]
            emptied.add(str(below_raw[-1] if below_raw else path.parent))
    return emptied


def _is_newly_collected(file: RawFile, before: Sources) -> bool:
    """The collector begins the day's capture in an empty mount point too, so that one shows nothing of the share."""
    written = datetime.fromtimestamp(file.modified_ns / 1e9, UTC)
    collectors = {f"stream-{time.date()}.ndjson" for time in (written, written - LANDING_DELAY)}
    return file.name in collectors and before.get(RAW + file.name) not in (file.identity, UNKNOWN)
