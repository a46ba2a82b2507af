"""One worker process's state, and the background work that keeps it current."""

import asyncio
import gc
import logging
import multiprocessing
import signal
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from ..common.memory import return_freed_memory
from ..common.periodic import Job, repeating
from ..home.edits import add_to_journal
from ..home.registry import CONTROLS, Experiment, Home
from ..model.engines import Device, EngineName, choose_engine
from .batching import Batcher, Breaker
from .errors import StoreUnavailableError
from .experiments.enrolment import Enroller
from .experiments.impressions import ImpressionCounter
from .experiments.split import Split
from .loading import Loader
from .recommender import Recommender
from .settings import ServiceSettings
from .stores import open_store
from .stores.owner import owner_for

logger = logging.getLogger("pasbr")

EDIT_POLL_SECONDS, MODEL_POLL_SECONDS, IMPRESSIONS_SECONDS, MAINTENANCE_SECONDS = 0.2, 0.5, 1.0, 0.2
RECONNECT_SECONDS, CLAIM_RENEWAL_SECONDS = 0.5, 1.0
MAX_BATCH = {"cpu": 32, "cuda": 256}


def _freeze_memory() -> None:
    """A full collection that walked the catalogue would stall requests for tens of milliseconds."""
    gc.collect()
    return_freed_memory()
    gc.freeze()


class Worker:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.home = Home(settings.home)
        self.device: Device
        self.engine: EngineName
        self.device, self.engine = choose_engine(settings.device, settings.engine)
        self.store, self._owner, self._claim_due = open_store(settings), owner_for(settings), 0.0
        self._loader = Loader(self.home, self.device, self.engine, settings)
        self._split = Split(self._loader.first())
        self._impressions, self._enroller = ImpressionCounter(self.home), Enroller(self.home, self.store)
        self.breaker = Breaker()
        self.batcher = Batcher(
            self.store,
            self.breaker,
            lambda: self._split,
            self._impressions,
            self._enroller,
            MAX_BATCH[self.device],
            settings.read_timeout,
        )
        self._following, self._swapping = asyncio.Lock(), asyncio.Lock()

    @property
    def recommender(self) -> Recommender:
        """The live version's."""
        return self._split.live

    @property
    def experiment(self) -> Experiment | None:
        """The one that this worker serves."""
        return self._split.experiment

    async def save_results(self) -> None:
        await self._impressions.save()
        await self._enroller.save()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._poll_store()
        await self._follow_files()
        await self.follow_releases()
        _freeze_memory()
        jobs = (
            ("Following the store", self._poll_store, EDIT_POLL_SECONDS),
            ("Following the catalogue's files", self._follow_files, EDIT_POLL_SECONDS),
            ("Following the rules", self.follow_rules, EDIT_POLL_SECONDS),
            ("Following the releases", self.follow_releases, MODEL_POLL_SECONDS),
            ("Reconnecting to the store", self.store.reconnect, RECONNECT_SECONDS),
            ("Maintaining the store", self._maintain, MAINTENANCE_SECONDS),
        )
        try:
            async with repeating(
                *(Job(*job, ignored=(StoreUnavailableError,)) for job in jobs),
                Job("Saving online results", self.save_results, IMPRESSIONS_SECONDS, runs_at_end=True),
            ):
                yield
        finally:
            await self.store.close()

    async def edit_items(self, changes: Mapping[str, Mapping[str, Any]]) -> None:
        """This worker serves the changes on return, and the others after their next poll.

        Call `follow_edits` first, so that the changes are stamped later than every edit before them.
        """
        if not changes:
            return
        edits = self.recommender.catalogue.stamped(changes, time.time())
        await self.store.append_edits(edits)
        if self.settings.redis:
            with suppress(OSError):  # a full disk must not keep a shop from taking an item off sale
                await asyncio.to_thread(add_to_journal, self.home, edits)
        # From the log, so that new items get the same order on every worker.
        with suppress(StoreUnavailableError):
            await self.follow_edits()
        # A Redis that was replaced by one with a slower clock may have put them behind our position.
        for recommender in self._split.recommenders:
            await recommender.edits.apply(edits)

    def follow_rules(self) -> None:
        for recommender in self._split.recommenders:
            recommender.follow_rules(self.home)

    async def follow_edits(self) -> None:
        async with self._following:
            for recommender in self._split.recommenders:
                await recommender.edits.follow_log(self.store)

    async def _follow_files(self) -> None:
        """The journal has the edits that other workers took just before the store went down."""
        for recommender in self._split.recommenders:
            await recommender.follow_files(self.home, with_journal=self.breaker.error is not None)

    async def _poll_store(self) -> None:
        was_down = self.breaker.error is not None
        try:
            if was_down:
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
        if experiment and experiment.version not in CONTROLS:
            challenger = await self._ready(experiment.version)
            if challenger is None or challenger is live:
                experiment = challenger = None
        after = Split(live, experiment, challenger)
        if after == before:
            return False
        async with self._following:
            try:
                for recommender in set(after.recommenders) - set(before.recommenders):
                    await recommender.edits.follow_log(self.store)
            except StoreUnavailableError:
                return False
            self._split = after
        if live is not before.live:
            logger.info("Serving model %s.", live.manifest.version)
        return after.recommenders != before.recommenders

    async def _ready(self, version: str | None) -> Recommender | None:
        """A version's recommender. One that has edits which have since expired is loaded again."""
        served = next((each for each in self._split.recommenders if each.manifest.version == version), None)
        if version is None or self.breaker.error or (served and not served.edits.is_outdated):
            return served
        if recommender := await self._loader.load(version):
            # Most of the edits here, so that the lock is held only for the last few.
            with suppress(StoreUnavailableError):
                await recommender.edits.follow_log(self.store)
            await recommender.follow_files(self.home)
        return recommender or served

    async def _maintain(self) -> None:
        parent = multiprocessing.parent_process()
        if parent and not parent.is_alive():
            # Left behind by a killed service, a worker would hold the port against the next one.
            signal.raise_signal(signal.SIGTERM)
        await self.store.maintain()
