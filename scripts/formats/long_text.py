"""A text file of any length, decoded and cut into parts of whole lines."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from scripts.errors import Refusal
from scripts.formats.lines import MAX_LINE_BYTES, opened, share_read
from scripts.formats.sheets import ENDING_LINES, Sheet, encoding_of, from_decoded, readable, separator

# The first part shows the layout. A file up to this size is only a first part.
FIRST_CHARACTERS, PART_CHARACTERS = 2**21, 2**23
OPENING_LINES = 256  # at least, in the first part of a very wide file, from which its layout is learnt
Progress = Callable[[float], None]


@dataclass(frozen=True)
class TextPart:
    text: str  # lines end in a line feed, whatever the file has
    first_line: int
    line_ends: int

    def sheet(self, mark: str = "") -> Sheet:
        """Under the file's line numbers. The separator, `mark`, is found if it is not given."""
        return from_decoded(self.text, mark, self.first_line)


class LongText:
    def __init__(self, path: Path) -> None:
        self._path, self._encoding = path, encoding_of(_telling_bytes(path))

    def parts(self, progress: Progress | None = None) -> Iterator[TextPart]:
        """Each call reads the file again."""
        line = 1
        for text in _with_torn_end_joined(self._texts(progress)):
            part = TextPart(text, line, text.count("\n"))
            yield part
            line += part.line_ends

    def sheets(self) -> Iterator[Sheet]:
        """The rows that `from_text` would give, a part at a time. So the file's last lines decide the separator."""
        ending: list[str] = []
        for text in self._texts(None):
            ending = [*ending[:-1], *text.rsplit("\n", ENDING_LINES)][-ENDING_LINES:]
        mark = separator(ending)
        return (part.sheet(mark) for part in self.parts())

    def _texts(self, progress: Progress | None) -> Iterator[str]:
        with readable(), opened(self._path) as binary:
            file = io.TextIOWrapper(binary, self._encoding, errors="replace")  # type: ignore[type-var]
            text = file.read(FIRST_CHARACTERS)
            while (
                text.count("\n") < OPENING_LINES
                and len(text) < MAX_LINE_BYTES // 2
                and (more := file.read(FIRST_CHARACTERS))
            ):
                text += more
            while text:
                room = MAX_LINE_BYTES - len(text.rpartition("\n")[2])
                if len(rest := file.readline(room + 1)) > room and not rest.endswith("\n"):
                    raise Refusal(f"a line is longer than {MAX_LINE_BYTES >> 20} MB. An export has one row a line.")
                yield text + rest
                if progress:
                    progress(share_read(binary))
                text = file.read(PART_CHARACTERS)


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


def _telling_bytes(path: Path) -> bytes:
    """Enough of a file to know its encoding by. Most agree on ASCII, so it is the first stretch that is not."""
    with readable(), opened(path) as file:
        while block := file.read(FIRST_CHARACTERS):
            if not (block := block + file.readline(MAX_LINE_BYTES)).isascii() or b"\0" in block:
                # A line feed is half a character of UTF-16.
                return block + file.read(1) if b"\0" in block and len(block) % 2 else block
    return b" "
