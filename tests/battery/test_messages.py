import json
import random
from dataclasses import replace

import pytest

from scripts.simulator.cycler import Cycler, capture
from scripts.simulator.saving import EPOCH
from tests.battery.made import process

SETTINGS = Cycler(cycler_channels=1, cycler_rate_hz=0.01, cycler_minutes=200, simulate_seed=1)
LINES = list(capture(SETTINGS, EPOCH))


def test_the_generator_is_seeded_and_makes_any_number_of_channels():
    assert list(capture(SETTINGS, EPOCH)) == LINES != list(capture(replace(SETTINGS, simulate_seed=2), EPOCH))
    assert len({json.loads(line)["topic"] for line in capture(replace(SETTINGS, cycler_channels=7), EPOCH)}) == 7


def test_late_and_repeated_messages_give_the_clean_tables(tmp_path):
    clean = process(tmp_path, "".join(LINES))
    assert clean.cycles["charge_capacity__Ah"][0] == pytest.approx(
        max(json.loads(line)["payload"]["step_capacity_charged__Ah"] for line in LINES)
    )
    messy = random.Random(0).sample(LINES + LINES[::3], len(LINES + LINES[::3]))
    bare = [json.dumps(json.loads(line)["payload"]) + "\n" for line in messy[70:]]
    assert process(tmp_path, "".join(messy[:70]), "".join(bare)).telemetry.equals(clean.telemetry)


def test_a_newer_update_wins_and_damage_is_quarantined(tmp_path):
    record = json.loads(LINES[5])["payload"]
    changes = [
        {"voltage__V": 9, "update_ts": "2027-01-01T00:00:00Z", "metadata": {"by": "hand"}},
        {"current__A": "OPEN"},
        {"timestamp": "soon"},
    ]
    result = process(
        tmp_path, "".join([*LINES, *(json.dumps(record | change) + "\n" for change in changes), LINES[0][:99]])
    )
    assert result.telemetry.select("voltage__V", "metadata").row(5) == (9, '{"by": "hand"}')
    assert [reason[:12] for reason in result.quarantine["reason"]] == [
        "not a record",
        "no usable ti",
        "not a record",
        "conflict",
    ]
