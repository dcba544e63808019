"""The entries of the settings `events`, `fleets` and `key_figures`. What needs the tags is checked by their rules."""

import re
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from scripts.units import SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE
from scripts.workflow.setting_types import Size, as_list, one_or_more, or_null

T = TypeVar("T")
MAX_NAMES = 1000
KEY_FUNCTIONS = ("min", "max", "mean", "sd", "total")
FUNCTIONS = (*KEY_FUNCTIONS, "first", "last")
MAX_KEY_FIGURES = 12
OWN_COLUMNS = ("event", "asset", "label", "start", "end", "hours", "complete", "score", "tag", "departs_at", "index")
SECONDS_IN = {
    "s|secs?|seconds?": 1,
    "m|mins?|minutes?": SECONDS_PER_MINUTE,
    "h|hrs?|hours?": SECONDS_PER_HOUR,
    "d|days?": SECONDS_PER_DAY,
}


def _seconds(given: Any) -> float:
    parts = re.fullmatch(r"(?:\d+(?:\.\d+)? ?[a-z]+ ?)+", text := str(given).strip().lower())
    terms = [
        next((float(number) * size for names, size in SECONDS_IN.items() if re.fullmatch(names, unit)), None)
        for number, unit in re.findall(r"([\d.]+) ?([a-z]+)", text if parts else "")
    ]
    if text != "0" and (not terms or None in terms):
        raise ValueError("Write a length of time with its unit, such as 90s, 30min, 1.5h or 2d")
    return sum(filter(None, terms))


def _name(name: str) -> str:
    if not re.fullmatch(r"\w(?:[\w -]{0,58}\w)?", name):
        raise ValueError("Use up to 60 letters, digits, spaces, `_` and `-`")
    return name


def _figure_name(name: str) -> str:
    if name.lower() in OWN_COLUMNS:
        raise ValueError("Every event has a column of that name. Choose another")
    return name


def _figure(text: Any) -> tuple[str, str]:
    call = re.fullmatch(r"\s*(\w+)\s*\((.+)\)\s*", str(text), re.DOTALL)
    if not call or call[1].lower() not in FUNCTIONS or _closes_early(call[2]):
        raise ValueError(f"Write one of {', '.join(FUNCTIONS)} around a tag or a formula, as in max(wind)")
    return call[1].lower(), call[2].strip()


def _as_entries(given: Any) -> list[Any]:
    """From a table of names, a list, or one alone."""
    items = [given] if isinstance(given, dict) else one_or_more(or_null(given) or [])
    return [
        each
        for item in items
        for each in (map(_key_figure, item.values(), item) if isinstance(item, dict) else [_key_figure(item)])
    ]


def _key_figure(text: Any, name: Any = None) -> Any:
    """Its name, its function and its tag. A tag alone has no function."""
    if isinstance(text, tuple | list) and len(text) == 3:  # it has been read before
        return text
    call = re.fullmatch(r"\s*(\w+)\((.+)\)\s*", str(text), re.DOTALL)
    if not isinstance(text, str | int) or not str(text).strip() or (call and _closes_early(call[2])):
        raise ValueError(f"Write a tag, or one of {', '.join(KEY_FUNCTIONS)} around a tag, as in total(power)")
    name = None if name is None else str(name)
    return (
        (name, call[1].lower(), call[2].strip())
        if call and call[1].lower() in KEY_FUNCTIONS
        else (name, None, str(text).strip())
    )


def _closes_early(inside: str) -> bool:
    """As in max(a) - min(b)."""
    brackets = re.findall(r"[()]", re.sub(r'"[^"]*"|`[^`]*`', "", inside))
    return any(brackets[:count].count(")") > brackets[:count].count("(") for count in range(len(brackets) + 1))


def _distinct(entries: dict[str, T]) -> dict[str, T]:
    if len(set(map(str.casefold, entries))) < len(entries):
        raise ValueError("Two names differ only in their letter case, and would share a file")
    return entries


def _has_a_star(name: str) -> str:
    if "*" not in name:
        raise ValueError('Put a * where the assets\' names differ, as in "*/power"')
    return name


Seconds = Annotated[float, BeforeValidator(_seconds), Field(le=1e9)]
Name = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(min_length=1)]
KeyFigure = tuple[Annotated[str, Field(min_length=1, max_length=60)] | None, str | None, str]
KeyFigures = Annotated[list[KeyFigure], Field(max_length=MAX_KEY_FIGURES), BeforeValidator(_as_entries)]
Named = Annotated[
    dict[Name, T],
    Field(max_length=MAX_NAMES),
    BeforeValidator(lambda given: or_null(given) or {}),
    AfterValidator(_distinct),
]


class Event(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    when: Text | None = None
    each: Text | None = None
    at_least: Seconds = 0
    join_within: Seconds = 0
    label: Text | None = None
    figures: dict[
        Annotated[Name, AfterValidator(_figure_name)], Annotated[tuple[str, str], BeforeValidator(_figure)]
    ] = {}
    golden: Annotated[list[Text], BeforeValidator(as_list)] = []
    compare: bool | Annotated[list[Text], BeforeValidator(one_or_more), Field(min_length=1)] | None = None
    alert: bool = False

    @model_validator(mode="before")
    @classmethod
    def _or_a_condition(cls, given: Any) -> Any:
        return {"when": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_defined(self) -> Self:
        if not (self.when or self.each):
            raise ValueError("Give it `when` and a condition, or `each` and a tag")
        if self.golden and not (self.each or self.label):
            raise ValueError("`golden` names events by their labels, so give it `each` or `label`")
        return self


class Fleet(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    tags: Annotated[str, AfterValidator(_has_a_star)]
    when: Text | None = None
    sizes: dict[str, Size] = {}
