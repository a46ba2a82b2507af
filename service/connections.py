"""uvicorn's HTTP protocol, with a limit on a request's head, errors in our shape, and one write for a reply."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from .responses import JsonReply

MAX_HEAD = 512 * 1024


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


class BoundedProtocol(HttpToolsProtocol):
    _head_bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._joining = JoiningTransport(transport)
        self.transport = cast(asyncio.Transport, self._joining)

    def on_response_complete(self) -> None:
        self._joining.flush()  # a reply to HEAD has no body
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # A request gets its scope at its first byte, and its cycle at the end of its head.
        if self.cycle and self.cycle.scope is self.scope:
            self._head_bytes = 0
            return
        self._head_bytes += len(data)
        if self._head_bytes > MAX_HEAD and not self.transport.is_closing():
            self.send_400_response("")

    def send_400_response(self, msg: str) -> None:
        detail = "The request is not HTTP, its URL is over 64 KiB, or its headers are over 512 KiB."
        reply = JsonReply({"code": "bad_request", "detail": detail}, 400, {"Connection": "close"})
        headers = b"".join(b"%b: %b\r\n" % header for header in reply.raw_headers)
        self.transport.write(b"HTTP/1.1 400 Bad Request\r\n%b\r\n%b" % (headers, reply.body))
        self.transport.close()
