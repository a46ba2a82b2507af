"""Every way in which a request can fail, and the one shape that a failure's reply has."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, ClassVar

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from .responses import JsonReply

logger = logging.getLogger("pasbr")


class ServiceError(Exception):
    status: ClassVar[int]
    code: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {}


class UnreadableBodyError(ServiceError):
    status, code = 400, "invalid_json"


class UnauthorizedError(ServiceError):
    status, code = 401, "unauthorized"
    headers: ClassVar = {"WWW-Authenticate": "Bearer"}


class NotFoundError(ServiceError):
    status, code = 404, "not_found"


class TooLargeError(ServiceError):
    status, code = 413, "too_large"


class InvalidRequestError(ServiceError):
    status, code = 422, "invalid_request"


class StoreUnavailableError(ServiceError):
    status, code = 503, "store_unavailable"
    headers: ClassVar = {"Retry-After": "1"}


class OverloadedError(ServiceError):
    status, code = 503, "overloaded"
    headers: ClassVar = {"Retry-After": "1"}


def _describe(problem: Mapping[str, Any]) -> str:
    """A validation problem as a sentence. It never echoes the value, which may be private or not be JSON."""
    place = list(problem["loc"])
    if len(place) > 1 and place[0] in ("body", "query", "path"):
        del place[0]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:64]}" for part in place).lstrip(".")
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
