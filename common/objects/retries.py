"""Exponential backoff with jitter for S3 requests. Needs the `s3` extra.

botocore repeats a request, and this decides when. Its own modes would wait out a server that hangs as often as they
repeat a refusal, and their waits start from zero, so they may never outlast a limit of one write a second.
"""

import random
from functools import cache
from typing import Any

from aiobotocore.session import AioSession  # pyright: ignore[reportMissingImports]
from botocore import exceptions  # pyright: ignore[reportMissingImports]

from .errors import RetriesExhaustedError

ATTEMPTS = 7
TIMEOUTS = 3  # of those attempts
FIRST_WAIT_SECONDS = 0.1
THROTTLED_WAIT_SECONDS = 1.0  # Cloudflare R2 allows one write a second to a key
TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}
TRANSIENT_CODES = {"RequestTimeout"}  # which AWS sends with a 400


def _seconds_until_retry(
    attempts: int, response: Any, caught_exception: Exception | None, request_dict: dict[str, Any], **_: Any
) -> float | None:
    """None if the outcome is final. Giving up raises an error of ours, which s3fs does not retry again."""
    if response:
        status, reason = response[0].status_code, response[1].get("Error", {}).get("Code")
        if status not in TRANSIENT_STATUSES and reason not in TRANSIENT_CODES:
            return None
    elif isinstance(caught_exception, exceptions.ConnectionError | exceptions.HTTPClientError):
        status, reason = None, type(caught_exception).__name__
    else:
        return None
    timed_out = isinstance(caught_exception, exceptions.ConnectTimeoutError | exceptions.ReadTimeoutError)
    context = request_dict["context"]  # lasts for all the attempts at one request
    context["timeouts"] = context.get("timeouts", 0) + timed_out
    is_throttled = status == 429 or reason == "SlowDown"
    if attempts >= ATTEMPTS or context["timeouts"] >= TIMEOUTS:
        raise RetriesExhaustedError(reason or str(status), is_throttled=is_throttled)
    wait = max(FIRST_WAIT_SECONDS * 2 ** (attempts - 1), THROTTLED_WAIT_SECONDS if is_throttled else 0)
    return wait * random.uniform(1, 1.25)


@cache  # fsspec shares a file system, and so its connections, between callers that give it the same session
def retrying_session() -> AioSession:
    session = AioSession()
    session.register("needs-retry.s3", _seconds_until_retry)
    return session
