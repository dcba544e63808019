"""A capture's lines as the messages that would make it again, now."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from scripts.formats.captures import OWN_TOPICS, Recorded, blank, recorded
from scripts.plant.ingest.envelope import Rejected, parse
from scripts.plant.model.birth import MAX_ACCELERATION

# No epoch can shift a clock that runs exactly in real time, so such a playback runs this much faster.
NEARLY_REAL_TIME = 1.01


class Playback:
    """Messages with the wall time at which each is due.

    They will arrive at another time and pace than they first did. So each birth is given the clock under which
    the plant's unchanged stamps are right for their new arrival. Otherwise a build would quarantine them all.
    """

    def __init__(self, speed: float, start: datetime, folder: Path) -> None:
        self.speed, self.start, self.folder = speed, start, folder
        self.skipped = 0

    def play(self, lines: Iterable[str], first_birth: str | None) -> Iterator[tuple[datetime, Recorded]]:
        origin = None
        self.speed = self._workable_speed(first_birth)
        for line in lines:
            if (message := recorded(line, self.folder)) is None:
                if not blank(line):
                    self.skipped += 1
                continue
            if message.topic.startswith(OWN_TOPICS):
                continue
            if origin is None:
                origin = message.received_at
                if first_birth and first_birth != line and (birth := recorded(first_birth, self.folder)):
                    yield self.start, self._reclocked(birth, first_birth, origin)
            due = self.start + (message.received_at - origin) / self.speed
            yield due, self._reclocked(message, line, origin) if message.retain else message

    def _workable_speed(self, birth: str | None) -> float:
        acceleration = parse(birth).birth().acceleration_factor if birth else 1
        combined = min(acceleration * self.speed or MAX_ACCELERATION, MAX_ACCELERATION)
        return (NEARLY_REAL_TIME if birth and abs(combined - 1) < NEARLY_REAL_TIME - 1 else combined) / acceleration

    def _reclocked(self, message: Recorded, line: str, origin: datetime) -> Recorded:
        try:
            envelope = parse(line)
            birth = envelope.birth()
            epoch = birth.plant_epoch or origin
            plant_start = epoch + (origin - epoch) * birth.acceleration_factor
            acceleration = min(birth.acceleration_factor * self.speed, MAX_ACCELERATION)
            epoch = self.start + (self.start - plant_start) / (acceleration - 1)
        except (Rejected, ArithmeticError):
            return message
        clock = {"accelerationFactor": acceleration, "plantEpoch": epoch.isoformat().replace("+00:00", "Z")}
        payload = json.dumps(envelope.payload | clock, separators=(",", ":")).encode()
        return Recorded(message.received_at, message.topic, payload)
