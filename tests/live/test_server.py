"""The page and the liveness that `watch` serves."""

import http.client
import json
from types import SimpleNamespace

import pytest

from scripts.errors import Refusal
from scripts.live.embedded import free_port
from scripts.live.liveness import Liveness
from scripts.live.server import serving
from scripts.workflow.listen_address import ListenAddress
from scripts.workflow.settings import load
from tests.live.watched import SetClock, us


@pytest.fixture
def watch(tmp_path):
    """Its loops last turned at the time 0."""
    status = SimpleNamespace(state="connected", messages=3, quiet_seconds=86_400)
    collector = SimpleNamespace(clock=SetClock(), active_us=us(0), progress=status)
    refresher, address = SimpleNamespace(checked_us=us(0)), ListenAddress("127.0.0.1", free_port())

    def get(target, method="GET"):
        (connection := http.client.HTTPConnection(address.host, address.port)).request(method, target)
        with connection.getresponse() as response:
            return SimpleNamespace(status=response.status, headers=response.headers, text=response.read().decode())

    (results := tmp_path / "results").mkdir()
    with serving(address, results, lambda: Liveness.of(collector, refresher)):
        yield SimpleNamespace(get=get, results=results, collector=collector, refresher=refresher, address=address)


def test_a_quiet_plant_and_a_lost_broker_are_alive(watch):
    watch.collector.progress.state = "reconnecting"
    answer = watch.get("/health")
    assert answer.status == 200
    assert json.loads(answer.text) == {
        "stalled": None,
        "broker": "reconnecting",
        "messages": 3,
        "quiet_seconds": 86_400,
    }


@pytest.mark.parametrize(
    ("collector", "checks", "stalled"),
    [(50, 290, None), (70, 0, "the collector has not run for 70 s"), (0, 310, "the checks have not run for 310 s")],
)
def test_a_loop_that_has_stopped_fails_the_probe(watch, collector, checks, stalled):
    watch.collector.active_us, watch.refresher.checked_us = us(-collector), us(-checks)
    answer = watch.get("/health")
    assert (answer.status, json.loads(answer.text)["stalled"]) == (503 if stalled else 200, stalled)


def test_a_browser_waits_for_the_first_page_and_never_keeps_an_old_one(watch):
    assert [(each.status, each.headers["Refresh"]) for each in map(watch.get, ["/", "/report.html"])] == [
        (503, "5")
    ] * 2
    (watch.results / "report.html").write_text("<p>25 °C", encoding="utf-8")
    assert watch.get("/").headers["Location"] == "report.html"
    assert watch.get("/battery/report.html").status == 404
    page, head = watch.get("/report.html?1"), watch.get("/report.html", "HEAD")
    assert (page.text, page.headers["Cache-Control"], head.status, head.text) == ("<p>25 °C", "no-store", 200, "")


@pytest.mark.parametrize(
    "target", ["/.alerts.json", "/../config.yaml", "/%2e%2e/config.yaml", "/lakehouse/", "/grid.csv"]
)
def test_no_other_file_is_served(watch, target):
    for path in ("results/.alerts.json", "config.yaml", "results/lakehouse/index.html", "results/grid.csv"):
        (file := watch.results.parent / path).parent.mkdir(exist_ok=True)
        file.write_text("private")
    assert watch.get(target).status == 404


def test_a_port_that_is_taken_is_refused(watch):
    with pytest.raises(Refusal, match=r"cannot be served at 127.0.0.1:\d+: .* Set `watch_listen`"):
        serving(watch.address, watch.results, lambda: None).__enter__()


@pytest.mark.parametrize(
    ("given", "meant"),
    [(8080, "127.0.0.1:8080"), ("0.0.0.0:80", "0.0.0.0:80"), ("[::]:80", "[::]:80"), ("null", None), (None, None)],
)
def test_a_port_alone_is_for_this_machine_only(tmp_path, given, meant):
    assert load({"watch_listen": given}, tmp_path).watch_listen == meant


@pytest.mark.parametrize("given", ["0.0.0.0", ":8080", "http://host:80", 0, 70_000, "a..b:80"])
def test_an_address_that_is_not_one_is_refused(tmp_path, given):
    with pytest.raises(Refusal, match=r"`watch_listen` .* Write a port"):
        load({"watch_listen": given}, tmp_path)
