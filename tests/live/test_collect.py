import json
import resource
import signal
import subprocess
import sys
import time

import pytest

from scripts.formats.captures import SESSION_LOST
from scripts.live.connection import Broker, Connection, Unreachable
from scripts.live.embedded import free_port
from tests.folder import ROOT
from tests.live.certificates import certificates
from tests.live.live import Collecting, landed, put, raw
from tests.plant.made import birth, process, steady
from tests.waiting import wait_for

MESSAGES = [("plant/a/birth", b"{}"), ("plant/a/telemetry", b'{"sourceTimestamp": 1}'), ("plant/a/blob", b"\xff\n\0")]


def collects(folder, url, collector):
    """Whether messages published now arrive, once the retained birth shows that the subscription stands."""
    put(url, MESSAGES[0])
    wait_for(lambda: landed(folder))
    put(url, ("elsewhere/a", b"1"), *MESSAGES[1:])
    wait_for(lambda: MESSAGES[-1] in landed(folder) or collector.process.poll() is not None)
    return [each for each in dict.fromkeys(landed(folder)) if each[0] != SESSION_LOST] == MESSAGES


@pytest.mark.parametrize("stop", ["Ctrl-C", "SIGTERM to all", "SIGTERM to Snakemake"])
def test_it_collects_and_closes_cleanly(folder, embedded, stop):
    with Collecting(folder, embedded) as collector:
        assert collects(folder, embedded, collector)
        if stop == "SIGTERM to Snakemake":
            collector.process.terminate()
        else:
            collector.kill(signal.SIGINT if stop == "Ctrl-C" else signal.SIGTERM)
        assert collector.process.wait(30) == 0, collector.said
    assert f"{len(landed(folder))} messages in" in collector.said and "snakemake -c4" in collector.said


def test_a_second_signal_while_python_exits_is_no_failure():
    script = """
import signal
import subprocess
import sys
from tests.folder import ROOT
from scripts.workflow.signals import Stop

class Late:
    def __del__(self, send=signal.raise_signal, number=signal.SIGTERM):
        send(number)

stop, late = Stop(), Late()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_it_does_not_outlive_a_killed_snakemake(folder, embedded):
    with Collecting(folder, embedded) as collector:
        collector.process.kill()
        wait_for(lambda: "was silent" in collector.said)
    assert raw(folder) == b""


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_the_session_outlives_a_timed_run_which_says_what_did_not_come(folder, amqtt, request, version):
    url = (request.getfixturevalue("mosquitto") if version == "5" else amqtt()).url  # amqtt has no MQTT 5
    arguments = ("collect", "--config", f"mqtt_url={url}", "collect_minutes=0.01", f"mqtt_version={version}")
    assert "the broker was silent on plant/#" in folder.build(*arguments)
    put(url, MESSAGES[1])
    assert "the broker sent no birth" in folder.build(*arguments)
    assert landed(folder) == [MESSAGES[1]]


def test_a_changed_topic_ends_the_old_subscription(folder, amqtt):
    url = amqtt().url
    arguments = ("collect", "--config", f"mqtt_url={url}", "collect_minutes=0.01")
    folder.build(*arguments)
    folder.build(*arguments, "mqtt_topic=new/+")
    put(url, MESSAGES[1], ("new/a", b"1"))
    folder.build(*arguments, "mqtt_topic=new/+")
    assert landed(folder) == [("new/a", b"1")]


@pytest.mark.parametrize(("scheme", "transport"), [("wss", "ws"), ("mqtts", "tcp")])
def test_tls_with_a_private_ca_and_a_client_certificate(folder, amqtt, tmp_path, monkeypatch, scheme, transport):
    broker = amqtt(other={"type": transport} | certificates(tmp_path, "sesame"))
    url, ca = f"{scheme}://127.0.0.1:{broker.other_port}", f"mqtt_ca_file={tmp_path}/ca.pem"
    assert "certificate is not trusted" in folder.refusal("collect", "--config", f"mqtt_url={url}")
    with pytest.raises(Unreachable):
        Broker(url, Connection(mqtt_ca_file=f"{tmp_path}/ca.pem")).connect("without a certificate")
    monkeypatch.setenv("TAGMILL_MQTT_KEY_PASSWORD", "sesame")
    client = (f"mqtt_cert_file={tmp_path}/client.pem", f"mqtt_key_file={tmp_path}/client.key")
    with Collecting(folder, url, ca, *client) as collector:
        assert collects(folder, broker.url, collector)


def test_a_login_is_used_and_recorded_nowhere(folder, amqtt, monkeypatch):
    url = amqtt(login=("engineer7", "hunter2")).url
    assert "refused the login" in folder.refusal("collect", "--config", f"mqtt_url={url}")
    said = folder.run("collect", "--config", f"mqtt_url={url.replace('//', '//engineer7:hunter2@')}").stdout
    monkeypatch.setenv("TAGMILL_MQTT_USERNAME", "engineer7")
    monkeypatch.setenv("TAGMILL_MQTT_PASSWORD", "hunter2")
    with Collecting(folder, url) as collector:
        assert collects(folder, url, collector)
    kept = b"".join(path.read_bytes() for path in folder.path.rglob("*") if path.is_file())
    for secret in ("engineer7", "hunter2"):
        assert secret not in said + collector.said + kept.decode(errors="replace")


def test_a_refused_subscription(folder, amqtt):
    url = amqtt(readable=False).url
    assert "refused the subscription to plant/#" in folder.refusal("collect", "--config", f"mqtt_url={url}")


def test_an_unreachable_host(folder):
    assert "cannot be reached" in folder.refusal("collect", "--config", f"mqtt_url=mqtt://127.0.0.1:{free_port()}")


def test_it_subscribes_again_to_a_broker_that_comes_back_without_its_session(folder, amqtt):
    broker = amqtt()
    with Collecting(folder, broker.url) as collector:
        broker.stop()
        wait_for(lambda: "Still trying" in collector.said)
        broker.start()
        wait_for(lambda: "reconnected" in collector.said)
        assert collects(folder, broker.url, collector)
    assert "the connection was lost: the broker or the network closed it" in collector.said
    assert "had lost this collector's session" in collector.said and landed(folder)[0][0] == SESSION_LOST


def test_a_retained_value_is_one_reading_however_often_it_connects(folder, mosquitto):
    client = Broker(mosquitto.url, Connection()).connect().client
    client.publish("plant/setpoint", b"4.5", retain=True)
    client.disconnect()
    for _ in range(2):
        said = folder.build("collect", "--config", f"mqtt_url={mosquitto.url}", "collect_minutes=0.01")
    assert landed(folder) == [("plant/setpoint", b"4.5")] * 2 and "birth" not in said and "session" not in said
    result = process(mqtt=[raw(folder)])
    assert (result.tidy["value"].to_list(), result.duplicates) == ([4.5], 1)


def test_it_backs_off_from_a_broker_that_keeps_dropping_it(folder, mosquitto):
    with Collecting(folder, mosquitto.url, "mqtt_client_id=twin", "mqtt_version=5") as collector:
        for drops in range(1, 5):
            began = time.monotonic()
            Broker(mosquitto.url, Connection("5")).connect("twin").client.disconnect()
            wait_for(lambda drops=drops: collector.said.count("reconnected.") == drops)
    assert time.monotonic() - began >= 1.6 and "another collector has this `mqtt_client_id`" in collector.said


def test_a_disk_that_fills_stops_it_and_loses_nothing(folder, amqtt):
    url = amqtt().url
    messages = [("plant/a", b'"%d%b"' % (index, b"x" * 9000)) for index in range(200)]
    with Collecting(
        folder, url, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))
    ) as collector:
        put(url, MESSAGES[0])
        wait_for(lambda: landed(folder))
        put(url, *messages)
        assert collector.process.wait(30) != 0
    assert "cannot be written: File too large" in collector.said and "Traceback" not in collector.said
    with Collecting(folder, url):
        wait_for(lambda: messages[-1] in landed(folder))
    assert set(messages) <= set(landed(folder))


def test_a_build_runs_beside_it_and_nothing_touches_raw(folder, embedded):
    lines = [json.loads(line) for line in [birth(), *steady(0, 40)]]
    messages = [(line["topic"], json.dumps(line["payload"]).encode()) for line in lines]
    # These readings are stamped long before today.
    folder.write("config.yaml", "backlog_hours: 1000000\n")
    with Collecting(folder, embedded):
        put(embedded, messages[0])
        wait_for(lambda: landed(folder))
        assert "another collector is already running" in folder.refusal("collect", "--config", f"mqtt_url={embedded}")
        for last, part in [(20, messages[1:21]), (40, messages[21:])]:
            put(embedded, *part)
            wait_for(lambda part=part: part[-1] in landed(folder))
            folder.build("results/counts.json")
            assert folder.read("results/counts.json")["messages"] == last
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in (folder / "raw").iterdir()}
    folder.refusal("--forceall", "--config", "plant=nobody")
    folder.refusal("collect", "--forceall", "--config", f"mqtt_url=mqtt://127.0.0.1:{free_port()}")
    folder.build("all", "collect", "--delete-all-output", "--config", f"mqtt_url={embedded}")
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in (folder / "raw").iterdir()}
