"""The collector beside `mosquitto_sub > file`: python -m benchmarks.collect [MESSAGES]

Each drains the same backlog of 6 kB QoS 1 messages from a Mosquitto on 127.0.0.1, so no publisher takes a core
from it. The clock runs from the first byte in its file to the last.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import machine, tree_mb
from scripts.formats.captures import recorded
from scripts.formats.lines import blocks
from scripts.live.embedded import free_port
from scripts.workflow.folders import ROOT
from scripts.workflow.nested import snakemake_in

TOPIC = "plant/tep/telemetry"
ROUNDS = 3


def drain(command: list[str], folder: Path, size: int) -> tuple[float, list[float]]:
    """Seconds until the folder holds `size` bytes, and the memory in MB after each tenth of them."""
    with (folder / "raw/peer").open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
    started, memory = 0.0, list[float]()
    while len(memory) < 10:
        running = process.poll() is None
        written = sum(path.stat().st_size for path in (folder / "raw").iterdir())
        started = started or (time.perf_counter() if written else 0)
        if written >= size * (len(memory) + 1) // 10:
            memory.append(tree_mb(process.pid))
        elif running:
            time.sleep(0.005)
        else:
            raise SystemExit(f"{command[0]} ended early")
    seconds = time.perf_counter() - started
    process.terminate()
    process.wait()
    return seconds, memory


def trial(name: str, folder: Path, payload: bytes, messages: int) -> tuple[float, list[float]]:
    port = str(free_port())
    (folder / "raw").mkdir()
    (folder / "broker.conf").write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nlog_dest none\nset_tcp_nodelay true\n"
    )
    (folder / "payload").write_bytes(payload)
    where = ["-h", "127.0.0.1", "-p", port, "-q", "1", "-t", TOPIC]
    if name == "tagmill":
        base = [*snakemake_in(folder, 1), "collect", "--config", f"mqtt_url=mqtt://127.0.0.1:{port}"]
        subscribe, command = [*base, "collect_minutes=0.01"], [*base, "collect_minutes=5"]
        line = len(f'{{"receivedAt":"2000-01-01T00:00:00.000Z","topic":"{TOPIC}","payload":}}\n') + len(payload)
    else:
        base = ["mosquitto_sub", *where, "-c", "-i", "peer"]
        subscribe, command, line = [*base, "-E"], [*base, "-C", str(messages)], len(payload) + 1
    with subprocess.Popen(["mosquitto", "-c", folder / "broker.conf"]) as broker:
        try:
            time.sleep(0.5)
            subprocess.run(subscribe, check=True, capture_output=True)
            subprocess.run(["mosquitto_pub", *where, "-f", folder / "payload", "--repeat", str(messages)], check=True)
            seconds, memory = drain(command, folder, line * messages)
        finally:
            broker.terminate()
    return messages / seconds, memory


def main(messages: int) -> None:
    sample = recorded(next(blocks(ROOT / "examples/stream-example.ndjson.gz"))[1], ROOT)
    assert sample
    print(f"{messages:,} messages of {len(sample.payload):,} bytes, median of {ROUNDS}; {machine()}")
    for name in ("mosquitto_sub", "tagmill"):
        rates = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as scratch:
                rate, memory = trial(name, Path(scratch), sample.payload, messages)
            rates.append(rate)
        print(
            f"{name}: {statistics.median(rates):,.0f} a second ({min(rates):,.0f} to {max(rates):,.0f}); "
            f"{memory[0]:.0f} MB after a tenth, {memory[8]:.0f} MB after nine tenths"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60_000)
