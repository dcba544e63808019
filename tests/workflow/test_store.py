"""The copy of an object store's input. moto's server stands in for the store."""

from types import SimpleNamespace

import pytest
from filelock import FileLock

from scripts.errors import Refusal
from scripts.workflow.folders import FETCHED, STATE
from scripts.workflow.store import fetch


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.chdir(tmp_path)
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    url = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    yield pytest.importorskip("boto3").resource("s3", endpoint_url=url, **keys).create_bucket(Bucket="test")
    server.stop()


def test_only_what_changed_is_fetched(bucket, capsys):
    def fetched(**objects):
        for name, content in objects.items():
            stored = bucket.Object(f"site/raw/{name}")
            stored.put(Body=content) if content else stored.delete()
        raw = SimpleNamespace(key="site/raw", query="s3://test/site/raw", s3bucket=lambda: bucket)
        fetch(lambda _: SimpleNamespace(flags={"storage_object": raw}))
        copies = {path.relative_to(FETCHED).as_posix(): path.read_bytes() for path in FETCHED.rglob("*.*")}
        return copies, capsys.readouterr().err.count("fetching 1 object,")

    with pytest.raises(Refusal, match="holds no input"):
        fetched(**{"notes.txt": b"-"})
    odd, day = {"historian/#1 a+b?.csv": b"1"}, {"stream-2.ndjson": b"2"}
    assert fetched(**odd, **{"historian/../../../x.csv": b"-"}) == (odd, 1)
    assert fetched(**day) == (odd | day, 1)
    assert fetched() == (odd | day, 0)
    assert fetched(**{"stream-2.ndjson": b"3"}) == (odd | {"stream-2.ndjson": b"3"}, 1)
    assert fetched(**{"stream-2.ndjson": None}) == (odd, 0)
    with FileLock(STATE / "build.lock"), pytest.raises(Refusal, match="another build"):
        fetched(**day)
