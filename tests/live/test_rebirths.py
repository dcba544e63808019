"""When the collector asks a Sparkplug node for its birth."""

from scripts.formats.sparkplug_payload_pb2 import Payload
from scripts.live import rebirths
from scripts.live.rebirths import RebirthTracker


def asked_after(nodes, kind, seq):
    nodes.hear(f"spBv1.0/g/{kind}", Payload(seq=seq).SerializeToString())
    return [topic for topic, _ in nodes.requests()]


def test_it_asks_after_a_gap_but_not_after_a_wrap_or_a_repeat_and_not_at_once_again(monkeypatch):
    nodes, command = RebirthTracker(may_ask=True), ["spBv1.0/g/NCMD/n"]
    assert [asked_after(nodes, *each) for each in [("NBIRTH/n", 254), *(("NDATA/n", seq) for seq in (255, 0, 0))]] == [
        []
    ] * 4
    assert asked_after(nodes, "NDATA/n", 2) == command
    assert asked_after(nodes, "NDATA/n", 9) == []
    monkeypatch.setattr(rebirths, "TIMEOUT_SECONDS", 0)
    assert asked_after(nodes, "NDATA/n", 10) == command
    assert asked_after(nodes, "NBIRTH/n", 0) == [] and asked_after(nodes, "DDATA/n/d", 1) == command


def test_without_leave_to_ask_it_says_so_at_once_and_once(capsys):
    nodes = RebirthTracker(may_ask=False)
    assert asked_after(nodes, "NDATA/n", 4) == asked_after(nodes, "NDATA/n", 9) == []
    assert capsys.readouterr().err.count("g/n sends Sparkplug data, but its birth has not come") == 1
