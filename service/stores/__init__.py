"""Where sessions, the event queue and the edit log are kept: on Redis or on SQLite."""

from ..settings import ServiceSettings
from .protocol import Store


def open_store(settings: ServiceSettings) -> Store:
    if settings.redis:
        from .redis import RedisStore

        return RedisStore(settings)
    from .sqlite import SqliteStore

    return SqliteStore(settings)
