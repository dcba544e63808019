"""Where the workflow is installed, and where it keeps its own state in a working folder."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from scripts.errors import Refusal

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
STATE = Path(".snakemake")
WORKING = Path("processed")
LOGS = "processed/logs/"
FETCHED = STATE / "store/raw"  # the copy of the input under `storage_url`
# An environment variable through which a second build, in a scratch folder, reads the first one's raw/.
RAW_VARIABLE = "TAGMILL_RAW"
CONFIG_VARIABLE = "TAGMILL_CONFIG"  # names a file to read in place of the working folder's config.yaml
COMPARED = "compared/"  # before the name of another collector's capture, to keep its working files apart
SUBSCRIPTION = "topic-"  # begins the name of a file in STATE, of which there is one for each session at a broker
ALERTS = Path("results/.alerts.json")  # which only a folder that has been watched has


def has_had_a_session() -> bool:
    """Whether the current folder has, at any broker."""
    return any(STATE.glob(f"{SUBSCRIPTION}*"))


@dataclass(frozen=True)
class WorkingFolder:
    """The folder that holds raw/ and results/. It is Snakemake's own, except in a module with a `prefix:`."""

    path: Path = Path()

    @classmethod
    def of_log(cls, log: str) -> Self:
        """Snakemake puts a module's prefix before each of a rule's files, and every rule has a log."""
        prefix, is_ours, _ = str(log).partition(LOGS)
        return cls(Path(prefix if is_ours else ""))

    def own(self, path: str) -> str:
        """One of Snakemake's paths, as seen from inside this folder."""
        if self.path == Path():
            return str(path)
        whole = Path(path)
        return (whole.relative_to(self.path) if whole.is_relative_to(self.path) else whole.absolute()).as_posix()

    def each_own(self, *paths: str) -> list[str]:
        return [self.own(path) for path in paths]

    def holding(self, pattern: str) -> str:
        """The folder in it that holds this output for every value of its wildcards."""
        return self.own(pattern.partition("/{")[0])

    def require_own_settings(self) -> None:
        if self.path != Path() and os.environ.get(CONFIG_VARIABLE):
            raise Refusal(f"{CONFIG_VARIABLE} would give every module with a `prefix:` the same settings. Unset it.")

    def naming(self, message: str) -> str:
        """A message about this folder, for a host that may have several."""
        return message if self.path == Path() else f"in {self.path.as_posix()}/, {message}"

    @contextmanager
    def named_in_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise Refusal(self.naming(str(refusal))) from None

    @contextmanager
    def entered(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with chdir(self.path), self.named_in_refusals():
            yield
