"""The docs say what happens."""

import os
import re
import signal
import subprocess
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from paho.mqtt import publish

from scripts.formats.files import read_csv
from scripts.simulator import examples, station
from scripts.workflow.broker_url import Address
from tests.folder import ROOT
from tests.manual.walking import UV, blocks, shell, walk
from tests.waiting import wait_for

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_examples_are_what_their_generator_gives():
    assert [name for name, text in examples.generated().items() if (ROOT / "examples" / name).read_text() != text] == []


@pytest.mark.system
def test_reviewing_a_month_finds_what_was_planted(site):
    episodes = read_csv(site / "results/disturbances.csv")
    assert episodes["start"].dt.day().to_list() == [
        int(start) for start, _ in (examples.BURST, examples.HOT_BEARING, examples.STUCK_LEVEL)
    ]


@pytest.mark.system
def test_comparing_cells(tmp_path):
    cells = read_csv(walk("walk-cells.md", tmp_path, "my-cells") / "results/battery/cells.csv")
    assert cells.filter("reached_80_pct")["group"].to_list() == ["electrolyte B"] * 2


def test_watching_a_broker(tmp_path, embedded):
    """Its first command is run by the test of the demo."""
    (_, demo), (_, configure), (_, watch), (_, tag_table) = blocks("walk-watch.md")
    assert demo == "uv run --no-dev snakemake demo\n"
    shell(configure.replace("mqtt://broker.example:1883", embedded), tmp_path)
    (tmp_path / "my-works/raw/tags.csv").write_text(tag_table)
    page, rng = tmp_path / "my-works/results/report.html", np.random.default_rng(0)

    def is_built():
        sent = station.messages(datetime.now(UTC), rng)
        messages = [(topic.replace("station/", "works/"), payload, 1, False) for topic, payload in sent]
        publish.multiple(messages, hostname="127.0.0.1", port=Address.parse(embedded).port)
        time.sleep(0.5)
        return page.exists()

    command = ["bash", "-c", f"{UV}{watch.strip()} --config watch_seconds=3"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, start_new_session=True) as watching:
        try:
            wait_for(is_built, 120)
        finally:
            os.killpg(watching.pid, signal.SIGKILL)
    assert "Pump pressure" in page.read_text()


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:|results/)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, name, anchor))
    assert broken == []
