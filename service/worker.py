"""One worker process's state, and the background work that keeps it current."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from ..common.errors import PasbrError
from ..common.memory import collect_garbage_rarely, return_freed_memory, reuse_freed_memory
from ..data.edits import Edits
from ..home.edit_journal import EditJournal
from ..home.edits import Edit
from ..home.registry import POPULAR, Home
from ..model.engines import Device, EngineName, choose_engine
from .batching.batcher import Batcher
from .batching.breaker import Breaker
from .errors import StoreUnavailableError
from .experiments.impressions import ImpressionCounter
from .experiments.split import Split
from .loading import Loader
from .recommender import Recommender
from .settings import ServiceSettings
from .stores import open_store
from .stores.owner import owner_for

logger = logging.getLogger("pasbr")

EDIT_POLL_SECONDS, MODEL_POLL_SECONDS, TALLY_SECONDS, MAINTENANCE_SECONDS = 0.2, 0.5, 1.0, 0.2
RECONNECT_SECONDS, CLAIM_RENEWAL_SECONDS = 0.5, 1.0
# Requests get their turn between these.
EDITS_AT_ONCE = 200
MAX_BATCH = {"cpu": 32, "cuda": 256}


def _freeze_memory() -> None:
    """A full collection that walked the catalogue would stall requests for tens of milliseconds."""
    gc.collect()
    return_freed_memory()
    gc.freeze()


class Worker:
    def __init__(self, settings: ServiceSettings) -> None:
        reuse_freed_memory(megabytes=64)
        collect_garbage_rarely()
        self.settings = settings
        self.home = Home(settings.home)
        self.device: Device
        self.engine: EngineName
        self.device, self.engine = choose_engine(settings.device, settings.engine)
        self.store, self._owner, self._claim_due = open_store(settings), owner_for(settings), 0.0
        self._loader = Loader(self.home, self.device, self.engine)
        self._split, self.impressions = Split(self._loader.first()), ImpressionCounter(self.home)
        self.breaker = Breaker()
        self.batcher = Batcher(
            self.store,
            self.breaker,
            lambda: self._split,
            self.impressions,
            MAX_BATCH[self.device],
            settings.read_timeout,
        )
        self._journal = EditJournal(self.home)
        self._journal_seen: set[Path] = set()
        self._following, self._swapping = asyncio.Lock(), asyncio.Lock()

    @property
    def recommender(self) -> Recommender:
        """The live version's."""
        return self._split.live

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._poll_store()
        await self.follow_releases()
        _freeze_memory()
        chores = (
            (self._poll_store, EDIT_POLL_SECONDS),
            (self.follow_releases, MODEL_POLL_SECONDS),
            (self.impressions.save, TALLY_SECONDS),
            (self.store.reconnect, RECONNECT_SECONDS),
            (self._maintain, MAINTENANCE_SECONDS),
        )
        tasks = [asyncio.create_task(_repeat(chore, seconds)) for chore, seconds in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.store.close()
            with suppress(OSError):  # a full disk, which the log has told of
                await self.impressions.save()

    async def edit_items(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """This worker serves the changes on return, and the others after their next poll."""
        now = time.time()
        edits: dict[str, Edit] = {
            item_id: {field: (value, now) for field, value in fields.items()}
            for item_id, fields in changes.items()
        }
        await self.store.write_edits(edits)
        if self.settings.redis:
            with suppress(OSError):  # a full disk must not keep a shop from taking an item off sale
                await asyncio.to_thread(self._journal.add, edits)
        await self.follow_edits()

    async def follow_edits(self) -> None:
        async with self._following:
            for recommender in self._split.recommenders:
                await self._catch_up(recommender)

    async def _catch_up(self, recommender: Recommender) -> None:
        while True:
            edits, cursor = await self.store.edits_after(recommender.edit_cursor, EDITS_AT_ONCE)
            recommender.pipeline.apply(Edits.of(edits))
            recommender.edit_cursor = cursor
            if len(edits) < EDITS_AT_ONCE:
                return
            await asyncio.sleep(0)

    async def _poll_store(self) -> None:
        was_down = self.breaker.error is not None
        try:
            if was_down:
                await self._follow_journal()
                await self.store.check_format()
            if was_down or time.monotonic() >= self._claim_due:
                await self.store.claim(self._owner, take_over=self.settings.take_over)
                self._claim_due = time.monotonic() + CLAIM_RENEWAL_SECONDS
            await self.follow_edits()
        except StoreUnavailableError as error:
            self.breaker.trip(error)
        else:
            if was_down:
                self.breaker.reset()

    async def _follow_journal(self) -> None:
        """The edits that other workers took just before the store went down."""
        with suppress(OSError, PasbrError):  # trouble with the home must not keep the store from coming back
            files = set(await asyncio.to_thread(self._journal.files))
            if files - self._journal_seen:
                edits = await asyncio.to_thread(self._journal.read, files)
                for recommender in self._split.recommenders:
                    recommender.pipeline.apply(Edits.of(edits))
            self._journal_seen = files

    async def follow_releases(self) -> None:
        """Serve what the home says. A swap waits while the store is down, since it needs the newest edits."""
        async with self._swapping:
            if await self._swap():
                # The PyTorch engine has reference cycles, so a frozen one would never be freed.
                if self.engine == "torch":
                    gc.unfreeze()
                _freeze_memory()

    async def _swap(self) -> bool:
        """Whether a model came or went."""
        before, experiment = self._split, self.home.releases().experiment
        live = await self._ready(self.home.live_version()) or before.live
        challenger = None
        if experiment and experiment.version != POPULAR:
            challenger = await self._ready(experiment.version)
            if challenger is None or challenger is live:
                experiment = challenger = None
        after = Split(live, experiment, challenger)
        if after == before:
            return False
        async with self._following:
            try:
                for recommender in set(after.recommenders) - set(before.recommenders):
                    await self._catch_up(recommender)
            except StoreUnavailableError:
                return False
            self._split = after
        if live is not before.live:
            logger.info("Serving model %s.", live.manifest.version)
        return after.recommenders != before.recommenders

    async def _ready(self, version: str | None) -> Recommender | None:
        for recommender in self._split.recommenders:
            if recommender.manifest.version == version:
                return recommender
        if version is None or self.breaker.error:
            return None
        if recommender := await self._loader.load(version):
            # Most of the edits here, so that the lock is held only for the last few.
            with suppress(StoreUnavailableError):
                await self._catch_up(recommender)
        return recommender

    async def _maintain(self) -> None:
        parent = multiprocessing.parent_process()
        if parent and not parent.is_alive():
            # Left behind by a killed service, a worker would hold the port against the next one.
            signal.raise_signal(signal.SIGTERM)
        await self.store.maintain()


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    is_failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(StoreUnavailableError):
                await chore()
            is_failing = False
        except Exception:
            if not is_failing:
                logger.exception("Background work failed, and will be tried again.")
            is_failing = True
