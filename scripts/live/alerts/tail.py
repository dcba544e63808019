"""Ordinary MQTT readings straight from the collector, so that their alerts wait for no build, however long that takes.

They are named as the last build named them, and validated by the same rules.
"""

import json
from collections import deque
from collections.abc import Iterable
from threading import Lock

import polars as pl

from scripts.formats.captures import LineKind
from scripts.live.alerts.feed import COLUMNS, OF_A_FAULT
from scripts.plant.ingest.payloads.capture import CaptureReader, MqttSettings
from scripts.plant.ingest.payloads.topic_memory import TopicMemory
from scripts.plant.model.birth import Birth
from scripts.plant.model.contract import Contract
from scripts.plant.model.headers import Header
from scripts.plant.model.quality import RETAINED
from scripts.plant.model.readings import TEXT
from scripts.plant.model.states import key_of
from scripts.plant.tables.birth_resolver import with_window
from scripts.plant.tables.validate_readings import NOT_A_NUMBER, Validation, validate
from scripts.workflow.job import typed
from scripts.workflow.settings import Settings

MOST_LINES = 500_000  # that are held, as while the first build runs
CODES = pl.Schema({"tag": TEXT, "word": pl.String(), "code": pl.Float64()})


class Landed:
    """The lines that are on disk, until they have been judged. The collector's thread adds, and another reads."""

    def __init__(self) -> None:
        self._lines, self._lock = deque[tuple[int, bytes]](maxlen=MOST_LINES), Lock()

    def add(self, lines: Iterable[bytes], time_us: int) -> None:
        with self._lock:
            self._lines.extend((time_us, line) for line in lines)

    def since(self, time_us: int) -> tuple[list[str], int]:
        """With the time at which the last of them landed. Earlier ones are forgotten."""
        with self._lock:
            while self._lines and self._lines[0][0] <= time_us:
                self._lines.popleft()
            held = list(self._lines)
        return [line.decode(errors="backslashreplace") for _, line in held], held[-1][0] if held else time_us


class Tail:
    def __init__(self, plant: Contract, topics: pl.DataFrame, settings: Settings) -> None:
        tags = [tag for tag in plant.tags if tag.is_ordinary]
        as_validated = (tag if tag.is_unit_stated else tag.model_copy(update={"unit": ""}) for tag in tags)
        self._birth = Birth(sample_interval_seconds=1, inferred_from="mqtt", tags=tuple(as_validated))
        self._heirs = {former: tag.name for tag in tags for former in tag.formerly}
        words = [(tag.name, key_of(word), code) for tag in tags for code, word in enumerate(tag.words)]
        self._codes, self._validation = (
            pl.DataFrame(words, CODES, orient="row"),
            typed(Validation, settings.model_dump()),
        )
        table = topics.drop_nulls("told_apart_by")
        names = {topic: json.loads(keys) for topic, keys in table.select("topic", "told_apart_by").iter_rows()}
        reading = typed(MqttSettings, settings.model_dump() | {"mqtt_tags": settings.topic_options()})
        kinds = {LineKind.MQTT, LineKind.SPARKPLUG, *([LineKind.PLANT] if plant.has_birth_format else [])}
        self._capture = CaptureReader(Header(file="the broker"), kinds, reading, TopicMemory(names, is_final=True))

    def readings(self, lines: list[str]) -> pl.DataFrame:
        """Valid or not, with the columns that a build's quarantine has."""
        texts = pl.Series("text", lines if self._birth.tags else [], pl.String)
        block = self._capture.block(texts.to_frame().with_columns(line=pl.int_range(pl.len())))
        messages = with_window(block.messages, self._birth, None, self._validation).with_columns(ours=True)
        readings = block.readings.hstack(
            messages.select("received_at", "ours", "opens", "closes")[block.readings["message"]]
        )
        readings = readings.filter(pl.col("status") != RETAINED).with_columns(
            pl.col("tag").cast(pl.String).replace(self._heirs).cast(TEXT),
            word=pl.col("value_text").cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase(),
        )
        readings = readings.join(self._codes, on=["tag", "word"], how="left", maintain_order="left")
        readings = readings.with_columns(state=pl.when(pl.col("code").is_not_null()).then("value_text"))
        judged = validate(readings, self._birth, self._validation)
        # A state's word that no build has seen yet is no fault. The next build gives it a value.
        is_a_new_word = pl.col("tag").is_in(self._codes["tag"].implode()) & (pl.col("reason") == NOT_A_NUMBER)
        return judged.with_columns(
            value=pl.coalesce(pl.when(pl.col("reason").is_null()).then("code"), "value"),
            reason=pl.when(~is_a_new_word).then("reason"),
        ).select(*COLUMNS, *OF_A_FAULT)
