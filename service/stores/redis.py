"""The store on Redis, which any number of replicas can share."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from redis import exceptions

from ...model.errors import PasbrError
from ..clicks import MAX_SESSION_LENGTH, NewClick
from ..countdown import Countdown
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from .protocol import (
    FORMAT_VERSION,
    Appended,
    ClicksRefusedError,
    Edit,
    Status,
    decode_edit,
    encode_edit,
    require_format,
)
from .redis_clients import connect
from .redis_mistakes import name_mistake, require_no_eviction

# A session and its part of the click log share a hash tag, as a script's keys must in Redis Cluster.
# The number is part of the format.
SHARDS = 64
EDITS_A_SECOND = 10_000  # a slow rate, by which a large batch gets more time
MAX_CONNECTIONS = 64  # the library fails at 100, where we would rather wait

APPEND_CLICK = Path(__file__).with_name("append_click.lua").read_bytes()
WRITE_EDITS = Path(__file__).with_name("write_edits.lua").read_bytes()


def _unavailable(error: BaseException) -> str:
    """The library's own message may quote a command, and with it a session's id."""
    if isinstance(error, exceptions.OutOfMemoryError):
        return "Redis is full (OutOfMemoryError)."
    return f"Redis is not available ({getattr(error, 'status_code', None) or type(error).__name__})."


class RedisStore:
    kind = "redis"

    def __init__(self, settings: ServiceSettings) -> None:
        assert settings.redis is not None
        self._server = connect(settings.redis.get_secret_value(), settings.store_timeout)
        self._redis: Any = self._server.client
        self._turns = asyncio.Semaphore(MAX_CONNECTIONS)
        self._had_trouble = False
        self._timeout = settings.store_timeout
        self._limits = MAX_SESSION_LENGTH, round(settings.session_ttl * 1000)
        self._prefix = settings.redis_prefix
        self._edits = f"{self._prefix}:{{catalogue}}:edits"
        self._changes = f"{self._prefix}:{{catalogue}}:changes"

    def _shard(self, session_id: str) -> str:
        return f"{self._prefix}:{{{zlib.crc32(session_id.encode()) % SHARDS}}}"

    def _log_key(self, shard: int | str) -> str:
        return f"{self._prefix}:{{{shard}}}:log"

    def _session_key(self, session_id: str) -> str:
        return f"{self._shard(session_id)}:session:{session_id}"

    @asynccontextmanager
    async def _deadline(self, more_seconds: float = 0) -> AsyncIterator[None]:
        timeout = asyncio.timeout(None)
        countdown = Countdown(self._timeout + more_seconds, lambda: timeout.reschedule(0))
        try:
            async with timeout, self._turns:
                yield
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            self._had_trouble = True
            raise StoreUnavailableError(_unavailable(error)) from error
        finally:
            countdown.cancel()

    async def check_format(self) -> None:
        key = f"{self._prefix}:format"
        async with self._deadline():
            # A key of each shard, which in a cluster reaches every node.
            found, *_ = await self._server.get_many([key, *map(self._log_key, range(SHARDS))])
            if found is None:
                with suppress(exceptions.ResponseError):  # a Redis that is full can still be read
                    await self._redis.set(key, FORMAT_VERSION, nx=True)
        require_format(int(found or FORMAT_VERSION))

    async def check_setup(self) -> None:
        try:
            async with self._deadline():
                await self._redis.ping()  # a long command gets a vaguer answer where a password is missing
            await self.check_format()
        except StoreUnavailableError as error:
            if mistake := name_mistake(error):
                raise PasbrError(mistake) from None
            raise
        for memory in await self._memory():
            require_no_eviction(memory)

    async def _memory(self) -> list[dict[str, Any]]:
        async with self._deadline():
            with suppress(exceptions.ResponseError):  # our user may not be allowed to ask
                return await self._server.memory()
        return []

    async def status(self) -> Status:
        pipeline = self._redis.pipeline(transaction=False)
        for key in map(self._log_key, range(SHARDS)):
            pipeline.xlen(key).xrange(key, count=1)
        async with self._deadline():
            results = await pipeline.execute()
        # An entry's id starts with the millisecond of its arrival.
        arrivals = [int(first[0][0].partition(b"-")[0]) / 1000 for first in results[1::2] if first]
        shares = [
            each["used_memory"] / each["maxmemory"] for each in await self._memory() if each.get("maxmemory")
        ]
        return Status(sum(results[::2]), min(arrivals, default=None), max(shares, default=None))

    async def exchange(
        self, clicks: Sequence[NewClick], session_ids: Sequence[str]
    ) -> tuple[list[Appended], list[bytes]]:
        appended, sessions = [], []
        async with self._deadline():
            if clicks:
                appended = await self._append(clicks)
            if session_ids:
                sessions = await self._server.get_many([*map(self._session_key, session_ids)])
        return appended, [session or b"" for session in sessions]

    async def _append(self, clicks: Sequence[NewClick], *, may_repeat: bool = True) -> list[Appended]:
        pipeline = self._redis.pipeline(transaction=False)
        for session_id, *click in clicks:
            keys = self._session_key(session_id), f"{self._shard(session_id)}:log"
            # EVAL, since a pipelined EVALSHA fails once a restart has emptied the script cache.
            pipeline.execute_command("EVAL", APPEND_CLICK, 2, *keys, *click, *self._limits)
        results = await pipeline.execute(raise_on_error=False)
        appended: list[Any] = [
            # An id of our own is found only where we sent the click twice, which is not the caller's repeat.
            Appended(result[0], result[1] == 1 and click.has_event_id) if type(result) is list else None
            for click, result in zip(clicks, results, strict=True)
        ]
        if None in appended:
            error = results[appended.index(None)]
            # A cluster's pipeline returns a broken connection's error, where one server's tries again.
            if may_repeat and isinstance(error, exceptions.ConnectionError):
                return await self._append(clicks, may_repeat=False)
            self._had_trouble |= not isinstance(error, exceptions.OutOfMemoryError)
            raise ClicksRefusedError(_unavailable(error), appended)
        return appended

    async def delete_session(self, session_id: str) -> None:
        async with self._deadline():
            await self._redis.delete(self._session_key(session_id))

    async def oldest_clicks(self, limit: int, rest: float = 0) -> tuple[dict[str, bytes], bool]:
        clicks: dict[str, bytes] = {}
        count, has_more = max(1, limit // SHARDS), False
        # One shard a round trip, so that shoppers' commands get their turn in between.
        for shard in range(SHARDS):
            async with self._deadline():
                entries = await self._redis.xrange(self._log_key(shard), count=count)
            clicks |= {f"{shard}/{entry_id.decode()}": fields[b"click"] for entry_id, fields in entries}
            has_more |= len(entries) == count
            await asyncio.sleep(rest * len(entries))
        return clicks, has_more

    async def drop_clicks(self, positions: Sequence[str], rest: float = 0) -> None:
        # By id and not up to one: after a failover, the log may hold earlier ids that were never read.
        for shard, group in groupby((position.split("/") for position in positions), key=itemgetter(0)):
            entry_ids = [entry_id for _, entry_id in group]
            async with self._deadline():
                await self._redis.xdel(self._log_key(shard), *entry_ids)
            await asyncio.sleep(rest * len(entry_ids))

    async def scrub(self) -> None:
        """Redis rewrites its files on its own schedule."""

    async def write_edits(self, edits: Mapping[str, Edit]) -> None:
        await self._merge(edits, "write")

    async def restore_edits(self, edits: Mapping[str, Edit]) -> None:
        await self._merge(edits, "restore")

    async def _merge(self, edits: Mapping[str, Edit], mode: str) -> None:
        pairs = [part for item_id, edit in edits.items() for part in (item_id, encode_edit(edit))]
        async with self._deadline(len(edits) / EDITS_A_SECOND):
            await self._redis.eval(WRITE_EDITS, 2, self._edits, self._changes, mode, *pairs)

    async def edits_after(self, cursor: int, limit: int) -> tuple[dict[str, Edit], int]:
        async with self._deadline():
            changes = await self._redis.zrangebyscore(
                self._changes, f"({cursor}", "+inf", start=0, num=limit, withscores=True
            )
            if not changes:
                return {}, cursor
            item_ids = [item_id for item_id, _ in changes]
            documents = await self._redis.hmget(self._edits, item_ids)
        pairs = zip(item_ids, documents, strict=True)
        edits = {item_id.decode(): decode_edit(document) for item_id, document in pairs if document}
        return edits, int(changes[-1][1])

    async def maintain(self) -> None:
        """Redis expires sessions by itself."""

    async def reconnect(self) -> None:
        had_trouble, self._had_trouble = self._had_trouble, False
        async with self._deadline():
            await self._server.follow_primary(had_trouble=had_trouble)

    async def close(self) -> None:
        with suppress(StoreUnavailableError):
            async with self._deadline():
                await self._server.close()
