"""What a folder that an earlier release built says of its files.

Those releases kept no manifest, and the first no ledger either. The Snakemake that they pinned left a JSON record for
each output, named by its path in base 64. Nothing here depends on the Snakemake that is running, and a record that
cannot be read is passed over, which only makes a build more cautious.
"""

from base64 import urlsafe_b64decode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from scripts.workflow.folders import STATE

RECORDS = STATE / "metadata"
LONG_NAME_MARK = "@"  # before each folder into which a long name is cut


@dataclass(frozen=True)
class JobRecord:
    input: list[str]
    starttime: float
    endtime: float  # the output's modification time when its job had ended


def job_records(folder: Path = Path()) -> dict[str, JobRecord]:
    """By output, of those that still exist."""
    found = {}
    for path in (folder / RECORDS).rglob("*"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            encoded = "".join(part.removeprefix(LONG_NAME_MARK) for part in path.relative_to(folder / RECORDS).parts)
            if Path(folder, output := urlsafe_b64decode(encoded).decode()).exists():
                found[output] = msgspec.json.decode(path.read_bytes(), type=JobRecord)
    return found
