"""uvicorn's HTTP protocol, with limits on what connections buffer, errors in our shape, and one write for a reply.

It speaks HTTP/1.1 alone, and ignores an offer to upgrade, as RFC 9110 section 7.8 allows. uvicorn has no public
hooks for this, so pyproject.toml holds it to one minor version.
"""

import asyncio
from http import HTTPStatus
from typing import Any, cast

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ..errors import OverloadedError
from .messages import OBJECT_BYTES, JsonReply, error_reply

MAX_HEAD = 512 * 1024
# Over all of a worker's connections: requests that are still arriving or pipelined, and replies not yet read.
MAX_BUFFERED_BYTES = 64 * 2**20
MAX_COUNTED_REPLY = MAX_BUFFERED_BYTES // 4  # a page of `GET /items` can be larger than the whole budget
PIPELINED_REQUEST_BYTES = 4096  # uvicorn's objects for one


class JoiningTransport:
    """Sends a reply's head together with its body. uvicorn would spend a system call and a packet on each."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        head, self._head = self._head, b""
        if not head and data.startswith(b"HTTP/1.1 200 "):
            self._head = data
        else:
            self._transport.write(head + data)

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class BufferBudget:
    """Counts the bytes that connections hold. Past the limit, it drops those that have held theirs longest.

    Refusing the newest instead would let a few stalled uploads shut out everyone else's.
    """

    def __init__(self, max_bytes: int) -> None:
        self._free = max_bytes
        self._held: dict[BoundedProtocol, int] = {}

    def hold(self, connection: "BoundedProtocol", size: int) -> None:
        self._free -= size - self._held.get(connection, 0)
        self._held[connection] = size
        while self._free < 0:
            oldest = next(iter(self._held))
            self.release(oldest)
            oldest.drop()

    def release(self, connection: "BoundedProtocol") -> None:
        self._free += self._held.pop(connection, 0)


class BoundedProtocol(HttpToolsProtocol):
    _budget = BufferBudget(MAX_BUFFERED_BYTES)
    _head_bytes = _buffered_bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._joining = JoiningTransport(transport)
        self.transport = cast(asyncio.Transport, self._joining)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._budget.release(self)
        # Requests that never started refer back to this object, and would wait for the garbage collector.
        self.pipeline.clear()
        self._forget_request()

    def on_response_complete(self) -> None:
        self._joining.flush()  # a reply to HEAD has no body
        super().on_response_complete()
        if self._has_whole_request() and self.cycle.response_complete:
            self._forget_request()  # or an idle connection would keep it
        if self._buffered_bytes or self.flow.write_paused:
            self._buffered_bytes -= self._buffered_bytes // (len(self.pipeline) + 2)  # one request's share
            self._count_buffered(0)

    def resume_writing(self) -> None:
        super().resume_writing()
        self._count_buffered(0)

    def _forget_request(self) -> None:
        self.cycle = self.scope = self.headers = cast(Any, None)
        self.url = b""

    def _has_whole_request(self) -> bool:
        return self.cycle is not None and self.cycle.scope is self.scope and not self.cycle.more_body

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self._parse(data)
        except (HttpParserError, HttpParserUpgrade):
            self.logger.warning("Invalid HTTP request received.")
            self.send_400_response("")
            return
        # A request gets its scope at its first byte, and its cycle at the end of its head.
        if self.cycle and self.cycle.scope is self.scope:
            self._head_bytes = 0
            if not (self.cycle.more_body or self.pipeline or self._buffered_bytes):
                return
        else:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD and not self.transport.is_closing():
                self.send_400_response("")
        self._count_buffered(len(data))

    def _count_buffered(self, received: int) -> None:
        size = min(self.transport.get_write_buffer_size(), MAX_COUNTED_REPLY) if self.flow.write_paused else 0
        if self.scope is None or (self._has_whole_request() and not self.pipeline):
            self._buffered_bytes = 0
        else:
            self._buffered_bytes += received
            size += self._buffered_bytes + OBJECT_BYTES * len(self.headers)
            size += PIPELINED_REQUEST_BYTES * len(self.pipeline)
        if size:
            self._budget.hold(self, size)
        else:
            self._budget.release(self)

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting a request that offers an upgrade, until `_parse` has taken the offer out."""
        return True

    def _parse(self, data: bytes | memoryview) -> None:
        """The parser stops after a head with an `Upgrade` header, so a new one reads that head without it."""
        while True:
            try:
                return self.parser.feed_data(data)
            except HttpParserUpgrade as offer:
                data = memoryview(data)[offer.args[0] :]
            start = self.parser.get_method(), self.url, self.parser.get_http_version().encode()
            headers = b"".join(b"%b: %b\r\n" % header for header in self.headers if header[0] != b"upgrade")
            self.parser = HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn's own
            self.parser.feed_data(b"%b %b HTTP/%b\r\n%b\r\n" % (*start, headers))  # raises again for CONNECT

    def drop(self) -> None:
        """Close at once, with a 503 if the client would take it for the reply to its unfinished request."""
        if self.cycle and self.cycle.scope is self.scope:
            is_due = not self.pipeline and not self.cycle.response_started
        else:
            is_due = self.scope is not None and (not self.cycle or self.cycle.response_complete)
        if is_due and not self.transport.is_closing():
            self._send_last(error_reply(OverloadedError("Too many large requests are arriving.")))
        self.transport.abort()

    def send_400_response(self, msg: str) -> None:
        detail = "The request is not HTTP, its URL is over 64 KiB, or its headers are over 512 KiB."
        self._send_last(JsonReply({"code": "bad_request", "detail": detail}, 400))
        self.transport.close()

    def _send_last(self, reply: JsonReply) -> None:
        status = HTTPStatus(reply.status_code)
        headers = b"".join(b"%b: %b\r\n" % each for each in [*reply.raw_headers, (b"connection", b"close")])
        self.transport.write(
            b"HTTP/1.1 %d %b\r\n%b\r\n%b" % (status, status.phrase.encode(), headers, reply.body)
        )
