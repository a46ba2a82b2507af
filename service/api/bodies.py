"""Reading a request's body: within a limit, and as JSON whatever its content type says."""

from typing import Any

from pydantic_core import from_json
from starlette.types import Receive, Scope

from ..errors import InvalidRequestError, TooLargeError, UnreadableBodyError
from ..schemas.requests import MAX_FIELDS
from .request_sizes import BODY_BYTES_KEY, parsed_bytes

MAX_SHOPPER_BODY = 512 * 1024
MAX_ADMIN_BODY = 16 * 1024 * 1024


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(f"The body is larger than {limit // 1024:,} KiB.")


async def read_json(scope: Scope, receive: Receive, limit: int) -> Any:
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
    scope[BODY_BYTES_KEY] = parsed_bytes(body, b",")
    return document
