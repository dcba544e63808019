import shutil

import pytest

from scripts.stream.embedded import embedded_broker
from tests.stream.brokers import Mosquitto


@pytest.fixture
def embedded():
    with embedded_broker() as url:
        yield url


@pytest.fixture
def mosquitto(tmp_path):
    """Starts a Mosquitto with the given settings."""
    if not shutil.which("mosquitto"):
        pytest.skip("mosquitto is not installed")
    started = []

    def start(*arguments, **options):
        started.append(Mosquitto(tmp_path, *arguments, **options))
        return started[-1]

    yield start
    for broker in started:
        broker.stop()
