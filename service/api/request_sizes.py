"""Estimates of the memory that a request takes once it is parsed, for the limits that count bytes."""

from itertools import chain

from starlette.types import Scope

# Python's objects around one header, or around one value of a body or query.
OBJECT_BYTES = 200
# One character outside the Basic Multilingual Plane widens all of its string.
CHARACTER_BYTES = 4
BODY_BYTES_KEY = "pasbr.body_bytes"


def parsed_bytes(text: bytes | bytearray, separator: bytes) -> int:
    return CHARACTER_BYTES * len(text) + OBJECT_BYTES * text.count(separator)


def request_bytes(scope: Scope) -> int:
    """Its headers and query, and its body if that has been read."""
    headers = scope["headers"]
    head = sum(map(len, chain.from_iterable(headers))) + OBJECT_BYTES * len(headers)
    return head + parsed_bytes(scope["query_string"], b"&") + scope.get(BODY_BYTES_KEY, 0)
