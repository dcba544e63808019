"""What the user states of a topic in `mqtt_tags`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from paho.mqtt.client import topic_matches_sub

from scripts.workflow.job import typed

# The broker's own figures, descriptions of devices, and commands to them
NO_TELEMETRY = re.compile(
    r"\$SYS/|homeassistant/.*/config$|tasmota/discovery/|cmnd/|zigbee2mqtt/(?:bridge/|.*/[gs]et$)|homie/.*/(?:\$|set$)"
)
Paths = tuple[str, ...]


@dataclass(frozen=True)
class StatedTopic:
    """A field is a key, or a path of keys with points between them. None leaves a role to be recognised."""

    time: Paths | None = None
    name: Paths | None = None
    value: Paths | None = None
    quality: Paths | None = None
    good_quality: tuple[str, ...] = ()
    time_format: str | None = None
    timezone: str | None = None
    ignore: bool = False
    patterns: tuple[str, ...] = ()


def stated_for(topic: str, entries: Sequence[Mapping[str, Any]]) -> StatedTopic:
    """A later entry overlays an earlier one."""
    own = [
        entry for entry in entries if topic_matches_sub(entry["pattern"], topic) or fnmatchcase(topic, entry["pattern"])
    ]
    if not own:
        return StatedTopic(ignore=bool(NO_TELEMETRY.match(topic)))
    merged = {key: value for entry in own for key, value in entry.items()}
    return typed(
        StatedTopic, merged | {"ignore": own[-1].get("ignore", False), "patterns": [each["pattern"] for each in own]}
    )
