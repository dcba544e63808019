"""A text file of any length, decoded and cut into parts of whole lines."""

import io
from collections import deque
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Self

from scripts.errors import Refusal
from scripts.formats.delimited import CELL_LINES, ENDING_LINES, count_of, separator
from scripts.formats.lines import MAX_LINE_BYTES, opened, share_read
from scripts.formats.sheets import ENCODING_BYTES, UNDECODABLE, Sheet, encoding_of, from_decoded, readable

# The first part shows the layout. A file up to this size is only a first part.
FIRST_CHARACTERS, PART_CHARACTERS = 2**19, 2**23
OPENING_LINES = 256  # at least, in the first part of a very wide file, from which its layout is learnt
WIDE_PART_ROWS, WIDE_PART_FACTOR = 2**11, 4
Progress = Callable[[float], None]


def part_size(usual: int, of_a_row: int) -> int:
    """A very wide table has larger parts, since each column costs time in each."""
    return min(max(usual, WIDE_PART_ROWS * of_a_row), WIDE_PART_FACTOR * usual)


@dataclass(frozen=True)
class TextPart:
    text: str  # lines end in a line feed, whatever the file has
    first_line: int

    def sheet(self, mark: str = "") -> Sheet:
        """Under the file's line numbers. The separator, `mark`, is found if it is not given."""
        return from_decoded(self.text, mark, self.first_line)


class LongText:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self._path, self._skipped = path, 0
        with readable(), opened(path) as file:
            self.encoding = encoding or encoding_of(file.read(ENCODING_BYTES))

    def after(self, line: int) -> Self:
        """The same text without its lines up to this one."""
        rest = copy(self)
        rest._skipped = line
        return rest

    def parts(self, progress: Progress | None = None) -> Iterator[TextPart]:
        """Each call reads the file again."""
        line = self._skipped + 1
        for text in _with_torn_end_joined(self._texts(progress)):
            yield TextPart(text, line)
            line += count_of("\n", text.encode())

    def sheets(self) -> Iterator[Sheet]:
        """The rows that `from_text` would give, a part at a time. So the file's last lines decide the separator."""
        ending: list[str] = []
        for text in self._texts(None):
            ending = [*ending[:-1], *text.rsplit("\n", ENDING_LINES)][-ENDING_LINES:]
        mark = separator(ending)
        return (part.sheet(mark) for part in self.parts())

    def _texts(self, progress: Progress | None) -> Iterator[str]:
        with readable(), opened(self._path) as binary:
            file = io.TextIOWrapper(binary, self.encoding, UNDECODABLE)  # type: ignore[type-var]
            deque(islice(file, self._skipped), maxlen=0)
            text = file.read(FIRST_CHARACTERS)
            while (
                text.count("\n") < OPENING_LINES
                and len(text) < MAX_LINE_BYTES // 2
                and (more := file.read(FIRST_CHARACTERS))
            ):
                text += more
            size = part_size(PART_CHARACTERS, len(text) // (text.count("\n") + 1))
            while text:
                yield text + _rest_of_row(text, file)
                if progress:
                    progress(share_read(binary))
                text = file.read(size)


def _rest_of_row(text: str, file: IO[str]) -> str:
    """To the end of the line, or of a quoted cell that runs on past it."""
    rest = _rest_of_line(file, begun=len(text) - text.rfind("\n") - 1)
    quotes = text.count('"') + rest.count('"') if '"' in text or '"' in rest else 0
    for _ in range(CELL_LINES):
        if quotes % 2 == 0:
            break
        rest += (line := _rest_of_line(file, begun=0))
        quotes += line.count('"')
    return rest


def _rest_of_line(file: IO[str], begun: int) -> str:
    room = MAX_LINE_BYTES - begun
    if len(rest := file.readline(room + 1)) > room and not rest.endswith("\n"):
        raise Refusal(f"a line is longer than {MAX_LINE_BYTES >> 20} MB. An export has one row a line.")
    return rest


def _with_torn_end_joined(texts: Iterator[str]) -> Iterator[str]:
    """Only the rows beside it show that a last line is cut short, so it is never left with few of them."""
    held = next(texts, "")
    for text in texts:
        if text.endswith("\n") or text.count("\n") >= ENDING_LINES:
            yield held
            held = text
        else:
            held += text
    yield held
