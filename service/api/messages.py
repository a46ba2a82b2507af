"""HTTP messages: reading a request's body and query within limits, and writing JSON replies and errors."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from itertools import chain
from typing import Any, get_origin
from urllib.parse import parse_qs

import orjson
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope

from ...common.cache import BoundedCache
from ..errors import InvalidRequestError, ServiceError, TooLargeError, UnreadableBodyError
from ..schemas.requests import MAX_FIELDS

logger = logging.getLogger("pasbr")

MAX_SHOPPER_BODY, MAX_ADMIN_BODY = 512 * 1024, 16 * 2**20
MAX_CACHED_QUERY, QUERY_CACHE_BYTES = 1024, 4 * 2**20
# Estimates of the memory that a parsed request takes, for the limits that count bytes.
OBJECT_BYTES = 200  # Python's objects around one header, or around one value of a body or query
CHARACTER_BYTES = 4  # one character outside the Basic Multilingual Plane widens all of its string
OPTIONS_BYTES = 2500  # with every default, and a filter
# A query with one of these is one visitor's. It would crowd the others out of the cache, and keep a token there.
PERSONAL_PARAMETERS = frozenset(("session_id", "user_id", "user_token"))
BODY_BYTES_KEY = "pasbr.body_bytes"

_parsed_queries = BoundedCache[tuple[type[BaseModel], bytes], BaseModel](QUERY_CACHE_BYTES)


def _parsed_bytes(text: bytes | bytearray, separator: bytes) -> int:
    return CHARACTER_BYTES * len(text) + OBJECT_BYTES * text.count(separator)


def request_bytes(scope: Scope) -> int:
    """The memory of a request's headers and query, and of its body if that has been read."""
    headers = scope["headers"]
    head = sum(map(len, chain.from_iterable(headers))) + OBJECT_BYTES * len(headers)
    return head + _parsed_bytes(scope["query_string"], b"&") + scope.get(BODY_BYTES_KEY, 0)


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(f"The body is larger than {limit // 1024:,} KiB.")


async def read_json(scope: Scope, receive: Receive, limit: int) -> Any:
    """Parse the body as JSON whatever its content type says, since a browser's beacon sends it as text."""
    for name, value in scope["headers"]:
        # The HTTP parser has checked that it is a number. `int` refuses a very long one, and `float` does not.
        if name == b"content-length" and float(value) > limit:
            raise _too_large(limit)
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise UnreadableBodyError("The connection closed before the body's end.")
        body += message.get("body", b"")
        if len(body) > limit:
            raise _too_large(limit)
        if not message.get("more_body"):
            break
    try:
        # This parser refuses NaN, lone surrogates and nesting past 200 levels.
        document = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise UnreadableBodyError(f"The body is not JSON: {error}.") from error
    # Validation would describe each unknown field, which takes long for tens of thousands.
    if type(document) is dict and len(document) > MAX_FIELDS:
        raise InvalidRequestError(f"The body has more than {MAX_FIELDS} fields.")
    scope[BODY_BYTES_KEY] = _parsed_bytes(body, b",")
    return document


def read_query(model: type[BaseModel], query: bytes) -> BaseModel:
    """Validate a query string, through a cache: a shop's pages send the same few. Do not change the result."""
    parsed = _parsed_queries.get((model, query))
    if parsed is None:
        values = parse_qs(query.decode("latin-1"), keep_blank_values=True)
        lists = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}
        try:
            parsed = model.model_validate(
                {name: each if name in lists else each[-1] for name, each in values.items()}
            )
        except ValidationError as error:
            problems = [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
            raise RequestValidationError(problems) from error
        if len(query) <= MAX_CACHED_QUERY and PERSONAL_PARAMETERS.isdisjoint(values):
            _parsed_queries.put((model, query), parsed, OPTIONS_BYTES + _parsed_bytes(query, b"&"))
    return parsed


class JsonReply(Response):
    """Never cached: replies are about one visitor, or about a catalogue that changes."""

    media_type = "application/json"

    def __init__(
        self, content: Any, status_code: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        # `Response.__init__` does the same in general terms, at several times the cost.
        self.status_code = status_code
        self.background = None
        self.body = orjson.dumps(content)
        self.raw_headers = [
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(self.body)),
            (b"cache-control", b"no-store"),
        ]
        if headers:
            self.headers.update(headers)


def _describe(problem: Mapping[str, Any]) -> str:
    """A validation problem as a sentence. It never echoes the value, which may be private or not be JSON."""
    location = list(problem["loc"])
    if len(location) > 1 and location[0] in ("body", "query", "path"):
        del location[0]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:64]}" for part in location).lstrip(".")
    return f"{name or 'body'}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."


def _drop_tracebacks(error: BaseException | None) -> None:
    """Break the reference cycle from an exception through its traceback to a frame that has it in a variable.

    Such frames hold the request. The garbage collector counts objects and not bytes, so it comes far too late.
    """
    while error is not None:
        error.__traceback__ = None
        error = error.__context__


def error_reply(error: Exception) -> JsonReply:
    """The reply to a failure. The error loses its traceback."""
    if isinstance(error, RequestValidationError | ValidationError):
        problems = error.errors()
        for problem in problems:
            if isinstance(cause := problem.get("ctx", {}).get("error"), Exception):  # from a validator
                _drop_tracebacks(cause)
        reply = _reply(InvalidRequestError(_describe(problems[0])))
    else:
        reply = _reply(error)
    _drop_tracebacks(error)
    return reply


def _reply(error: Exception) -> JsonReply:
    if isinstance(error, ServiceError):
        status, code, detail, headers = error.status, error.code, str(error), error.headers
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        code = HTTPStatus(status).name.lower()
        detail = f"{error.detail}: /docs lists the routes and their methods."
    else:
        logger.error("A request failed", exc_info=error)
        status, code, detail, headers = 500, "internal_error", "The service failed; its log says why.", None
    return JsonReply({"code": code, "detail": detail}, status, headers)
