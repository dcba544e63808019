"""The settings' types and limits. Their defaults and meanings are in config.yaml."""

import difflib
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from scripts.errors import Refusal
from scripts.workflow import periods
from scripts.workflow.broker_url import Address
from scripts.workflow.folders import ROOT

T = TypeVar("T")
# Some settings by name: as config.yaml gives them, and as a rule declares them.
Values = dict[str, object]


def _null(value: Any) -> Any:
    """`--config` hands over `null` as text."""
    return None if isinstance(value, str) and value.lower() in ("null", "none") else value


def _auto(value: Any, validate: Callable[[Any], Any]) -> Any:
    """One complaint, and not one for each side of the union."""
    try:
        return validate(value)
    except ValidationError as invalid:
        raise ValueError(f"{invalid.errors()[0]['msg']}, or `auto`") from None


def _ordered(bounds: tuple[Any, Any]) -> tuple[Any, Any]:
    if bounds[0] is not None and bounds[1] is not None and bounds[0] > bounds[1]:
        raise ValueError("the lowest value comes first")
    return bounds


def _listed(value: Any) -> Any:
    """Accept `30` and `0,30` as well as `[0, 30]`."""
    return str(value).split(",") if isinstance(value, str | int | float) else value


def _url(url: str) -> str:
    Address.parse(url)
    return url


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("Name a zone of the tz database, such as Europe/Oslo") from None


def _matches(file: str, pattern: str) -> bool:
    """A pattern is for a path from the pipeline's folder."""
    name = file.partition("/")[2] or file
    return name == pattern or fnmatchcase(name, pattern)


def _wildcard_text(file: str, pattern: str) -> str:
    """What the pattern's first * stands for in this file's path. Without one, the file's name less its ending."""
    name, (before, star, after) = file.partition("/")[2], pattern.partition("*")
    rest = name[len(before) :] if star else name
    if not after:
        return str(PurePosixPath(rest).with_suffix(""))
    ends = (end for end in range(len(rest) + 1) if fnmatchcase(rest[end:], after))
    return rest[: next(ends, None)]


def _one_or_more(value: Any) -> Any:
    """A column's name may hold a comma, so one is not split."""
    return [value] if isinstance(value, str | int) else value


def _topic(topic: str) -> str:
    if not re.fullmatch(r"(([^/+#\0]*|\+)/)*([^/+#\0]*|\+|#)", topic) or not topic:
        raise ValueError("In a topic filter, + and # each stand for a whole level, and # comes last")
    return topic


Url = Annotated[str, AfterValidator(_url)]
Nullable = Annotated[T | None, BeforeValidator(_null)]
Auto = Annotated[T | Literal["auto"], WrapValidator(_auto)]
Minutes = Annotated[float, Field(ge=0, le=1e8)]
Range = Annotated[tuple[Nullable[float], Nullable[float]], AfterValidator(_ordered)]
Fill = Literal["interpolate", "hold", "nearest", "none"]
Instant = Annotated[datetime, AfterValidator(lambda time: time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC))]
Sweepable = Literal[
    "completeness_target_pct",
    "fill_continuous",
    "fill_analyser",
    "max_gap_minutes",
    "segment_gap_minutes",
    "window_minutes",
    "sensitivity",
    "detector",
    "window_score_threshold",
]
MAX_COMBINATIONS = 200


Zone = Annotated[str, AfterValidator(_zone)]
DateOrder = Nullable[Annotated[Literal["DMY", "MDY", "YMD"], BeforeValidator(lambda order: str(order).upper())]]
DecimalMark = Nullable[Literal["point", "comma"]]


Size = Annotated[float, Field(gt=0, lt=1e9)]
Counting = Annotated[
    Literal["auto", "vendor", "charge_first", "discharge_first"],
    BeforeValidator(lambda given: re.sub("[ -]", "_", str(given).lower())),
]


class BatteryReading(BaseModel):
    """How a file is read."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    device_id: str | None = None
    test_id: str | None = None
    start: Annotated[str, BeforeValidator(str)] | None = None
    units: dict[Literal["time", "voltage", "current", "capacity", "energy"], str] = {}
    timezone: Zone | None = None
    date_order: DateOrder = None
    decimal_mark: DecimalMark = None


class BatteryCell(BaseModel):
    """What is known of its cell. Only the last rules use it."""

    group: str | None = None
    mass_mg: Size | None = None
    area_cm2: Size | None = None
    nominal_Ah: Size | None = None
    reference_cycle: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    start_soc_pct: Annotated[float, Field(ge=0, le=100)] | None = None


class BatteryFile(BatteryCell, BatteryReading):
    cycles: Counting | None = None


Columns = Annotated[list[str], BeforeValidator(_one_or_more)]
Fields = Annotated[list[str], BeforeValidator(lambda given: _one_or_more(_null(given) or []))]
Entries = Annotated[list[Annotated[str, BeforeValidator(str)]], BeforeValidator(_listed)]


class HistorianFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    separator: Literal[",", ";", "\t", "|", " "] | None = None
    header_line: Annotated[int, Field(ge=0, lt=1000)] | None = None
    time: Annotated[Columns, Field(min_length=1)] | None = None
    time_format: str | None = None
    start: Annotated[str, BeforeValidator(str)] | None = None
    timezone: Zone | None = None
    date_order: DateOrder = None
    decimal_mark: DecimalMark = None
    keys: Columns | None = None
    values: Annotated[Columns, Field(min_length=1)] | None = None
    quality: Columns | None = None
    good_quality: Entries | None = None
    prefix: str | None = None
    same_tags: bool = False

    @model_validator(mode="after")
    def _format_has_columns(self) -> Self:
        if self.time_format and not self.time:
            raise ValueError("With `time_format`, name its columns in `time`")
        return self


class MqttTopic(BaseModel):
    """Each of the first four names fields of the payload. null says that it has none."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    time: Fields = []
    name: Fields = []
    value: Annotated[Columns, Field(min_length=1)] = []
    quality: Fields = []
    good_quality: Entries = []
    time_format: str | None = None
    timezone: Zone | None = None
    ignore: bool = False

    @model_validator(mode="before")
    @classmethod
    def _or_a_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given.lower() != "ignore":
            raise ValueError("Write `ignore`, or name its fields, such as {time: ts, name: sensor, value: reading}")
        return {"ignore": True} if isinstance(given, str) else given


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    storage_url: Nullable[Annotated[str, Field(pattern=r"^s3://[^@?]+$")]]

    plant: Nullable[str]
    clock_slack_minutes: Minutes
    backlog_hours: Annotated[float, Field(ge=0, le=1e6)]
    tag_ranges: dict[str, Range]
    unit_ranges: dict[str, Range]

    watermark_allowances: Annotated[
        list[Minutes], Field(min_length=1), BeforeValidator(_listed), AfterValidator(lambda given: sorted(set(given)))
    ]
    completeness_target_pct: Annotated[float, Field(gt=0, le=100)]

    fill_continuous: Fill
    fill_analyser: Fill
    max_gap_minutes: Auto[Nullable[Minutes]]
    segment_gap_minutes: Minutes

    window_minutes: Auto[Annotated[float, Field(ge=0.001, le=1e6)]]
    clocks_tag: Nullable[str]
    sensitivity: Literal["low", "normal", "high"]
    detector: Literal["auto", "residual", "window_score"]
    quiet_period: Nullable[Annotated[tuple[Instant, Instant], BeforeValidator(_listed), AfterValidator(_ordered)]]
    window_score_threshold: Annotated[float, Field(gt=0)]

    ai_disclosure: str

    timezone: Zone
    date_order: DateOrder
    decimal_mark: DecimalMark

    period: Nullable[
        Annotated[tuple[datetime, datetime], BeforeValidator(periods.bounds), AfterValidator(periods.in_utc)]
    ]
    shifts: Annotated[dict[str, Annotated[str, BeforeValidator(periods.time_of_day)]], AfterValidator(periods.in_turn)]
    running_when: Nullable[str]
    notes: Annotated[
        list[Annotated[tuple[datetime, datetime, str], BeforeValidator(periods.note)]],
        BeforeValidator(lambda given: [given] if isinstance(given, dict) else _null(given) or []),
    ]

    sample_interval_seconds: Nullable[Annotated[float, Field(ge=1e-3, le=1e9)]]
    historian_sentinels: Annotated[list[float], BeforeValidator(_listed)]
    historian_good_quality: Entries
    historian_ignore: Annotated[list[str], BeforeValidator(_listed)]
    historian_files: dict[str, HistorianFile]

    mqtt_tags: dict[Annotated[str, AfterValidator(_topic)], MqttTopic]

    battery_files: dict[str, BatteryFile]
    battery_skip_unreadable: bool
    battery_pulse_seconds: Annotated[
        list[Annotated[float, Field(gt=0, le=1e6)]],
        Field(min_length=1, max_length=50),
        BeforeValidator(_listed),
        AfterValidator(lambda times: sorted({float(f"{each:g}") for each in times})),
    ]
    battery_smoothing_mV: Nullable[Annotated[float, Field(ge=0.1, le=1e5)]]

    conditions_column: str
    conditions_run_column: str
    conditions_order_column: str
    conditions_from_sample: Nullable[float | dict[str, float]]
    conditions_max_missing: Annotated[float, Field(ge=0, le=1)]
    conditions_fill: Literal["interpolate", "run_median", "column_median", "none"]
    conditions_normal: str
    conditions_names: Nullable[str]
    conditions_engine: Literal["polars", "pandas"]
    conditions_inject: bool

    sweep: dict[Sweepable, Annotated[list[Any], Field(min_length=1), BeforeValidator(_listed)]]
    replay_allowance_minutes: Nullable[Minutes]
    replay_buffer_readings: Annotated[int, Field(gt=0)]
    compare_with: Nullable[str]

    mqtt_url: Url
    mqtt_topic: Annotated[str, AfterValidator(_topic)]
    mqtt_version: Annotated[Literal["3.1.1", "5"], BeforeValidator(str)]
    mqtt_client_id: Nullable[str]
    mqtt_ca_file: Nullable[str]
    mqtt_cert_file: Nullable[str]
    mqtt_key_file: Nullable[str]
    collect_minutes: Minutes
    sparkplug_rebirth: bool
    watch_seconds: Annotated[float, Field(ge=1, le=86_400)]

    publish_url: Nullable[Url]
    publish_from: str
    publish_speed: Annotated[float, Field(ge=0)]

    simulate_to: Annotated[str, Field(min_length=1)]
    simulate_hours: Annotated[float, Field(ge=1, le=24_000)]
    simulate_seed: Annotated[int, Field(ge=0, lt=2**31)]
    simulate_disturbances: bool
    cycler_channels: Annotated[int, Field(ge=1, le=100_000)]
    cycler_rate_hz: Annotated[float, Field(ge=1e-4, le=1000)]
    cycler_minutes: Annotated[Minutes, Field(gt=0)]

    @field_validator("*", mode="before")
    @classmethod
    def _no_switch_as_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("It is not a switch")
        return value

    def combinations(self) -> list[Values]:
        """Every distinct combination of the swept settings, each value checked and typed as that setting is."""
        if (size := prod(map(len, self.sweep.values()))) > MAX_COMBINATIONS:
            raise Refusal(f"the setting `sweep` has {size:,} combinations, and the limit is {MAX_COMBINATIONS}.")
        given = (dict(zip(self.sweep, values, strict=True)) for values in product(*self.sweep.values()))
        typed = (Settings.model_validate(dict(self) | changes).pick(*self.sweep) for changes in given)
        return list({tuple(combination.values()): combination for combination in typed}.values())

    def battery_stated(self, file: str, names: Collection[str]) -> Values:
        """What `battery_files` states of these for a file. A later entry overlays an earlier."""
        stated: Values = {}
        for pattern, entry in self.battery_files.items():
            if _matches(file, pattern):
                stated |= entry.model_dump(include=set(names), exclude_defaults=True)
        return stated

    def battery_options(self, file: str) -> Values:
        """How a file is read: the general settings, overlaid by `battery_files`."""
        general = BatteryReading().model_dump() | self.pick("timezone", "date_order", "decimal_mark")
        return general | self.battery_stated(file, BatteryReading.model_fields)

    def historian_options(self, files: Collection[str]) -> dict[str, Values]:
        """What `historian_files` states for each of these files that it matches. A later entry overlays an earlier."""
        options: dict[str, Values] = {}
        for file, (pattern, entry) in product(files, self.historian_files.items()):
            if _matches(file, pattern):
                own = options.setdefault(file, {})
                own |= entry.model_dump(exclude_unset=True)
                if entry.prefix:
                    own["prefix"] = entry.prefix.replace("*", _wildcard_text(file, pattern))
        return options

    def topic_options(self) -> list[Values]:
        """What `mqtt_tags` states, as a list, since the order counts."""
        return [{"pattern": each, **entry.model_dump(exclude_unset=True)} for each, entry in self.mqtt_tags.items()]

    def require_matches(self, folder: Literal["battery", "historian"], files: Collection[str]) -> None:
        for pattern in self.battery_files if folder == "battery" else self.historian_files:
            if not any(_matches(file, pattern) for file in files):
                raise Refusal(
                    f"`{pattern}` in `{folder}_files` matches no file. Write a path from raw/{folder}/, "
                    f"with * for any text."
                )

    def pick(self, *names: str) -> Values:
        """A rule's settings as one dict: Snakemake compares separate parameters as an unordered set."""
        return {name: getattr(self, name) for name in names}


def _read(path: Path) -> Values:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        # The error's own text quotes the line, which may hold a secret.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "it is not UTF-8 text")
        raise Refusal(
            f"{path.name}{f', line {mark.line + 1},' if mark else ''} is not valid YAML: {problem}. Mend it."
        ) from None
    if not isinstance(content, dict):
        raise Refusal(f"{path.name} is not a list of settings. Write one `key: value` a line.")
    return content


def _explain(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"])).removesuffix(".[key]")
    if error["type"] in ("extra_forbidden", "invalid_key"):
        entries: dict[str, type[BaseModel]] = {
            "battery_files": BatteryFile,
            "historian_files": HistorianFile,
            "mqtt_tags": MqttTopic,
        }
        known = entries.get(str(error["loc"][0]), Settings).model_fields
        close = difflib.get_close_matches(str(error["loc"][-1]).lower(), list(known), n=1)
        return f"there is no setting `{name}`. " + (f"Did you mean `{close[0]}`?" if close else "See docs/settings.md.")
    value = "this URL" if name.endswith("_url") else repr(error["input"])
    return f"the setting `{name}` cannot be {value}. {error['msg'].removeprefix('Value error, ')}."


@contextmanager
def _by_name(on_command_line: Callable[[object], bool]) -> Iterator[None]:
    try:
        yield
    except ValidationError as invalid:
        problems = (
            f"{'--config' if on_command_line(error['loc'][0]) else 'config.yaml'}: {_explain(error)}"
            for error in invalid.errors()
        )
        raise Refusal("\n".join(problems)) from None


def load(overrides: Mapping[str, object], folder: Path = Path()) -> Settings:
    """The packaged defaults, overlaid by the folder's config.yaml, then by the command line. Tables merge by row."""
    merged = _read(ROOT / "config.yaml")
    local = folder / "config.yaml"
    for layer in (_read(local) if local.is_file() else {}, overrides):
        for key, value in layer.items():
            earlier = merged.get(key)
            if key != "sweep" and isinstance(value, dict) and isinstance(earlier, dict):
                value = earlier | value
            merged[key] = value
    with _by_name(lambda key: key in overrides):
        settings = Settings.model_validate(merged)
    with _by_name(lambda _: "sweep" in overrides):
        settings.combinations()
    return settings
