"""A proxy before a test's own S3 server, which makes it fail in the ways that real ones do."""

import http.client
import threading
import time
from collections import Counter
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

CODES = {403: "AccessDenied", 429: "TooManyRequests", 500: "InternalError", 503: "ServiceUnavailable"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def _reply(self, status, headers, body):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def _handle(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with self.server.lock:
            fault = self.server.fault(self)
            self.server.seen[fault] += 1
        if fault in CODES:
            error = f"<Error><Code>{CODES[fault]}</Code></Error>".encode()
            return self._reply(fault, {"Content-Length": len(error)}, error)
        self.close_connection = fault is not None
        if fault == "hung":
            self.rfile.read()  # until the client gives up
        if fault in ("dropped", "hung"):
            return
        with closing(http.client.HTTPConnection(self.server.target, timeout=60)) as connection:
            headers = {name: value for name, value in self.headers.items() if name != "Expect"}
            connection.request(self.command, self.path, body, headers)
            reply = connection.getresponse()
            content = reply.read()
        headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
        headers.setdefault("Content-Length", len(content))
        if fault != "reply lost":
            self._reply(reply.status, headers, content[: len(content) // 2] if fault else content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _handle


class S3Proxy(ThreadingHTTPServer):
    """`fault` gives a request's fate: None, a status, "dropped", "hung", "reply lost" or "cut short".

    `seen` counts the fates.
    """

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.endpoint = urlsplit(endpoint).netloc, f"http://127.0.0.1:{self.server_port}"
        self.fault, self.seen, self.lock = lambda request: None, Counter(), threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def failing(fault, times, only=lambda request: True):
    """Each request gets through only after it has failed so many times."""
    counts = Counter()

    def decide(request):
        if only(request):
            counts[request.command, request.path] += 1
            return fault if counts[request.command, request.path] % (times + 1) else None

    return decide


def one_write_a_second():
    """Cloudflare R2's limit for each key, at its strictest: a write whose condition fails counts too."""
    written = {}

    def decide(request):
        if request.command in ("PUT", "DELETE"):
            if time.monotonic() < written.get(request.path, 0) + 1:
                return 429
            written[request.path] = time.monotonic()

    return decide
