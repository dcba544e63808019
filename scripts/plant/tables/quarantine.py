"""Count the readings that are set aside, and say so when that has cost a build or a whole tag."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import polars as pl

from scripts.errors import Refusal
from scripts.plant.model.contract import Column
from scripts.plant.model.headers import Header
from scripts.plant.model.quality import severity_of_status
from scripts.plant.model.read_as import account, misread, pasted
from scripts.plant.model.readings import QUARANTINE, TEXT
from scripts.plant.model.topics import WRONG_ZONE, ZONE_REMEDY

CONFLICT, OUT_OF_RANGE = "conflict", "out of range"
NOT_THE_SENSORS = [CONFLICT, "another plant"]  # reasons. In a conflict the rival was kept.
REMEDIES = {
    CONFLICT: "Two exports disagree on every reading. Take the older one out of raw/.",
    OUT_OF_RANGE: "Widen `unit_ranges` or `tag_ranges` if the values are right.",
    "outside collection window": "Check the publisher's clock and `timezone`, or raise `clock_slack_minutes` if the "
    "collector's was out. For ordinary MQTT, `time: null` in `mqtt_tags` takes the arrival.",
    WRONG_ZONE: f"They stay an hour or more from their arrival. {ZONE_REMEDY}",
    "unknown status": "Say which codes are good with `good_quality` in `mqtt_tags`, or mend the publisher's.",
    "unreadable event time": "For ordinary MQTT, give the topic's `time_format` or `time: null` in `mqtt_tags`.",
    "undeclared tag": "Check that the birth belongs to this telemetry.",
    "another plant": "Add that plant's birth, and choose it with the setting `plant`.",
}
LIVE_VALUES = 10  # distinct ones. A sensor that has failed keeps to a few.


def with_reason(quarantined: pl.DataFrame, validated: Sequence[pl.DataFrame], origins: pl.DataFrame) -> pl.DataFrame:
    """As quarantine.parquet has them, with `filed_at`. Those that were `validated` have a `reason` all the same."""
    late: dict[str, str | pl.Expr] = {
        "sample_time": "event_time",
        "filed_at": "event_time",
        "value_text": "state",
        "time_text": pl.lit(None, TEXT),
    }
    return pl.concat(
        rows.hstack(origins.select("file", "regime")[rows["piece"]]).select(*QUARANTINE, "filed_at")
        for rows in (quarantined, *(each.with_columns(**late) for each in validated))
    )


@dataclass
class QuarantineTally:
    by_reason: Counter[str] = field(default_factory=Counter)
    by_severity: Counter[str | None] = field(default_factory=Counter)
    validated: int = 0  # those that passed validation
    first_places: dict[str, tuple[str, int]] = field(default_factory=dict)  # for each reason: a file and a line
    # For each exported tag: a file, and some of its values that were out of range
    beyond_range: dict[str, tuple[str, set[float]]] = field(default_factory=dict)

    def add(self, rows: pl.DataFrame, validated: int) -> None:
        if rows.is_empty():
            return
        own = QuarantineTally(validated=validated)
        for reason, count, file, line in rows.group_by("reason").agg(pl.len(), pl.first("file", "line")).iter_rows():
            own.by_reason[reason], own.first_places[reason] = count, (file, line)
        for status, count in rows["status"].value_counts().iter_rows():
            own.by_severity[severity_of_status(status)] += count
        exported = rows.filter(pl.col("received_at").is_null(), reason=OUT_OF_RANGE).group_by("tag")
        some_values = pl.col("value").unique(maintain_order=True).head(LIVE_VALUES)
        for tag, file, values in exported.agg(pl.first("file"), some_values).iter_rows():
            own.beyond_range[tag] = file, set(values)
        self.include(own)

    def include(self, later: "QuarantineTally") -> None:
        self.by_reason.update(later.by_reason)
        self.by_severity.update(later.by_severity)
        self.validated, self.first_places = self.validated + later.validated, later.first_places | self.first_places
        for tag, (file, values) in later.beyond_range.items():
            self.beyond_range.setdefault(tag, (file, set()))[1].update(values)

    @property
    def commonest_first(self) -> dict[str, int]:
        return dict(sorted(self.by_reason.items(), key=lambda item: (-item[1], item[0])))

    def require_no_lost_tag(
        self, without_readings: Collection[Column], headers: Collection[Header], given_ranges: Collection[str]
    ) -> None:
        """A live tag that is wholly outside its unit's range has another unit or scale. The user's own range stands."""
        for tag in without_readings:
            file, values = self.beyond_range.get(tag.name, ("", set()))
            if len(values) >= LIVE_VALUES and tag.name not in given_ranges and not tag.plausible_limits:
                raise misread(
                    f"every reading of `{tag.name}` is out of range for {tag.unit}, such as {min(values):g}.",
                    {header.file: account(header.read_as) for header in headers if header.file == file},
                    pasted("If they are right", {"tag_ranges": {tag.name: [None, None]}}),
                )

    def why_nothing_is_valid(self, first_file: Header) -> Refusal:
        if not self.by_reason:
            damage = f" ({first_file.first_rejection})" if first_file.first_rejection else ""
            return Refusal(
                f"{first_file.file}: there is a birth but no telemetry{damage}. "
                "Collect for longer, while the plant is publishing."
            )
        reason, count = next(iter(self.commonest_first.items()))
        file, line = self.first_places[reason]
        return Refusal(
            f"{file}: all {self.by_reason.total():,} readings were quarantined, {count:,} of them as `{reason}` "
            f"(first on line {line}). {REMEDIES.get(reason, 'Check what stands on that line.')}"
        )
