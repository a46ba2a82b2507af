"""The store on Redis, which any number of replicas can share."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import count, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
from redis import exceptions

from ...common.errors import PasbrError
from ...data.edits import Edits
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from .clicks import MAX_SESSION_BYTES, MAX_SESSION_LENGTH, NewClick
from .countdown import Countdown
from .owner import ForeignStoreError, Owner, Ownership
from .protocol import (
    ARM_SECONDS,
    EDIT_LOG_SECONDS,
    FORMAT_1_EDITS_AT_ONCE,
    FORMAT_VERSION,
    Appended,
    ClicksRefusedError,
    Status,
    decode_format_1,
    require_format,
)
from .redis_clients import address_of, connect
from .redis_mistakes import name_mistake, require_command, require_no_eviction

# A session and its part of the event queue share a hash tag, as a script's keys must in Redis Cluster.
# The number is part of the format.
SHARDS = 64
BYTES_A_SECOND = 4 * 2**20  # a slow rate, by which a large batch of edits gets more time
MAX_CONNECTIONS = 64  # the library fails at 100, where we would rather wait

CLAIM_SECONDS = 5  # after its last renewal, a service counts as stopped
SESSIONS_AT_ONCE = 1000
SCAN_SECONDS = 60  # to find that many, among any number of other keys
REWRITE_SECONDS = 600  # for the append-only file
PROBE_COMMANDS = Path(__file__).with_name("probe_commands.lua").read_bytes()
APPEND_CLICK = Path(__file__).with_name("append_click.lua").read_bytes()
KEEP_FIRST_ARM = Path(__file__).with_name("keep_first_arm.lua").read_bytes()
MARK_COPIED = Path(__file__).with_name("mark_copied.lua").read_bytes()


def _after(entry_id: str) -> str:
    """The least stream id above this one."""
    millisecond, number = entry_id.split("-")
    return f"{millisecond}-{int(number) + 1}"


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
        self.address = address_of(settings.redis.get_secret_value())
        self._redis: Any = self._server.client
        self._connections = asyncio.Semaphore(MAX_CONNECTIONS)
        self._had_trouble = False
        self._timeout = settings.store_timeout
        self._limits = MAX_SESSION_LENGTH, MAX_SESSION_BYTES, round(settings.session_ttl * 1000)
        self._prefix = settings.redis_prefix
        self._edit_log, self._copied, self._owner, self._served, self._probe, *self._format_1_keys = (
            f"{self._prefix}:{{catalogue}}:{name}"
            for name in ("edit-log", "copied", "owner", "served", "probe", "edits", "changes")
        )
        self._format = f"{self._prefix}:format"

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
            async with timeout, self._connections:
                yield
        except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
            self._had_trouble = True
            raise StoreUnavailableError(_unavailable(error)) from error
        finally:
            countdown.cancel()

    async def check_format(self) -> None:
        async with self._deadline():
            # A key of each shard, which in a cluster reaches every node.
            found, *_ = await self._server.get_many([self._format, *map(self._log_key, range(SHARDS))])
        require_format(int(found or FORMAT_VERSION))

    async def ownership(self) -> Ownership:
        async with self._deadline():
            mark, served, found = await self._server.get_many([self._owner, self._served, self._format])
        require_format(int(found or FORMAT_VERSION))
        shop, location, address = orjson.loads(mark) if mark else ([], "", None)
        return Ownership(Owner(shop, location) if mark else None, address, bool(served), found and int(found))

    async def claim(self, home: Owner, *, take_over: bool = False) -> None:
        owner, address, is_served, found = await self.ownership()
        is_ours = owner is not None and owner.is_same_home(home)
        if owner and not is_ours:
            if not (take_over or owner.is_same_shop(home)):
                raise ForeignStoreError(self.foreign_message())
            if is_served:
                raise ForeignStoreError(self._in_use_message())
        async with self._deadline():
            with suppress(exceptions.ResponseError):  # a Redis that is full can still be read
                # Of several homes that find the store free, the first to write this key gets it.
                name, lasting = orjson.dumps(home.location), CLAIM_SECONDS * 1000
                is_first = await self._redis.set(self._served, name, px=lasting, nx=not is_ours)
                if not is_first and await self._redis.get(self._served) != name:
                    raise ForeignStoreError(self._in_use_message())
                if not is_ours:
                    await self._redis.set(self._owner, orjson.dumps([*home, address or self.address]))
                if found != FORMAT_VERSION:
                    await self._redis.set(self._format, FORMAT_VERSION)

    def foreign_message(self) -> str:
        return (
            f"The keys under the prefix '{self._prefix}' in this Redis belong to another shop's home. "
            "Check --home, or give this shop a PASBR_REDIS_PREFIX of its own. "
            "If that home is gone for good, `pasbr serve --take-over` makes them this one's."
        )

    def _in_use_message(self) -> str:
        return (
            f"Another home is being served from the prefix '{self._prefix}' in this Redis. "
            "Stop that service first, or set another PASBR_REDIS_PREFIX."
        )

    async def check_setup(self) -> None:
        """Name a mistake that waiting would not mend, such as a wrong password. For a service that starts."""
        try:
            async with self._deadline():
                await self._redis.ping()  # a long command gets a vaguer answer where a password is missing
            await self.check_format()  # before the probe, which a cluster's node would only redirect
            async with self._deadline():
                refused = await self._redis.eval(PROBE_COMMANDS, 1, self._probe)
            if refused:
                require_command(*map(bytes.decode, refused))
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

    async def _append(self, clicks: Sequence[NewClick]) -> list[Appended]:
        commands = []
        for session_id, *click in clicks:
            keys = self._session_key(session_id), f"{self._shard(session_id)}:log"
            # EVAL, since a pipelined EVALSHA fails once a restart has emptied the script cache.
            commands.append(("EVAL", APPEND_CLICK, 2, *keys, *click, *self._limits))
        results = await self._server.execute_each(commands)
        appended: list[Any] = [
            # An id of our own is found only where we sent the click twice, which is not the caller's repeat.
            Appended(result[0], result[1] == 1 and click.has_event_id) if type(result) is list else None
            for click, result in zip(clicks, results, strict=True)
        ]
        if None in appended:
            error = results[appended.index(None)]
            self._had_trouble |= not isinstance(error, exceptions.OutOfMemoryError)
            raise ClicksRefusedError(_unavailable(error), appended)
        return appended

    async def keep_first_arms(self, offers: Sequence[tuple[int, bool]]) -> list[bool | None]:
        commands = [
            ("EVAL", KEEP_FIRST_ARM, 1, f"{self._prefix}:arm:{key:x}", int(arm), round(ARM_SECONDS * 1000))
            for key, arm in offers
        ]
        async with self._deadline():
            results = await self._server.execute_each(commands)
        if error := next((each for each in results if isinstance(each, Exception)), None):
            raise StoreUnavailableError(_unavailable(error))
        return [None if first is None else first == b"1" for first in results]

    async def delete_session(self, session_id: str) -> None:
        async with self._deadline():
            await self._redis.delete(self._session_key(session_id))

    async def sessions(self) -> AsyncIterator[dict[str, bytes]]:
        pattern = f"{self._prefix}:{{*}}:session:*"
        found = self._redis.scan_iter(pattern, count=SESSIONS_AT_ONCE)
        while True:
            async with self._deadline(SCAN_SECONDS):
                keys = [key for _ in range(SESSIONS_AT_ONCE) if (key := await anext(found, None))]
                values = await self._server.get_many(keys) if keys else []
            if not keys:
                return
            ids = (key.decode().partition("}:session:")[2] for key in keys)
            yield {session_id: value for session_id, value in zip(ids, values, strict=True) if value}

    async def waiting_clicks(self, limit: int) -> AsyncIterator[dict[str, bytes]]:
        size, starts = max(1, limit // SHARDS), dict.fromkeys(range(SHARDS), "-")
        while starts:
            clicks: dict[str, bytes] = {}
            # One shard a round trip, so that shoppers' commands run in between.
            for shard in list(starts):
                async with self._deadline():
                    entries = await self._redis.xrange(self._log_key(shard), starts.pop(shard), count=size)
                clicks |= {f"{shard}/{entry_id.decode()}": fields[b"click"] for entry_id, fields in entries}
                if len(entries) == size:
                    starts[shard] = _after(entries[-1][0].decode())
            if clicks:
                yield clicks

    async def drop_clicks(self, positions: Sequence[str]) -> None:
        # By id and not up to one: after a failover, the log may hold earlier ids that were never read.
        for shard, group in groupby((position.split("/") for position in positions), key=itemgetter(0)):
            async with self._deadline():
                await self._redis.xdel(self._log_key(shard), *(entry_id for _, entry_id in group))

    async def scrub(self) -> bool:
        """An append-only file holds every command since its last rewrite, which Redis may put off for days."""
        async with self._deadline():
            primaries = await self._server.primaries()
        return all([await self._rewrite_append_only_file(primary) for primary in primaries])

    async def _rewrite_append_only_file(self, primary: dict[str, Any]) -> bool:
        async def when_idle() -> dict[str, Any]:
            while True:
                state = await self._redis.info("persistence", **primary)
                if not (state.get("aof_rewrite_in_progress") or state.get("aof_rewrite_scheduled")):
                    return state
                await asyncio.sleep(0.05)

        async with self._deadline(REWRITE_SECONDS):
            with suppress(exceptions.ResponseError):  # our user may not be allowed to
                # A rewrite that is under way may have begun before the deletion.
                if not (await when_idle()).get("aof_enabled"):
                    return True
                try:
                    await self._redis.execute_command("BGREWRITEAOF", **primary)
                except exceptions.ResponseError as error:
                    if "already in progress" not in str(error):
                        raise
                return (await when_idle())["aof_last_bgrewrite_status"] == "ok"
        return False

    async def append_edits(self, edits: Edits) -> None:
        async with self._deadline(edits.size_in_bytes() / BYTES_A_SECOND):
            await self._redis.xadd(self._edit_log, {"edits": edits.to_bytes()})

    async def edits_after(self, position: str | None, limit: int) -> dict[str, Edits]:
        async with self._deadline():
            entries = await self._redis.xrange(self._edit_log, _after(position or "0-0"), count=limit)
        return {entry_id.decode(): Edits.from_bytes(fields[b"edits"]) for entry_id, fields in entries}

    async def copied_up_to(self) -> str | None:
        async with self._deadline():
            position = await self._redis.get(self._copied)
        return position and position.decode()

    async def mark_copied(self, position: str) -> None:
        arguments, trimmed = (self._edit_log, self._copied, position, round(EDIT_LOG_SECONDS * 1000)), 1
        while trimmed:
            async with self._deadline():
                trimmed = await self._redis.eval(MARK_COPIED, 2, *arguments)

    async def format_1_edits(self) -> AsyncIterator[Edits]:
        by_item, item_order = self._format_1_keys
        for first in count(0, FORMAT_1_EDITS_AT_ONCE):
            async with self._deadline():
                if not (
                    ids := await self._redis.zrange(item_order, first, first + FORMAT_1_EDITS_AT_ONCE - 1)
                ):
                    return
                documents = await self._redis.hmget(by_item, ids)
            yield decode_format_1(
                (key.decode(), each) for key, each in zip(ids, documents, strict=True) if each
            )

    async def drop_format_1_edits(self) -> None:
        async with self._deadline(SCAN_SECONDS):
            await self._redis.delete(*self._format_1_keys)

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
