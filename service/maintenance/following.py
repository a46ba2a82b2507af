"""Keeping a home current with its storage. Workers only ever watch the folder, so none waits for the network."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...common.errors import PasbrError
from ...common.objects.errors import StorageUnavailableError
from ...home.registry import Home
from ...home.remote import open_home
from ...home.remote.home import SharedHome
from ..settings import ServiceSettings
from .background import Chore, logger

MODEL_SECONDS = 1.0


def prepare_replica(settings: ServiceSettings) -> Home:
    """Fetch what the workers need. A replica that has it from before starts while the storage is down."""
    if settings.storage and not settings.redis:
        raise PasbrError(
            "--storage needs --redis, or sessions and new clicks would be on one replica's disk."
        )
    if settings.storage and settings.admin_routes and not settings.admin_key:
        raise PasbrError("--storage needs PASBR_ADMIN_KEY, or each replica would make up a key of its own.")
    home = open_home(settings.home, settings.storage, refresh=False)
    if not isinstance(home, SharedHome):
        return home
    try:
        home.refresh()
    except StorageUnavailableError as error:
        if not home.live_version():
            raise
        logger.error("%s Starting with the model that was fetched before.", error)
    if not home.versions():
        home.open()  # which says that there is none
    return home


def _repeat(
    name: str, work: Callable[[], None], seconds: float, stop: threading.Event, *, last: bool
) -> None:
    async def once() -> None:
        work()

    chore = Chore(name, once, 0)
    while not stop.wait(seconds):
        asyncio.run(chore.run())
    if last:
        asyncio.run(chore.run())


@contextmanager
def following(home: Home, settings: ServiceSettings, *, serving: bool) -> Iterator[None]:
    """A thread for each part, so that one that waits holds up no other. Any long run has to follow erasures."""
    if not isinstance(home, SharedHome):
        yield
        return
    seconds, stop = min(settings.archive_seconds, 10), threading.Event()
    chores = [
        ("Following the archive", home.archive.trim if serving else home.archive.refresh, seconds, False),
        ("Following the copies of logs", home.logs.refresh, seconds, False),
    ]
    if serving:
        chores += [
            ("Following the models", home.bundles.refresh, MODEL_SECONDS, False),
            ("Sharing online results", home.impressions.push, seconds, True),
        ]
    threads = [
        threading.Thread(target=_repeat, args=(name, work, every, stop), kwargs={"last": last}, name=name)
        for name, work, every, last in chores
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
