"""Every way in which a request can fail, each with its HTTP status and its code."""

from collections.abc import Mapping
from typing import ClassVar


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


class ConflictError(ServiceError):
    status, code = 409, "conflict"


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
