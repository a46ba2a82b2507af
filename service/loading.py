"""Loading model versions beside the ones that are being served."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor

from ..common.errors import PasbrError
from ..home.edits import open_edit_files
from ..home.registry import Home
from ..model.engines import Device, EngineName, open_engine
from .live import ShowingCounter
from .recommender import Recommender
from .settings import ServiceSettings

logger = logging.getLogger("pasbr")

# A version may only look damaged because it is still being copied.
RETRY_SECONDS = 10.0


class Loader:
    def __init__(self, home: Home, device: Device, engine: EngineName, settings: ServiceSettings) -> None:
        self._home, self._showings = home, ShowingCounter(home) if settings.explore else None
        self._engine: tuple[Device, EngineName] = device, engine
        self._live_counts = settings.live_counts
        self._refused: dict[str, float] = {}
        # Always the same thread, so that each model reuses the memory that the one before last has freed.
        self._thread = ThreadPoolExecutor(1, "loader")

    def _load(self, version: str) -> Recommender:
        bundle, found = self._home.open(version), open_edit_files(self._home)
        recommender = Recommender(
            bundle,
            open_engine(bundle, *self._engine),
            filter(None, found.files.values()),
            self._showings,
            live_counts=self._live_counts,
        )
        recommender.edits.start_from(found)
        recommender.pipeline.warm_up()
        recommender.follow_rules(self._home)
        return recommender

    def first(self) -> Recommender:
        return self._thread.submit(self._load, servable_version(self._home)).result()

    async def load(self, version: str) -> Recommender | None:
        """A warm recommender, or None for a version that is refused."""
        if time.monotonic() < self._refused.get(version, 0):
            return None
        try:
            recommender = await asyncio.wrap_future(self._thread.submit(self._load, version))
        except Exception as error:
            if version not in self._refused:
                is_expected = isinstance(error, PasbrError)
                logger.error(
                    "%s Still serving as before, without %s.", error, version, exc_info=not is_expected
                )
            self._refused[version] = time.monotonic() + RETRY_SECONDS
            return None
        self._refused.pop(version, None)
        return recommender


def servable_version(home: Home) -> str:
    """The live version, or its predecessor if the live one is refused: a new worker serves as the others do."""
    try:
        return home.open().path.name
    except PasbrError:
        if predecessor := home.predecessor():
            return home.open(predecessor).path.name
        raise
