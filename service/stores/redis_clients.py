"""From a URL to a client: for one Redis server, for Sentinel's current primary, or for a cluster."""

import os
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from redis.asyncio import ConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import MovedError

from ...common.errors import PasbrError

Command = tuple[Any, ...]

TLS_FILES = {"ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
TLS_OPTIONS = TLS_FILES | {"ssl_cert_reqs", "ssl_check_hostname"}
SENTINEL_OPTIONS = {"sentinel_username", "sentinel_password"}
# It shows no part of the URL, which may hold a password.
USAGE = (
    "--redis takes a URL such as redis://:PASSWORD@HOST:6379/0, redis+sentinel://HOST:26379,HOST:26379/NAME or "
    "redis+cluster://HOST:6379,HOST:6379, with rediss for TLS. Percent-encode a password's / ? # and @."
)


@dataclass(frozen=True)
class SingleServer:
    client: Any

    def get_many(self, keys: list[str]) -> Awaitable[list[Any]]:
        return self.client.execute_command("MGET", *keys)

    def _pipeline(self, commands: Iterable[Command]) -> Any:
        pipeline = self.client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return pipeline

    async def execute_each(self, commands: Sequence[Command]) -> list[Any]:
        """Each command's reply or error, from one round trip."""
        return await self._pipeline(commands).execute(raise_on_error=False)

    async def follow_primary(self, *, had_trouble: bool) -> None:
        """After a failover, the same name may lead to another machine."""
        if had_trouble:
            await self.client.connection_pool.disconnect(inuse_connections=False)

    async def primaries(self) -> list[dict[str, Any]]:
        """For each primary, the options that send a command to it."""
        return [{}]

    async def memory(self) -> list[dict[str, Any]]:
        return [await self.client.info("memory", **primary) for primary in await self.primaries()]

    async def close(self) -> None:
        await self.client.aclose()


class WatchedServer(SingleServer):
    async def follow_primary(self, *, had_trouble: bool) -> None:
        """Asks even if all seems well: a former primary goes on taking clicks for a while, and then drops them."""
        await self.client.connection_pool.get_master_address()

    async def close(self) -> None:
        for client in (self.client, *self.client.connection_pool.sentinel_manager.sentinels):
            await client.aclose()


class Cluster(SingleServer):
    async def get_many(self, keys: list[str]) -> list[Any]:
        """One key a command: a slot that is migrating answers TRYAGAIN to a command of several."""
        # MGET and not GET, since it takes a key of another type for a missing one.
        return [values[0] for values in await self._pipeline(("MGET", key) for key in keys).execute()]

    async def execute_each(self, commands: Sequence[Command]) -> list[Any]:
        """A command for a migrating slot fails at once. The library would retry it, and hold up the others."""

        async def attempt(some: Iterable[Command]) -> list[Any]:
            return await self._pipeline(some).execute(raise_on_error=False, allow_redirections=False)

        results = await attempt(commands)
        failed = [n for n, each in enumerate(results) if isinstance(each, MovedError | RedisConnectionError)]
        if failed:
            if any(isinstance(each, MovedError) for each in results):
                await self.client.nodes_manager.initialize()
            for number, result in zip(failed, await attempt(commands[n] for n in failed), strict=True):
                results[number] = result
        return results

    async def follow_primary(self, *, had_trouble: bool) -> None:
        """The library does this when a node refuses connections, but not when one hangs."""
        if had_trouble:
            await self.client.nodes_manager.initialize()

    async def primaries(self) -> list[dict[str, Any]]:
        await self.client.initialize()
        return [{"target_nodes": node} for node in self.client.get_primaries()]


def _addresses(hosts: str, default_port: int) -> list[tuple[str, int]]:
    parts = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not all(part.hostname for part in parts):
        raise ValueError
    return [(part.hostname or "", part.port or default_port) for part in parts]


def _connect(url: str, timeout: float) -> SingleServer:
    parts = urlsplit(url)
    scheme, _, kind = parts.scheme.partition("+")
    query: dict[str, Any] = dict(parse_qsl(parts.query, strict_parsing=True))
    known = (TLS_OPTIONS if scheme == "rediss" else set()) | {
        "": {"db", "username", "password"},
        "sentinel": SENTINEL_OPTIONS,
    }.get(kind, set())
    if query.keys() - known or parts.fragment or (scheme != "unix" and "@" in parts.path):
        raise ValueError
    for option in TLS_FILES & query.keys():
        if not os.access(query[option], os.R_OK):
            raise PasbrError(f"The file that the Redis URL gives as {option} cannot be read.")
    # One more try, for a connection that the server has closed. Every command of ours is safe to repeat.
    retry = Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,))
    options: dict[str, Any] = {"retry": retry, "socket_timeout": None, "protocol": 2}
    if not kind:
        return SingleServer(Redis.from_pool(ConnectionPool.from_url(url, **options)))
    if scheme not in ("redis", "rediss"):
        raise ValueError

    tls: dict[str, Any] = {name: query[name] for name in TLS_OPTIONS & query.keys()}
    if "ssl_check_hostname" in tls:
        tls["ssl_check_hostname"] = tls["ssl_check_hostname"].lower() not in ("0", "false", "no")
    tls |= {"ssl": True} if scheme == "rediss" else {}
    options |= tls | {"username": unquote(parts.username or ""), "password": unquote(parts.password or "")}
    hosts, path = parts.netloc.rpartition("@")[2], parts.path.strip("/")
    if kind == "cluster" and path in ("", "0"):
        nodes = [ClusterNode(*address) for address in _addresses(hosts, 6379)]
        return Cluster(RedisCluster(startup_nodes=nodes, **options))
    if kind == "sentinel" and path:
        name, _, database = path.partition("/")
        # A sentinel that hangs must leave time to ask the next.
        own = {"socket_timeout": timeout / 4, "socket_connect_timeout": timeout / 4, "protocol": 2}
        own |= {option.removeprefix("sentinel_"): query.get(option) for option in SENTINEL_OPTIONS}
        sentinel = Sentinel(_addresses(hosts, 26379), sentinel_kwargs=own | tls)
        return WatchedServer(sentinel.master_for(unquote(name), db=int(database or 0), **options))
    raise ValueError


def address_of(url: str) -> str:
    """The server and database of a valid URL, without its credentials and options."""
    parts = urlsplit(url)
    database = dict(parse_qsl(parts.query)).get("db", "0")
    path = f"{parts.path.rstrip('/')}/{database}".removesuffix("/0").removesuffix("/0")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"


def connect(url: str, timeout: float) -> SingleServer:
    """Nothing is sent yet."""
    try:
        return _connect(url, timeout)
    except ValueError:
        raise PasbrError(USAGE) from None
