"""One call to the service, apart from how it is sent: its request, its retries and its reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from .errors import RefusedError, UnreachableError

Reply = TypeVar("Reply")
Outcome = httpx.Response | httpx.RequestError

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # seconds
# The service's own "try again", and a proxy's while a replica restarts.
TRANSIENT_STATUSES = (502, 503, 504)

_adapter = cache(TypeAdapter)


@dataclass(frozen=True)
class Call(Generic[Reply]):
    reply: type[Reply]
    method: str
    path: str
    query: Mapping[str, Any] = field(default_factory=dict)
    body: Mapping[str, Any] | None = None
    is_repeatable: bool = True
    is_slow: bool = False  # it may load a model or read the archive, so it has no time limit

    def request(self, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
        return http.build_request(
            self.method,
            self.path,
            params=to_jsonable_python(given(self.query)),
            content=None if self.body is None else to_json(self.body),
            timeout=httpx.Timeout(None, connect=http.timeout.connect) if self.is_slow else http.timeout,
        )

    def pause(self, outcome: Outcome, attempt: int) -> float | None:
        """The seconds to wait before another attempt, or None if this outcome is final."""
        is_response = isinstance(outcome, httpx.Response)
        if not self.is_repeatable or (is_response and outcome.status_code not in TRANSIENT_STATUSES):
            return None
        retry_after = outcome.headers.get("Retry-After", "") if is_response else ""
        return min(int(retry_after) if retry_after.isdecimal() else FIRST_PAUSE * 2**attempt, LONGEST_PAUSE)

    def read(self, outcome: Outcome) -> Reply:
        if isinstance(outcome, httpx.RequestError):
            # Without the path, which may hold a session id.
            raise UnreachableError(f"No reply from {outcome.request.url.host}: {outcome!r}") from outcome
        if not outcome.is_success:
            raise _refusal(outcome)
        try:
            return _adapter(self.reply).validate_json(outcome.content)
        except ValidationError as error:
            raise UnreachableError(
                f"The reply from {outcome.url.host} is not pasbr's. Check the URL."
            ) from error


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _refusal(response: httpx.Response) -> RefusedError:
    try:
        error = response.json()
        return RefusedError(response.status_code, error["code"], error["detail"])
    except (ValueError, KeyError, TypeError):  # a proxy's page
        return RefusedError(response.status_code, "http_error", response.reason_phrase)
