"""Where sources cover the same time: which takes precedence, and how far they agree. sanity_checks.py judges that."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from scripts.plant.model.arrays import indices
from scripts.plant.model.headers import Header
from scripts.plant.model.pieces import Piece
from scripts.plant.tables.repeats import Deduplicated, Sources
from scripts.reporting.prose import moment

KEPT_TIMES = 10_000


@dataclass
class Overlap:
    """Of two files, or of one with itself."""

    shared: int = 0  # readings of one tag and time, less those that are both zero, as idle sensors of any plant are
    disagreeing: int = 0
    instants: int = 0  # at which they disagree
    times: set[datetime] = field(default_factory=set)  # the first of those
    by_tag: Counter[str] = field(default_factory=Counter)  # those that disagree, less those that agree
    disagreeing_by_tag: Counter[str] = field(default_factory=Counter)
    example: tuple[str, datetime, float, float] | None = None

    def add(self, pairs: pl.DataFrame) -> None:
        disagreeing = pairs.filter("disagree")
        shared = pairs.filter((pl.col("value") != 0) | (pl.col("other_value") != 0))
        self.shared += len(shared)
        for tag, count, disagreements in shared.group_by("tag").agg(pl.len(), pl.sum("disagree")).iter_rows():
            self.disagreeing_by_tag[tag] += disagreements
            self.by_tag[tag] += 2 * disagreements - count
        times = disagreeing["event_time"].unique(maintain_order=True)
        self.disagreeing, self.instants = self.disagreeing + len(disagreeing), self.instants + len(times)
        self.times.update(times.head(max(KEPT_TIMES - len(self.times), 0)))
        if len(disagreeing) and not self.example:
            self.example = disagreeing.select("tag", "event_time", "value", "other_value").row(0)

    @property
    def told(self) -> str:
        tag, time, one, other = self.example or ("", datetime.min, 0, 0)
        return f"at {moment(time, seconds=True)} UTC, `{tag}` is both {one:g} and {other:g}"


class Overlaps:
    def __init__(self, pieces: Sequence[Piece], headers: Sequence[Header], declared: pl.Enum) -> None:
        self.exports, self._declared = {header.file: header for header in headers if header.read_as}, declared
        self._files = list(dict.fromkeys(piece.file for piece in pieces))
        self.readings = Counter[str]()  # by file
        for piece in pieces:
            self.readings[piece.file] += sum(batch.readings for batch in piece.batches)
        claims = {file: (own.period.last_us, own.same_tags) for file, own in self.exports.items() if own.period}
        ranks = {claim: rank for rank, claim in enumerate(sorted(set(claims.values()), reverse=True), 1)}
        numbers = {file: number for number, file in enumerate(self._files)}
        self.sources = Sources(
            file=np.array([numbers[piece.file] for piece in pieces], np.int64),
            precedence=np.array([ranks[claims[piece.file]] if piece.file in claims else 0 for piece in pieces]),
        )
        self._is_ordinary = np.array([piece.source == "mqtt" for piece in pieces], bool)
        self.of_files = defaultdict[tuple[str, str], Overlap](Overlap)  # of which at least one is an export
        self.of_ordinary_tags = defaultdict[str, Overlap](Overlap)
        self.turns = Counter[tuple[str, str, str]]()  # by two files and a tag

    def add(self, found: Deduplicated) -> None:
        if found.pairs is not None and len(found.pairs):
            self._add_pairs(found.pairs)
        if len(self.exports) > 1:
            self._add_turns(found)

    def _add_pairs(self, pairs: pl.DataFrame) -> None:
        piece, other_piece = (pairs[name].to_numpy() for name in ("piece", "other_piece"))
        for (tag,), own in pairs.filter(self._is_ordinary[other_piece]).group_by("tag", maintain_order=True):
            self.of_ordinary_tags[tag].add(own)
        one, other = self.sources.file[piece], self.sources.file[other_piece]
        pairs = pairs.with_columns(first=np.minimum(one, other), second=np.maximum(one, other))
        exported = pairs.filter(self.sources.precedence[other_piece] > 0)
        for (first, second), own in exported.group_by("first", "second", maintain_order=True):
            self.of_files[self._files[first], self._files[second]].add(own)

    def _add_turns(self, found: Deduplicated) -> None:
        """A turn is where a tag's next reading comes from another export."""
        piece = found.runs["piece"].to_numpy()
        file = np.where(self.sources.precedence[piece] > 0, self.sources.file[piece], -1)
        if np.count_nonzero(np.diff(file)) < len(np.unique(file)):  # one file after another
            return
        tag = indices(found.tidy["tag"], self._declared).astype(np.uint16)
        by_tag = np.argsort(tag, kind="stable")
        tag, file = tag[by_tag], np.repeat(file, found.runs["readings"])[by_tag]
        first, second = np.minimum(file[:-1], file[1:]), np.maximum(file[:-1], file[1:])
        turns = pl.DataFrame({"first": first, "second": second, "tag": tag[1:]})
        turns = turns.filter((tag[:-1] == tag[1:]) & (first != second) & (first >= 0))
        for one, other, index, count in turns.group_by(pl.all(), maintain_order=True).len().iter_rows():
            self.turns[self._files[one], self._files[other], self._declared.categories[index]] += count
