"""An HTTP service on 127.0.0.1, which may be slow or refuse."""

import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace


@contextmanager
def serving(seconds=0, refuses=lambda request: False):
    """`heard` has each request that it took, as its path and its body."""
    service = SimpleNamespace(heard=[], refuses=refuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = f"{self.path} {self.rfile.read(int(self.headers['Content-Length'] or 0)).decode()}"
            if not (is_refused := service.refuses(request)):
                service.heard.append(request)
            time.sleep(seconds)
            self.send_response(503 if is_refused else 200)
            self.end_headers()

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.address = f"127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()
