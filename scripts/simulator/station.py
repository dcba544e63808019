"""A small pump station that publishes once a second, in three of the shapes that sites use."""

import json
from datetime import datetime

import numpy as np

TOPICS = "station/#"
TAG_TABLE = """tag,description,unit,high
station/well/level,Well level,m,
station/pump/pressure,Pump pressure,bar,7
station/pump/current,Pump current,A,
station/gateway/Main.Flow,Main flow,m3/hr,
station/gateway/Main.Temperature,Water temperature,°C,
"""


def messages(time: datetime, rng: np.random.Generator, is_troubled: bool = False) -> list[tuple[str, bytes]]:
    """In its trouble, the pump works against a half-shut valve and the level sensor is silent."""

    def reading(usual: float, noise: float, troubled: float | None = None) -> float:
        return round(rng.normal(troubled if is_troubled and troubled is not None else usual, noise), 3)

    milliseconds = round(time.timestamp() * 1000)
    listed = {"Main.Flow": reading(120, 1.5, troubled=70), "Main.Temperature": reading(11.4, 0.05)}
    payloads: dict[str, object] = {
        "station/pump": {"time": time.isoformat(), "pressure": reading(5.2, 0.05, 7.9), "current": reading(31, 0.3)},
        "station/gateway": {
            "timestamp": milliseconds,
            "values": [{"id": name, "v": value, "q": True, "t": milliseconds} for name, value in listed.items()],
        },
    }
    if not is_troubled:
        payloads["station/well/level"] = reading(8.6, 0.02)
    return [(topic, json.dumps(payload).encode()) for topic, payload in payloads.items()]
