"""An HTTP server on 127.0.0.1 that takes alerts, for trying them offline."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread


@dataclass
class Receiver:
    url: str = ""
    alerts: list[dict[str, str]] = field(default_factory=list)  # each with its `title`, `message` and `type`
    is_down: bool = False

    def has(self, *titles: str) -> bool:
        return all(any(alert["title"].startswith(title) for alert in self.alerts) for title in titles)


@contextmanager
def receiving() -> Iterator[Receiver]:
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            alert, is_down = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), receiver.is_down
            if not is_down:
                receiver.alerts.append(alert)
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if is_down else HTTPStatus.OK)
            self.end_headers()

        def log_message(self, format: str, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        receiver.url = f"json://127.0.0.1:{server.server_port}/alerts"
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield receiver
        finally:
            server.shutdown()
