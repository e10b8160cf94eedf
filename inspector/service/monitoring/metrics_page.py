"""The page that Prometheus scrapes, served on threads of its own."""

import socket
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import BoundedSemaphore, Thread
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest

from inspector.protocol.addresses import join_address, split_address
from inspector.runtime.errors import LineError

DEFAULT_PORT = 9464

_MOST_CONNECTIONS = 8  # stuck scrapers must not use up the line's threads and descriptors
_SILENCE_S = 5.0
_PAUSE_S = 0.05  # between connections: making the page takes the interpreter from the line


class MetricsPage(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, address: str, registry: CollectorRegistry) -> None:
        host, port = split_address(address, DEFAULT_PORT)
        self.registry = registry
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._places = BoundedSemaphore(_MOST_CONNECTIONS)
        try:
            super().__init__((host, port), _Scrape)
        except OSError as error:
            raise LineError(
                f"Cannot serve metrics on {join_address(host, port)}: {error.strerror}. Set "
                "metrics.address to an address of this computer, with a port that is free."
            ) from error
        Thread(target=self.serve_forever, args=(0.1,), name="metrics", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def process_request(self, request: Any, client_address: Any) -> None:
        if self._places.acquire(blocking=False):
            super().process_request(request, client_address)
        else:
            self.shutdown_request(request)
        time.sleep(_PAUSE_S)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # the scraper has gone
                _Scrape(request, client_address, self)
        finally:
            self._places.release()


class _Scrape(BaseHTTPRequestHandler):
    server: MetricsPage
    timeout = _SILENCE_S

    def do_GET(self) -> None:
        if self.path.partition("?")[0] not in ("/", "/metrics"):
            self.send_error(404, "The metrics are at /metrics")
            return
        page = generate_latest(self.server.registry)
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def log_message(self, format: str, *args: Any) -> None:
        """Scrapes are too many to log."""
