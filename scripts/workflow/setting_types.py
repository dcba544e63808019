"""The types of the settings, with the spellings that each accepts, and the entries of those that are tables."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WrapValidator,
    model_validator,
)

from scripts.workflow.broker_url import Address
from scripts.workflow.listen_address import ListenAddress

T = TypeVar("T")
# The letters of strftime that give each field.
FORMAT_CODES = {"year": "YyGgFDxv", "month": "mbBhjUWVFDxv", "day": "dejUWVFDxv", "hour": "HkIlRTXr", "minute": "MRTXr"}
WHOLE_TIMES = "sc+"


def or_null(value: Any) -> Any:
    """`--config` hands over `null` as text."""
    return None if isinstance(value, str) and value.lower() in ("null", "none") else value


def _auto(value: Any, validate: Callable[[Any], Any]) -> Any:
    """One complaint, and not one for each side of the union."""
    try:
        return validate(value)
    except ValidationError as invalid:
        raise ValueError(f"{invalid.errors()[0]['msg']}, or `auto`") from None


def in_order(bounds: tuple[Any, Any]) -> tuple[Any, Any]:
    if bounds[0] is not None and bounds[1] is not None and bounds[0] > bounds[1]:
        raise ValueError("the lowest value comes first")
    return bounds


def as_list(value: Any) -> Any:
    """Accept `30` and `0,30` as well as `[0, 30]`."""
    return str(value).split(",") if isinstance(value, str | int | float) else value


def _catalog_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name):
        raise ValueError("Describe the catalog in ~/.pyiceberg.yaml, and give only its name here")
    return name


def _namespace(name: str) -> str:
    if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name, re.ASCII):
        raise ValueError("Use plain letters, digits, `_` and `-`, with a `.` between levels")
    return name


def _url(url: str) -> str:
    Address.parse(url)
    return url


def _zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("Name a zone of the tz database, such as Europe/Oslo") from None


def _encoding(name: str) -> str:
    try:
        b" ".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("Name an encoding, such as utf-8, windows-1250, windows-1251, gb18030 or shift_jis") from None
    return name


def _time_format(form: str) -> str:
    """It may leave out the last fields, but none before one that it has, which would silently be taken as the first."""
    codes = set(re.findall(r"%[-_0#.:\d]*([A-Za-z+%])", form))
    given = [name for name, own in FORMAT_CODES.items() if codes.intersection(own + WHOLE_TIMES)]
    if lacking := [name for name in list(FORMAT_CODES)[: max(len(given), 1)] if name not in given]:
        raise ValueError(f"It has no {lacking[0]}. In `%d/%m/%Y %H:%M`, %m is the month and %M the minute")
    return form


def one_or_more(value: Any) -> Any:
    """A column's name may hold a comma, so one is not split."""
    return [value] if isinstance(value, str | int) else value


def _topic(topic: str) -> str:
    if not re.fullmatch(r"(([^/+#\0]*|\+)/)*([^/+#\0]*|\+|#)", topic) or not topic:
        raise ValueError("In a topic filter, + and # each stand for a whole level, and # comes last")
    return topic


Topic = Annotated[str, AfterValidator(_topic)]
CatalogName = Annotated[str, AfterValidator(_catalog_name)]
Namespace = Annotated[str, AfterValidator(_namespace)]
Url = Annotated[str, AfterValidator(_url)]
Listen = Annotated[str, BeforeValidator(lambda value: str(ListenAddress.parse(str(value))))]
Nullable = Annotated[T | None, BeforeValidator(or_null)]
Auto = Annotated[T | Literal["auto"], WrapValidator(_auto)]
Minutes = Annotated[float, Field(ge=0, le=1e8)]
Range = Annotated[tuple[Nullable[float], Nullable[float]], AfterValidator(in_order)]
Fill = Literal["interpolate", "hold", "nearest", "none"]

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


Zone = Annotated[str, AfterValidator(_zone)]
DateOrder = Nullable[Annotated[Literal["DMY", "MDY", "YMD"], BeforeValidator(lambda order: str(order).upper())]]
DecimalMark = Nullable[Literal["point", "comma"]]
Encoding = Annotated[str, AfterValidator(_encoding)]
TimeFormat = Annotated[str, AfterValidator(_time_format)]


Size = Annotated[float, Field(gt=0, lt=1e9)]
Counting = Annotated[
    Literal["auto", "vendor", "charge_first", "discharge_first"],
    BeforeValidator(lambda given: re.sub("[ -]", "_", str(given).lower())),
]


CyclerField = Literal[
    "time", "step_time", "timestamp", "voltage", "current", "record", "cycle", "step", "state", "cell",
    "capacity", "charge_capacity", "discharge_capacity", "energy", "charge_energy", "discharge_energy",
]  # fmt: skip


class BatteryReading(BaseModel):
    """How a file is read."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    device_id: str | None = None
    test_id: str | None = None
    start: Annotated[str, BeforeValidator(str)] | None = None
    columns: dict[CyclerField, Nullable[str]] = {}
    units: dict[Literal["time", "voltage", "current", "capacity", "energy"], str] = {}
    timezone: Zone | None = None
    date_order: DateOrder = None
    decimal_mark: DecimalMark = None
    encoding: Encoding | None = None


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


Columns = Annotated[list[str], BeforeValidator(one_or_more)]
Fields = Annotated[list[str], BeforeValidator(lambda given: one_or_more(or_null(given) or []))]
Entries = Annotated[list[Annotated[str, BeforeValidator(str)]], BeforeValidator(as_list)]


class HistorianFile(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    encoding: Encoding | None = None
    sheets: Annotated[Columns, Field(min_length=1)] | None = None
    separator: Literal[",", ";", "\t", "|", " "] | None = None
    header_line: Annotated[int, Field(ge=0, lt=1000)] | None = None
    time: Annotated[Columns, Field(min_length=1)] | None = None
    time_format: TimeFormat | None = None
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
    time_format: TimeFormat | None = None
    timezone: Zone | None = None
    ignore: bool = False

    @model_validator(mode="before")
    @classmethod
    def _or_a_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given.lower() != "ignore":
            raise ValueError("Write `ignore`, or name its fields, such as {time: ts, name: sensor, value: reading}")
        return {"ignore": True} if isinstance(given, str) else given
