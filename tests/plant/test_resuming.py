"""A capture that has grown is decoded from where it was left, to the bytes that decoding it whole gives."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from scripts.formats import lines
from scripts.plant.steps import decode, decode_mqtt, decode_sparkplug
from tests.plant.made import Files, at, birth, kinds_of, line, settings, stamp, steady
from tests.plant.test_sparkplug import LIFE

PAYLOADS = [
    lambda minute: {"time": stamp(minute), "level": minute / 7, "mode": "on"},
    lambda minute: {"value": minute / 3, "timestamp": stamp(minute), "quality": "Good", "unit": "m"},
    lambda minute: {"values": [{"id": "a", "v": minute, "q": True, "t": at(minute).timestamp() * 1000}]},
    lambda minute: {"Messages": [{"Payload": {"a": {"Value": minute, "SourceTimestamp": stamp(minute)}}}]},
    lambda minute: {"fields": {"a": minute}, "name": "m", "tags": {"host": "h"}, "timestamp": at(minute).timestamp()},
    lambda minute: minute / 9,
]
ORDINARY = [line(minute, f"works/{n}", payload(minute)) for minute in range(20) for n, payload in enumerate(PAYLOADS)]
CAPTURES = {decode: [birth(), *steady(0, 30)], decode_mqtt: ORDINARY, decode_sparkplug: LIFE}
OUTPUTS = ["messages", "readings", "rejected", "header", "decoder"]


@pytest.fixture(params=CAPTURES, ids=lambda step: step.__name__.rpartition(".")[2])
def site(request, tmp_path, monkeypatch):
    """`decoded` gives the outputs' bytes, and the first line that was read."""
    step, capture, first_lines = request.param, tmp_path / "stream-a.ndjson", []
    text = list(CAPTURES[step])
    text.insert(2, "torn\n")
    capture.write_text(text := "".join(text))
    kinds, block = kinds_of(capture), step.Decoder.block
    monkeypatch.setattr(lines, "BLOCK_BYTES", len(text) // 12)

    def noted(decoder, chunk, capture):
        first_lines.append(chunk.lines["line"][0])
        return block(decoder, chunk, capture)

    def decoded(content, output=None, code=""):
        capture.write_text(content)
        first_lines.clear()
        params = SimpleNamespace(files=[capture.name], kinds=kinds, code=code, settings=settings(mqtt_tags=[]))
        output = output or Files(tmp_path)
        step.main(SimpleNamespace(input=SimpleNamespace(captures=[capture], earlier=[]), output=output, params=params))
        written = (Path(getattr(output, name)) for name in OUTPUTS)
        return [path.read_bytes() for path in written if path.exists()], first_lines[0]

    monkeypatch.setattr(step.Decoder, "block", noted)
    return SimpleNamespace(text=text, decoded=decoded, output=Files(tmp_path), half=text[: len(text) // 2])


def test_it_may_grow_by_any_bytes_even_within_a_line(site):
    ends, first_lines = np.random.default_rng(0).choice(len(site.text) - 1, 5, replace=False) + 1, []
    for end in [*sorted(ends), len(site.text)]:
        written, first_line = site.decoded(site.text[:end], site.output)
        assert written == site.decoded(site.text[:end])[0]
        first_lines.append(first_line)
    assert first_lines == sorted(first_lines) and first_lines[-1] > 2


@pytest.mark.parametrize("change", ["an earlier line", "the code", "an output", "nothing"])
def test_after_any_other_change_it_starts_again(site, change):
    site.decoded(site.half, site.output)
    text = {"an earlier line": site.text.replace("torn", "worn"), "nothing": site.half}.get(change, site.text)
    if change == "an output":
        Path(site.output.messages).write_bytes(b"mine")
    code = "other" * (change == "the code")
    assert site.decoded(text, site.output, code) == (site.decoded(text, code=code)[0], 1)
