"""One line of a capture: what a regular one looks like, and how to read any other."""

import json
import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError

from scripts.plant.model.birth import Birth

SPARKPLUG_MARK = '"spBv1.0/'
TOPIC = re.compile(r"^(?:plant/)?(.*)/(birth|telemetry)$")

_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})*"'
_NUMBER = r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?"
_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
_TIME = rf'"[12][0-9]{{3}}-{_DAY}T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{{1,9}})?Z"'


def _object(**fields: str) -> str:
    return r"\{" + ", ?".join(f'"{name}": ?{value}' for name, value in fields.items()) + r"\}"


_METRIC = _object(name=_TEXT, value=f"(?:{_NUMBER}|null)", statusCode=_TEXT, sourceTimestamp=_TIME)
_TELEMETRY = _object(
    seq="(?:0|[1-9][0-9]{0,17})",
    timestamp=_TIME,
    isHistorical="(?:true|false)",
    metrics=rf"\[{_METRIC}(?:, ?{_METRIC})*\]",
)
# A line that matches is telemetry that Polars reads without failing or coercing. Any other goes through `parse`.
REGULAR = "^" + _object(receivedAt=_TIME, topic=r'"[^"\\\x00-\x1f]*/telemetry"', payload=_TELEMETRY) + r"\r?$"


class Rejected(Exception):
    """A line that holds no usable message. The text is the reason."""


class DamagedBirth(Rejected):
    """A birth that declares no usable contract."""


@dataclass(frozen=True)
class Envelope:
    received_at: datetime
    topic: str
    payload: dict[str, Any]

    @property
    def kind(self) -> str:
        match = TOPIC.match(self.topic)
        return match[2] if match and "record_number" not in self.payload else "other"  # the latter is a battery's

    @property
    def plant(self) -> str:
        return TOPIC.sub(r"\1", self.topic)

    def birth(self) -> Birth:
        try:
            return Birth.model_validate(self.payload)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = ": ".join(filter(None, [".".join(map(str, error["loc"])), error["msg"]]))
            raise DamagedBirth(f"the birth is unusable ({cause})") from None

    def regular(self) -> tuple[str, list[tuple[int, str | None, str | None]]]:
        """This telemetry as JSON of the declared types, and the position, value and time of what became null."""
        seq, historical, metrics = (self.payload.get(key) for key in ("seq", "isHistorical", "metrics"))
        if not isinstance(metrics, list):
            raise Rejected("telemetry without a list of metrics")
        sent = [metric if isinstance(metric, dict) else {"value": [metric]} for metric in metrics]
        typed = list(map(_metric, sent))
        texts = [
            (position, _lost(old, new, "value"), _lost(old, new, "sourceTimestamp"))
            for position, (old, new) in enumerate(zip(sent, typed, strict=True))
            if new["value"] is None or new["sourceTimestamp"] is None
        ]
        payload = {
            "seq": seq if type(seq) is int and abs(seq) < 2**63 else None,
            "timestamp": _stamp(instant(self.payload.get("timestamp"))),
            "isHistorical": historical if isinstance(historical, bool) else None,
            "metrics": typed,
        }
        return json.dumps({"receivedAt": _stamp(self.received_at), "topic": self.topic, "payload": payload}), texts


def parse(line: str) -> Envelope:
    try:
        content = json.loads(line.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        raise Rejected("not JSON in UTF-8") from None
    if not isinstance(content, dict) or not isinstance(content.get("topic"), str):
        raise Rejected("not an envelope with a topic")
    received_at = instant(content.get("receivedAt"))
    if received_at is None:
        raise Rejected("receivedAt is not a time")
    if not isinstance(content.get("payload"), dict):
        raise Rejected("the payload is not a JSON object")
    return Envelope(received_at, _text(content["topic"]) or "", content["payload"])


def is_birth(line: str, plant: str | None = None) -> bool:
    """Whether the line is a usable birth, of this plant if one is named."""
    try:
        envelope = parse(line)
        return envelope.kind == "birth" and plant in (None, envelope.plant) and bool(envelope.birth())
    except Rejected:
        return False


def blank(line: str) -> bool:
    return not line.lstrip("\ufeff").strip()


def instant(text: Any) -> datetime | None:
    """An ISO 8601 date and time, in UTC unless it names a zone."""
    if not isinstance(text, str) or len(text.strip()) <= len("2000-01-01"):
        return None
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _stamp(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None


def _text(value: Any) -> str | None:
    """Text that Polars can hold: JSON allows half of a surrogate pair, and UTF-8 does not."""
    if value is None:
        return None
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else json.dumps(value)


def _number(value: Any) -> float | None:
    spelt = isinstance(value, str) and re.fullmatch(_NUMBER, value.strip())
    try:
        number = float(value) if spelt or type(value) in (int, float) else math.nan
    except OverflowError:
        return None
    return number if math.isfinite(number) else None


def _lost(sent: dict[str, Any], typed: dict[str, Any], key: str) -> str | None:
    return _text(sent.get(key)) if typed[key] is None else None


def _metric(metric: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": _text(metric.get("name")),
        "value": _number(metric.get("value")),
        "statusCode": _text(metric.get("statusCode")),
        "sourceTimestamp": _stamp(instant(metric.get("sourceTimestamp"))),
    }
