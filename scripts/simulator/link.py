"""A seeded model of the way from plant to collector: outages, replays, losses, duplicates and suspect readings."""

import json
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from scripts.plant.ingest.envelope import Metric
from scripts.plant.model.arrays import Floats
from scripts.plant.model.birth import Birth


@dataclass(frozen=True)
class LossyLink:
    """Chances are per sample, per live message, or per reading."""

    outage: float = 0.01
    outage_samples: tuple[int, int] = (3, 40)
    replays_per_sample: int = 3
    lost: float = 0.005
    duplicated: float = 0.01
    bad: float = 0.0005
    uncertain: float = 0.002


def stamp(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def deliveries(rows: int, link: LossyLink, rng: np.random.Generator) -> Iterator[tuple[int, int, bool]]:
    """(the row at which it is sent, the row that it carries, whether it is a replay) for each message."""
    backlog: deque[int] = deque()
    down = 0
    for row in range(rows):
        if not down and rng.random() < link.outage:
            down = int(rng.integers(*link.outage_samples, endpoint=True))
        if down:
            down -= 1
            backlog.append(row)
            continue
        if rng.random() >= link.lost:
            copies = 2 if rng.random() < link.duplicated else 1
            yield from [(row, row, False)] * copies
        for _ in range(min(link.replays_per_sample, len(backlog))):
            yield row, backlog.popleft(), True


def transmit(
    values: Floats, birth: Birth, plant: str, start: datetime, link: LossyLink, rng: np.random.Generator
) -> Iterator[str]:
    """A capture's lines for these rows by tags. The first row is measured at `start`, on the plant clock."""
    epoch = birth.plant_epoch or start
    step = timedelta(seconds=birth.sample_interval_seconds)
    stamps = [stamp(start + row * step) for row in range(len(values))]
    # An analyser repeats its last result, under that result's stamp.
    periods = [max(1, round(timedelta(hours=tag.analyser_interval_hours or 0) / step)) for tag in birth.tags]

    def line(row: int, kind: str, payload: Mapping[str, object]) -> str:
        received = epoch + (start + row * step - epoch) / birth.acceleration_factor + timedelta(milliseconds=20)
        envelope = {"receivedAt": stamp(received), "topic": f"plant/{plant}/{kind}", "payload": payload}
        return json.dumps(envelope, separators=(",", ":"), ensure_ascii=False) + "\n"

    def metrics(row: int) -> Iterator[Metric]:
        for index, luck in enumerate(rng.random(len(birth.tags)).tolist()):
            source = row - row % periods[index]
            value, status = round(values.item(source, index), 6), "Good"
            if luck < link.bad + link.uncertain:
                status = "Bad_DeviceFailure" if luck < link.bad else "Uncertain_SensorNotAccurate"
            yield {
                "name": birth.tags[index].name,
                "value": None if luck < link.bad else value,
                "statusCode": status,
                "sourceTimestamp": stamps[source],
            }

    declared = birth.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    yield line(0, "birth", {"type": "birth", "plant": plant, "schema": "opcua-datavalue/1"} | declared)
    for seq, (sent, row, replayed) in enumerate(deliveries(len(values), link, rng)):
        payload = {"seq": seq % 256, "timestamp": stamps[sent], "isHistorical": replayed, "metrics": list(metrics(row))}
        yield line(sent, "telemetry", payload)
