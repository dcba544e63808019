"""How far sources agree where they cover the same time. sanity_checks.py judges that."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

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

    def include(self, later: "Overlap") -> None:
        self.shared, self.disagreeing = self.shared + later.shared, self.disagreeing + later.disagreeing
        self.instants, self.example = self.instants + later.instants, self.example or later.example
        self.times.update(sorted(later.times)[: max(KEPT_TIMES - len(self.times), 0)])
        self.by_tag.update(later.by_tag)
        self.disagreeing_by_tag.update(later.disagreeing_by_tag)

    @property
    def told(self) -> str:
        tag, time, one, other = self.example or ("", datetime.min, 0, 0)
        return f"at {moment(time, seconds=True)} UTC, `{tag}` is both {one:g} and {other:g}"


@dataclass
class Overlaps:
    of_files: dict[tuple[str, str], Overlap] = field(default_factory=dict)  # of which at least one is an export
    of_ordinary_tags: dict[str, Overlap] = field(default_factory=dict)
    turns: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by two files and a tag

    def add(self, found: Deduplicated, sources: Sources, declared: pl.Enum) -> None:
        if found.pairs is not None and len(found.pairs):
            self._add_pairs(found.pairs, sources)
        if len(sources.files) > 1 and sources.precedence.any():
            self._add_turns(found, sources, declared)

    def include(self, later: "Overlaps") -> None:
        for files, overlap in later.of_files.items():
            self.of_files.setdefault(files, Overlap()).include(overlap)
        for tag, overlap in later.of_ordinary_tags.items():
            self.of_ordinary_tags.setdefault(tag, Overlap()).include(overlap)
        self.turns.update(later.turns)

    def _add_pairs(self, pairs: pl.DataFrame, sources: Sources) -> None:
        piece, other_piece = (pairs[name].to_numpy() for name in ("piece", "other_piece"))
        for (tag,), own in pairs.filter(sources.is_ordinary[other_piece]).group_by("tag", maintain_order=True):
            self.of_ordinary_tags.setdefault(tag, Overlap()).add(own)
        one, other = sources.file[piece], sources.file[other_piece]
        pairs = pairs.with_columns(first=np.minimum(one, other), second=np.maximum(one, other))
        exported = pairs.filter(sources.precedence[other_piece] > 0)
        for (first, second), own in exported.group_by("first", "second", maintain_order=True):
            self.of_files.setdefault((sources.files[first], sources.files[second]), Overlap()).add(own)

    def _add_turns(self, found: Deduplicated, sources: Sources, declared: pl.Enum) -> None:
        """A turn is where a tag's next reading comes from another export."""
        piece = found.runs["piece"].to_numpy()
        file = np.where(sources.precedence[piece] > 0, sources.file[piece], -1)
        if np.count_nonzero(np.diff(file)) < max(len(np.unique(file)), 1):  # one file after another
            return
        by_tag = np.argsort(tag := found.tag.astype(np.uint16), kind="stable")
        tag, file = tag[by_tag], np.repeat(file, found.runs["readings"])[by_tag]
        first, second = np.minimum(file[:-1], file[1:]), np.maximum(file[:-1], file[1:])
        turns = pl.DataFrame({"first": first, "second": second, "tag": tag[1:]})
        turns = turns.filter((tag[:-1] == tag[1:]) & (first != second) & (first >= 0))
        for one, other, index, count in turns.group_by(pl.all(), maintain_order=True).len().iter_rows():
            self.turns[sources.files[one], sources.files[other], declared.categories[index]] += count
