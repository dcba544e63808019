"""Serve a watch's page and its liveness over HTTP. No request names a file: each route stands for one."""

import json
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any

from scripts.errors import Refusal
from scripts.live.liveness import Liveness
from scripts.workflow.listen_address import ListenAddress
from scripts.workflow.terminal import say

HTML, TEXT = "text/html; charset=utf-8", "text/plain; charset=utf-8"
# Paths from results/. A table that a build writes in place is not among them, since half of one would look whole.
FILES = {
    "report.html": HTML,
    "battery/report.html": HTML,
    "alerts.js": "text/javascript; charset=utf-8",
    "alerts.csv": "text/csv; charset=utf-8",
    "review.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
PAGES = [name for name, kind in FILES.items() if kind == HTML]
NOT_BUILT = "There is no page yet. It comes with the first build, after the first messages.\n"
RETRY_SECONDS, CLIENT_SECONDS = 5, 30


@dataclass(frozen=True)
class Response:
    status: HTTPStatus
    kind: str = TEXT
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()


def respond(target: str, results: Path, liveness: Callable[[], Liveness]) -> Response:
    name = target.partition("?")[0].removeprefix("/")
    if name == "health":
        status = HTTPStatus.SERVICE_UNAVAILABLE if (now := liveness()).stalled else HTTPStatus.OK
        return Response(status, "application/json", json.dumps(asdict(now)).encode() + b"\n")
    page = next((page for page in PAGES if (results / page).exists()), None)
    if not name:
        return Response(HTTPStatus.FOUND, headers=(("Location", page),)) if page else _not_built()
    if name not in FILES:
        return Response(HTTPStatus.NOT_FOUND, body=f"Only these are served: health, {', '.join(FILES)}.\n".encode())
    try:
        return Response(HTTPStatus.OK, FILES[name], (results / name).read_bytes())
    except OSError:
        return Response(HTTPStatus.NOT_FOUND, body=f"There is no {name} now.\n".encode()) if page else _not_built()


def _not_built() -> Response:
    """A browser tries again by itself."""
    return Response(HTTPStatus.SERVICE_UNAVAILABLE, TEXT, NOT_BUILT.encode(), (("Refresh", str(RETRY_SECONDS)),))


class Handler(BaseHTTPRequestHandler):
    timeout = CLIENT_SECONDS

    def __init__(self, responder: Callable[[str], Response], *request: Any) -> None:
        self._responder = responder
        super().__init__(*request)

    def do_GET(self) -> None:
        response = self._responder(self.path)
        self.send_response(response.status)
        usual = {"Content-Type": response.kind, "Content-Length": str(len(response.body)), "Cache-Control": "no-store"}
        for name, value in (usual | {"X-Content-Type-Options": "nosniff"} | dict(response.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(response.body)

    do_HEAD = do_GET

    def log_message(self, format: str, *_: object) -> None:
        """A probe comes every few seconds."""


class Server(ThreadingTCPServer):
    """Unlike http.server's own, it does not wait for DNS to name its host."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: ListenAddress, responder: Callable[[str], Response]) -> None:
        self.address_family = socket.AF_INET6 if address.is_ipv6 else socket.AF_INET
        super().__init__((address.host, address.port), partial(Handler, responder))

    def handle_error(self, *_: object) -> None:
        """A browser that leaves in the middle of a page is no news."""


@contextmanager
def serving(address: ListenAddress, results: Path, liveness: Callable[[], Liveness]) -> Iterator[None]:
    try:
        server = Server(address, partial(respond, results=results, liveness=liveness))
    except OSError as error:
        raise Refusal(
            f"the page cannot be served at {address}: {error.strerror}. "
            "Set `watch_listen` to a free port, at an address of this machine."
        ) from None
    with server:
        Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        say(f"the page is served at http://{address}/, with no login.")
        try:
            yield
        finally:
            server.shutdown()
