"""The last lines of a build: each pipeline's verdict, what it set aside or doubted, and where its reports are."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from scripts.workflow.folders import WorkingFolder


@dataclass(frozen=True)
class Line:
    text: str
    path: str | None = None  # where to read more

    def as_seen_from(self, folder: Path) -> str:
        """Under `-d`, the working folder is not the one that the user is in."""
        if self.path is None:
            return self.text
        whole = Path(self.path).absolute()
        return f"{self.text}: {whole.relative_to(folder) if whole.is_relative_to(folder) else whole}"


@dataclass(frozen=True)
class PipelineSummary:
    """`parts` gives, for each of some outputs, a function from that file to its lines."""

    title: str
    parts: Mapping[str, Callable[[str], list[Line]]]

    def lines(self, folder: WorkingFolder, current: Collection[str], launched_in: Path) -> list[str]:
        """Only outputs that this build has made or found up to date have a say."""
        readers = {folder.own(path): read for path, read in self.parts.items()}
        found = [line for path, read in readers.items() if path in current for line in read(path)]
        texts = [line.as_seen_from(launched_in) for line in found]
        return ["", self.title, *(f"  {text}" for text in texts)] if texts else []


def report_at(label: str) -> Callable[[str], list[Line]]:
    return lambda path: [Line(label, path)]
