"""What a home remembers of how it is served. A setting in it holds until the home is given another value."""

from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from ..common.files import Document, read_document, write_document
from .registry import Home

FORMAT_VERSION = 2
FILE_NAME = "served-from.json"


class RedisUse(BaseModel):
    """A Redis that may hold some of the home's sessions and clicks."""

    address: str | None  # without credentials; None where format 1 did not record it
    prefix: str
    session_ttl: float = 1800
    left: float | None = None  # when the home was first served from another store, in epoch seconds

    def __str__(self) -> str:
        return self.address or "Redis"


class ServedFrom(BaseModel):
    shop: list[str] = []  # names that it shares with its copies; empty until the home is first served
    retention_days: float | None = None
    redis_prefix: str | None = None
    redis: list[RedisUse] = []
    predates_owners: bool = False  # it may have a Redis of format 1, which names no owner


def read_served_from(home: Path) -> ServedFrom:
    def migrate(_: int, old: Document) -> Document:
        uses = [{"address": None, "prefix": old["redis_prefix"]}] if old.get("redis_prefix") else []
        # Version names are random, and are what such a home has in common with its backups.
        return old | {"shop": Home(home).versions(), "redis": uses, "predates_owners": True}

    return ServedFrom(**read_document(home / FILE_NAME, FORMAT_VERSION, migrate))


def write_served_from(home: Path, served: ServedFrom) -> None:
    write_document(home / FILE_NAME, FORMAT_VERSION, served.model_dump())


def update_served_from(home: Home, change: Callable[[ServedFrom], None]) -> None:
    """Nothing is written without a change, so that a service can restart on a full disk or without its bucket."""
    served = read_served_from(home.path)
    before = served.model_copy(deep=True)
    change(served)
    if served != before:
        with home.lock():
            change(served := read_served_from(home.path))
            write_served_from(home.path, served)
