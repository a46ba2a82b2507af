"""The service's log: one JSON object a line on standard error, with nothing of a visitor in it."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

from ..common.errors import PasbrError


def _describe(error: BaseException) -> dict[str, Any]:
    """Its type and where it was raised. Its message could quote a session id, a filter or a password."""
    frames = traceback.extract_tb(error.__traceback__)
    described: dict[str, Any] = {
        "type": f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."),
        "stack": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    }
    if isinstance(error, OSError) and error.strerror:
        described["reason"] = error.strerror
    elif isinstance(error, PasbrError):  # about the home or a setting, never about a request
        described["reason"] = str(error)
    if error.__cause__:
        described["cause"] = _describe(error.__cause__)
    return described


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage().strip()
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            # After its first line, asyncio shows the values that a task held.
            "message": message.partition("\n")[0] if record.name == "asyncio" else message,
        }
        if record.exc_info and record.exc_info[1]:
            entry["exception"] = _describe(record.exc_info[1])
        return orjson.dumps(entry).decode()


LOG_CONFIG: dict[str, Any] = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": JsonFormatter}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"pasbr": {"level": "INFO"}},
}
