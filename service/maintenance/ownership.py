"""Which stores are a home's own: a service claims one, and a command touches only those that were claimed."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import SecretStr

from ...common.errors import PasbrError
from ...common.objects.errors import StorageUnavailableError
from ...home import open_home
from ...home.registry import Home
from ...home.served_from import RedisUse, ServedFrom, read_served_from, update_served_from
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from ..stores.owner import ForeignStoreError, owner_for
from ..stores.protocol import Store
from ..stores.redis import CLAIM_SECONDS, RedisStore
from ..stores.redis_mistakes import name_mistake
from ..stores.sqlite import FILE_NAME as SQLITE_FILE
from ..stores.sqlite import SqliteStore
from .archiver import Archiver

AnyStore = TypeVar("AnyStore", bound=Store)


def remember_retention(home: Home, settings: ServiceSettings) -> None:
    if "retention_days" in settings.model_fields_set:
        update_served_from(home, lambda served: setattr(served, "retention_days", settings.retention_days))


def with_remembered_prefix(settings: ServiceSettings) -> ServiceSettings:
    prefix = read_served_from(settings.home).redis_prefix
    if prefix and "redis_prefix" not in settings.model_fields_set:
        return settings.model_copy(update={"redis_prefix": prefix})
    return settings


def _note_use(served: ServedFrom, current: RedisUse | None) -> None:
    """Record the store that the home is served from now: a Redis, or else SQLite."""
    same = [(address, current.prefix) for address in (current.address, None)] if current else []
    served.redis = [use for use in served.redis if (use.address, use.prefix) not in same]
    for use in served.redis:
        use.left = use.left or time.time()
    if current:
        served.redis.append(current)
        served.redis_prefix = current.prefix


async def _claim_redis(store: RedisStore, settings: ServiceSettings) -> str | None:
    """Returns the address under which the store was first claimed."""
    await store.check_setup()
    owner, found = owner_for(settings), await store.ownership()
    if found.owner:
        is_foreign = not found.owner.is_same_shop(owner)
    else:
        is_foreign = found.format_version == 1 and not read_served_from(settings.home).predates_owners
    if is_foreign and not settings.take_over:
        raise PasbrError(store.foreign_message())
    # A service that has just stopped still holds its claim for a moment.
    deadline = time.monotonic() + CLAIM_SECONDS + 1
    while True:
        try:
            await store.claim(owner, take_over=settings.take_over)
            return found.address
        except ForeignStoreError as error:
            if time.monotonic() > deadline:
                raise PasbrError(str(error)) from None
        await asyncio.sleep(0.2)


def _closed_by(stack: AsyncExitStack, store: AnyStore) -> AnyStore:
    stack.push_async_callback(store.close)
    return store


async def _migrate_edits(home: Home, store: Store) -> None:
    """Before the workers start, which do not read a store's edits of format 1. Maintenance tries again."""
    with suppress(StorageUnavailableError, OSError):
        await Archiver(home, store).migrate_edits()


async def claim_store(home: Home, settings: ServiceSettings) -> ServiceSettings:
    """Check and claim the store of a service that starts. Returns its settings, with the remembered prefix."""
    settings, current = with_remembered_prefix(settings), None
    update_served_from(home, lambda served: setattr(served, "shop", served.shop or [secrets.token_hex(8)]))
    async with AsyncExitStack() as stack:
        if settings.redis:
            store = _closed_by(stack, RedisStore(settings))
            address = store.address
            # A store that is down is no reason to stay down: workers serve popular items until it is back.
            with suppress(StoreUnavailableError):
                address = await _claim_redis(store, settings) or address
                await _migrate_edits(home, store)
            current = RedisUse(
                address=address, prefix=settings.redis_prefix, session_ttl=settings.session_ttl
            )
            if (home.path / SQLITE_FILE).exists():
                with suppress(StorageUnavailableError):
                    await Archiver(home, _closed_by(stack, SqliteStore(settings))).drain()
        else:
            await (embedded := _closed_by(stack, SqliteStore(settings))).check_format()
            await _migrate_edits(home, embedded)
    update_served_from(home, lambda served: _note_use(served, current))
    remember_retention(home, settings)
    return settings


@dataclass
class HomeStores:
    """The stores that a command could reach."""

    home: Home
    missing: list[RedisUse]  # those that it was not given, or that were not the ones
    archivers: list[Archiver] = field(default_factory=list)
    is_copy: bool = False  # a Redis that it was given belongs to another copy of this home

    def require_all(self, what: str) -> None:
        if self.missing:
            raise PasbrError(
                f"This home was served from {' and '.join(map(str, self.missing))}, which may hold {what}. Add "
                "--redis URL for each store, with its database number. If one is gone for good, add --store-gone."
            )

    async def drain(self) -> None:
        for archiver in self.archivers:
            await archiver.drain()

    async def add_redis(self, store: RedisStore, settings: ServiceSettings) -> bool:
        """Whether it is this shop's. It is changed only if it is certainly this very home's."""
        found, served, home = await store.ownership(), read_served_from(self.home.path), owner_for(settings)
        uses = [use for use in served.redis if use.prefix == settings.redis_prefix]
        if found.owner and not found.owner.is_same_shop(home):
            return False
        if found.owner:
            addresses, is_own = (store.address, found.address, None), found.owner.is_same_home(home)
        elif found.format_version == 1 and served.predates_owners:
            addresses, is_own = (store.address, None), False
        elif any(use.address == store.address for use in uses):  # it has lost its data
            addresses, is_own = (store.address,), True
        else:
            return False
        if found.owner and not is_own and (found.is_served or not uses):
            self.is_copy = True
        else:
            self.archivers.append(Archiver(self.home, store, is_owner=is_own))
        reached = [use for use in uses if use.address in addresses]
        self.missing = [use for use in self.missing if use not in reached]
        if is_own and not found.is_served:
            # Once its last session has expired and its clicks are archived, a former store holds no visitor.
            for use in (use for use in reached if use.left and use.left + use.session_ttl < time.time()):
                await self.archivers[-1].drain()
                _forget_uses(self.home, [use])
        return True


def _forget_uses(home: Home, uses: Sequence[RedisUse]) -> None:
    update_served_from(
        home, lambda served: setattr(served, "redis", [u for u in served.redis if u not in uses])
    )


@asynccontextmanager
async def open_stores(
    settings: ServiceSettings, urls: Sequence[str] = (), *, others_are_gone: bool = False
) -> AsyncIterator[HomeStores]:
    """For a command, to which a store that is down is an error. `urls` stand in for the settings' Redis."""
    home = open_home(settings.home, settings.storage)
    settings, served = with_remembered_prefix(settings), read_served_from(home.path)
    stores = HomeStores(home, served.redis)
    prefixes = dict.fromkeys([settings.redis_prefix, *(use.prefix for use in served.redis)])
    async with AsyncExitStack() as stack:
        try:
            if (home.path / SQLITE_FILE).exists():
                await (embedded := _closed_by(stack, SqliteStore(settings))).check_format()
                stores.archivers.append(Archiver(home, embedded))
            for url in [*map(SecretStr, dict.fromkeys(urls))] or filter(None, [settings.redis]):
                each = [settings.model_copy(update={"redis": url, "redis_prefix": name}) for name in prefixes]
                pairs = [(_closed_by(stack, RedisStore(one)), one) for one in each]
                if not any([await stores.add_redis(*pair) for pair in pairs]):
                    await _refuse_unless_unused(pairs[0][0], served.redis)
            if others_are_gone:
                _forget_uses(home, stores.missing)
                stores.missing = []
            yield stores
        except StoreUnavailableError as error:
            raise PasbrError(name_mistake(error) or f"{error} Run this again once it is back.") from error


async def _refuse_unless_unused(store: RedisStore, uses: Sequence[RedisUse]) -> None:
    """A home that was never served from Redis has nothing to miss in an empty one."""
    if (await store.ownership()).format_version:
        raise PasbrError(store.foreign_message())
    if uses:
        raise PasbrError(
            f"{store.address} holds nothing of this home, which was served from {' and '.join(map(str, uses))}. "
            "Check the URL and its database number. If that store is gone for good, leave out --redis."
        )


def bring_home_up_to_date(settings: ServiceSettings) -> HomeStores:
    """Archive the waiting clicks and copy the edits, whether a service runs or not."""

    async def work() -> HomeStores:
        async with open_stores(settings) as stores:
            await stores.drain()
            return stores

    return asyncio.run(work())
