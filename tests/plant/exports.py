"""Small exports written for a test, and what comes of them."""

import re
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from scripts.errors import Refusal
from tests.plant.made import process

START = datetime(2026, 3, 17, 8, tzinfo=UTC)
MINUTES = range(30)


def at(minute, second=0):
    return START + timedelta(minutes=minute, seconds=second)


def t(minute, second=0):
    return f"{at(minute, second):%F %T}"


def table(header, row, minutes=MINUTES):
    """`row` gives the line or lines for each minute."""
    return header + "\n" + "".join(row(minute) + "\n" for minute in minutes)


def read(*files, **changes):
    return process(exports=files, **({"max_gap_minutes": "auto"} | changes))


def series(result):
    """Of the tags whose values are numbers."""
    numbers = result.tidy.filter(result.tidy["state"].is_null()) if "state" in result.tidy.columns else result.tidy
    return {tag: own["value"].to_list() for (tag,), own in numbers.partition_by("tag", as_dict=True).items()}


def ramp(start, minutes=MINUTES):
    return [start + minute for minute in minutes]


def settled(*files, cause, **changes):
    """It must be refused for this cause. Gives what comes of it with the config that the refusal prints."""
    with pytest.raises(Refusal, match=cause) as refusal:
        read(*files, **changes)
    config = yaml.safe_load(re.split(r"config\.yaml:\n", str(refusal.value))[1])
    return read(*files, **changes | config)
