"""How alerts reach their URLs, and the heartbeat its monitor."""

import shutil
from pathlib import Path

import pytest
from apprise import Apprise

from scripts.errors import Refusal
from scripts.formats.files import read_csv
from scripts.live.alerts.changes import Change, Problem
from scripts.live.alerts.destinations import Destination, Notification, fitted
from scripts.live.alerts.heartbeat import HEARTBEAT_VARIABLE, Heartbeat, heartbeat_url
from scripts.live.alerts.ledger import LOG, SAVED, Ledger
from scripts.live.alerts.outbox import Outbox
from scripts.live.liveness import stall
from scripts.units import SECOND
from tests.live.services import serving
from tests.live.watched import Phone, SetClock, Watched, noise
from tests.waiting import wait_for

pytestmark = pytest.mark.usefixtures("in_a_folder")
RELEASED, SECRET = Path(__file__).with_name("released"), "s3cr3t"


def raise_alerts(ledger, *subjects):
    for subject in subjects:
        ledger.enter([Change.beginning(Problem.DISTURBANCE, 0, f"trouble {subject}", str(subject))])


def test_a_slow_receiver_hears_each_alert_once_and_in_order():
    site = Watched(phone := Phone(delay=lambda _: 6))
    raise_alerts(site.ledger, *range(13))
    site.deliver(20)
    assert phone.numbers == list(range(1, 14)) and read_csv(LOG)["delivery"].to_list() == ["sent"] * 13


@pytest.mark.parametrize("seconds", [0, 60])
def test_an_alert_that_is_never_taken_holds_up_no_other_and_is_tried_ever_more_seldom(seconds):
    def is_poison(message):
        return message.text == "trouble 0"

    phone = Phone(takes=lambda each: not is_poison(each), delay=lambda each: seconds * is_poison(each))
    raise_alerts((site := Watched(phone)).ledger, 0, 1, 2)
    site.deliver(1)
    assert phone.numbers == [2, 3]
    site.deliver(600)
    assert 8 <= phone.tries <= 30
    raise_alerts(site.ledger, 3)
    site.deliver(1)
    assert phone.numbers == [2, 3, 4]


@pytest.mark.parametrize("outage", [3, 100, 130, 160, 190])
def test_after_an_outage_all_come_within_half_a_minute_and_no_recovery_before_its_alert(outage):
    site = Watched(phone := Phone(takes=lambda _: site.now > outage))
    raise_alerts(site.ledger, "a", "b")
    site.ledger.enter([Change.ending(Problem.DISTURBANCE, 0, "over", "a")])
    site.deliver(outage + 31)
    assert sorted(phone.numbers) == [1, 2, 3] and phone.numbers.index(1) < phone.numbers.index(3)
    assert sorted(each.signature for each in phone.heard)[:2] == [
        "Alert 1 from pumps, over by now.",
        "Alert 2 from pumps.",
    ]


def send_all(url, ledger):
    """Each alert gets one try."""
    ledger.begin([(destination := Destination(1, url, ledger.state.salt)).name])
    (outbox := Outbox(destination, ledger, "pumps")).step()
    wait_for(lambda: outbox.step() or not outbox.is_busy)


@pytest.mark.system
def test_a_real_service_that_answers_after_more_than_apprises_four_seconds_hears_it_once():
    with serving(seconds=4.5) as service:
        send_all(url := f"json://{service.address}/a", ledger := Ledger(SetClock(), "UTC"))
        raise_alerts(ledger, 1)
        send_all(url, ledger)
    assert len(service.heard) == 1 and ledger.state.alerts[0].delivery == "sent"


def test_each_target_of_one_url_is_tracked_alone_also_across_a_restart():
    def heard():
        return [sum(f'"{topic}"' in each for each in service.heard) for topic in ("early", "late", SECRET)]

    with serving(refuses=lambda request: '"late"' in request) as service:
        send_all(
            url := f"ntfy://{service.address}/early/late/{SECRET}?mode=private", ledger := Ledger(SetClock(), "UTC")
        )
        raise_alerts(ledger, 1)
        for _ in range(2):
            send_all(url, ledger := Ledger(SetClock(), "UTC"))
            assert heard() == [1, 0, 1] and ledger.state.alerts[0].delivery == "waiting"
        assert SECRET not in SAVED.read_text()
        service.refuses = lambda _: False
        send_all(url, ledger := Ledger(SetClock(), "UTC"))
    assert heard() == [1, 1, 1] and ledger.state.alerts[0].delivery == "sent"


@pytest.mark.parametrize(
    "url",
    [
        f"twilio://AC{'a' * 32}:{'b' * 32}@15550001111/15550002222",
        f"discord://{'1' * 24}/{'t' * 64}",
        f"pover://{'u' * 30}@{'a' * 30}",
        "tgram://123456789:abcdefg_hijklmnop/1234",
    ],
)
def test_a_long_alert_is_cut_to_its_services_limit_and_keeps_its_number(url):
    (services := Apprise()).add(url)
    service, message = services[0], Notification("Silent: " + "t" * 500, "word " * 2000, "Alert 12 from pumps.", False)
    title, body = fitted(message, service)
    assert (
        title.startswith("Silent: ttt") and body.startswith("word word") and body.endswith("...\nAlert 12 from pumps.")
    )
    assert len(body) + (0 if service.title_maxlen else len(title) + 2) <= service.body_maxlen
    assert len(title) <= (service.title_maxlen or service.body_maxlen)


def test_what_was_owed_to_a_wrong_url_goes_to_the_mended_one(site):
    site.ledger.begin(["wrong", "right"])
    site.ledger.enter([Change.beginning(Problem.BROKER, 0, "=lost"), Change.beginning(Problem.BUILD, 0, "fails")])
    site.ledger.delivered(site.ledger.owed_to("right")[0], "right", (), is_whole=True)
    (ledger := Ledger(site.clock, "UTC")).begin(["mended", "right"])
    assert [alert.owed_to for alert in ledger.state.alerts] == [["mended"], ["right", "mended"]]
    assert read_csv(LOG)["delivery"].to_list() == ["waiting"] * 2 and "'=lost" in LOG.read_text()


def test_a_released_alert_log_opens_whole_and_its_open_alerts_end():
    SAVED.parent.mkdir()
    shutil.copy(RELEASED / "alerts-format-2.json", SAVED)
    site = Watched(phone := Phone(Destination(1, "json://127.0.0.1:1/a", "0" * 32).name))
    assert LOG.read_bytes() == (RELEASED / "alerts-format-2.csv").read_bytes()
    site.tag("a", range(30), noise(range(30)), high=70)
    site.tag("b", range(30))
    assert site.titles(30)[2:] == ["Recovered, reporting again: b", "Recovered, within limits: a"]
    site.deliver()
    assert phone.numbers == [2, 3, 4]


def test_the_heartbeat_stops_while_the_watch_has_stalled_or_nobody_can_be_told(capsys):
    site = Watched(phone := Phone(takes=lambda _: False))

    def beats(seconds_later, idle=0):
        site.deliver(seconds_later, step=60)
        heard, stalled[0] = len(service.heard), stall(idle * SECOND, 0)
        heartbeat.beat()
        return len(service.heard) > heard

    with serving() as service:
        heartbeat = Heartbeat(f"http://{service.address}/{SECRET}", site.ledger, lambda: bool(stalled[0]))
        stalled = [None]
        assert beats(60) and not beats(60, idle=400) and beats(60)
        raise_alerts(site.ledger, 1)
        assert beats(60) and not beats(300)
        phone.takes = lambda _: True
        assert beats(120)
        service.refuses = lambda _: True
        assert not beats(60)
    assert not beats(60)
    said = capsys.readouterr().err
    assert "(HTTP 503)" in said and "(ConnectionError)" in said and SECRET not in said


@pytest.mark.parametrize(
    "url", [f"monitor.example/{SECRET}", f"file:///{SECRET}", f"https:///{SECRET}", f"http://a b/{SECRET}"]
)
def test_a_heartbeat_url_that_is_none_is_refused_without_being_shown(url, monkeypatch):
    monkeypatch.setenv(HEARTBEAT_VARIABLE, url)
    with pytest.raises(Refusal, match=HEARTBEAT_VARIABLE) as refusal:
        heartbeat_url()
    assert SECRET not in str(refusal.value)
