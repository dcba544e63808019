"""What earlier captures have shown of each topic and tag, so that a tag keeps its name from one file to the next."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from scripts.formats.records import write_text
from scripts.plant.ingest.payloads.clocks import MESSAGES
from scripts.plant.ingest.payloads.options import StatedTopic
from scripts.plant.ingest.payloads.series_keys import evidence_in
from scripts.plant.model.limits import spelling
from scripts.plant.model.readings import TEXT

KEPT_PAYLOADS, KEPT_CHARACTERS = 60, 20_000


@dataclass
class TopicMemory:
    names: dict[str, list[str]] = field(default_factory=dict)  # by topic: the keys that surely tell its series apart
    payloads: dict[str, list[object]] = field(default_factory=dict)  # the last few of a topic where a key might
    units: dict[str, str] = field(default_factory=dict)  # by tag: the first that it came in
    label_keys: dict[str, list[str]] = field(default_factory=dict)  # by series: the keys that its labels first had
    recent: pl.DataFrame = field(default_factory=MESSAGES.to_frame)  # by which clocks are judged
    is_final: bool = False  # no further evidence changes the names

    @classmethod
    def read(cls, path: str) -> "TopicMemory":
        saved = json.loads(Path(path).read_bytes())
        return cls(**saved | {"recent": pl.DataFrame(saved["recent"], MESSAGES, orient="row")})

    def write(self, path: str) -> None:
        write_text(json.dumps(vars(self) | {"recent": self.recent.rows()}), path)

    def naming_keys(self, topic: str, payloads: Sequence[object], stated: StatedTopic) -> frozenset[str]:
        """From a topic's first payloads in a file, and all that came before."""
        sample = [*self.payloads.pop(topic, []), *payloads]
        if stated.ignore or stated.name is not None:
            return frozenset()
        if found := None if self.is_final else evidence_in(sample, stated):
            self.names[topic] = sorted({*self.names.get(topic, []), *found.sure})
            if len(json.dumps(last := sample[-KEPT_PAYLOADS:])) <= KEPT_CHARACTERS:
                self.payloads[topic] = last
        return frozenset([*self.names.get(topic, []), *(found.likely if found else ())])

    def by_unit(self, readings: pl.DataFrame) -> pl.DataFrame:
        """A tag in another unit than its first is another tag, so that nothing can blend the two."""
        tag = pl.col("tag")
        for name, unit in readings.select("tag", "unit").drop_nulls().unique(maintain_order=True).iter_rows():
            if unit and spelling(unit) != spelling(self.units.setdefault(name, unit)):
                is_other = (pl.col("tag") == name) & (pl.col("unit") == unit)
                tag = pl.when(is_other).then(pl.lit(f"{name} [{unit}]", TEXT)).otherwise(tag)
                self.units[f"{name} [{unit}]"] = unit
        return readings.with_columns(tag=tag)
