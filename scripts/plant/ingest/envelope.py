"""One line of a capture: parsed, and rewritten in the types that the decode query declares."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple, TypedDict

from pydantic import ValidationError

from scripts.formats.captures import BYTE_ORDER_MARK, instant
from scripts.plant.model.birth import Birth

INTEGER = r"(?:0|[1-9][0-9]{0,17})"
NUMBER = rf"-?{INTEGER}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{{1,2}})?"
TOPIC = re.compile(r"^(?:plant/)?(.*)/(birth|telemetry)$")


class Rejected(Exception):
    """A line that holds no usable message. The text is the reason."""


class DamagedBirth(Rejected):
    """A birth that declares no usable contract."""


class Metric(TypedDict):
    name: str | None
    value: float | None
    statusCode: str | None
    sourceTimestamp: str | None


class Loss(NamedTuple):
    """What stood in a metric whose value or time could not be read."""

    position: int
    value_text: str | None
    time_text: str | None


@dataclass(frozen=True)
class Envelope:
    received_at: datetime
    topic: str
    payload: dict[str, object]  # as it was sent

    @property
    def subject(self) -> str | None:
        """`birth` or `telemetry`, as the topic says."""
        match = TOPIC.match(self.topic)
        return match[2] if match else None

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

    def regular(self) -> tuple[str, list[Loss]]:
        """This telemetry as JSON of the declared types, and what became null on the way."""
        seq, historical, metrics = (self.payload.get(key) for key in ("seq", "isHistorical", "metrics"))
        if not isinstance(metrics, list):
            raise Rejected("telemetry without a list of metrics")
        typed, losses = [], []
        for position, metric in enumerate(metrics):
            sent = metric if isinstance(metric, dict) else {"value": [metric]}
            typed.append(kept := _metric(sent))
            if kept["value"] is None or kept["sourceTimestamp"] is None:
                value_text = _text(sent.get("value")) if kept["value"] is None else None
                time_text = _text(sent.get("sourceTimestamp")) if kept["sourceTimestamp"] is None else None
                losses.append(Loss(position, value_text, time_text))
        payload = {
            "seq": seq if type(seq) is int and abs(seq) < 2**63 else None,
            "timestamp": _stamp(instant(self.payload.get("timestamp"))),
            "isHistorical": historical if isinstance(historical, bool) else None,
            "metrics": typed,
        }
        return json.dumps({"receivedAt": _stamp(self.received_at), "topic": self.topic, "payload": payload}), losses


def parse(line: str) -> Envelope:
    try:
        content = json.loads(line.lstrip(BYTE_ORDER_MARK))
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


def plant_born_in(line: str) -> str | None:
    """The plant's name, if the line is a usable birth."""
    with suppress(Rejected):
        envelope = parse(line)
        if envelope.subject == "birth" and envelope.birth():
            return envelope.plant
    return None


def _stamp(time: datetime | None) -> str | None:
    return time.isoformat().replace("+00:00", "Z") if time else None


def _text(value: object) -> str | None:
    """Text that Polars can hold: JSON allows half of a surrogate pair, and UTF-8 does not."""
    if value is None:
        return None
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else json.dumps(value)


def _number(value: object) -> float | None:
    spelt = isinstance(value, str) and re.fullmatch(NUMBER, value.strip())
    if isinstance(value, bool) or not (isinstance(value, int | float) or spelt):
        return None
    try:
        number = float(value)  # type: ignore[arg-type]
    except OverflowError:
        return None
    return number if math.isfinite(number) else None


def _metric(sent: Mapping[str, object]) -> Metric:
    return Metric(
        name=_text(sent.get("name")),
        value=_number(sent.get("value")),
        statusCode=_text(sent.get("statusCode")),
        sourceTimestamp=_stamp(instant(sent.get("sourceTimestamp"))),
    )
