"""The supervising process's jobs, for which no request waits. Each has a thread, so that none holds up another."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial

from ...common.errors import PasbrError
from ...common.periodic import Job, on_thread, repeating
from ...home import open_home
from ...home.edits import add_edits
from ...home.registry import Home
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings
from ..stores import open_store
from ..stores.owner import owner_for
from .archiver import Archiver, expire
from .counting import LiveCounter
from .histories import HistoryIndexer

EDIT_SECONDS, EXPIRY_SECONDS = 1.0, 3600.0
MIN_DERIVING_SECONDS, MAX_FOLLOWING_SECONDS = 0.5, 10
# Workers come first for the cores, and on a saturated machine archiving still gets a tenth of one.
NICENESS = 10


def prepare_replica(settings: ServiceSettings) -> Home:
    """Open the home of a service that starts, with what its workers need."""
    if settings.storage and not settings.redis:
        raise PasbrError(
            "--storage needs --redis, or sessions and new clicks would be on one replica's disk."
        )
    if settings.storage and settings.admin_routes and not settings.admin_key:
        raise PasbrError("--storage needs PASBR_ADMIN_KEY, or each replica would make up a key of its own.")
    home = open_home(settings.home, settings.storage, refresh=False)
    home.prepare_to_serve()
    return home


@contextmanager
def following(home: Home, settings: ServiceSettings, *, serving: bool) -> Iterator[None]:
    """Keep a cache of object storage current. Workers watch only the folder, so none waits for the network."""
    with ExitStack() as stack:
        for job in home.sync_jobs(min(settings.archive_seconds, MAX_FOLLOWING_SECONDS), serving=serving):
            stack.enter_context(on_thread(repeating(job)))
        yield


@asynccontextmanager
async def _draining(
    home: Home,
    settings: ServiceSettings,
    name: str,
    step: Callable[[Archiver], Awaitable[None]],
    seconds: float,
) -> AsyncIterator[None]:
    archiver, owner = Archiver(home, open_store(settings), recopies=True), owner_for(settings)

    async def work() -> None:
        with suppress(StoreUnavailableError):
            await archiver.store.reconnect()
        try:
            await archiver.store.claim(owner)
            await step(archiver)
        except StoreUnavailableError as error:
            if step is Archiver.copy_edits:
                add_edits(home)  # the journal's, which the store may have lost
            raise PasbrError(str(error)) from error

    async with repeating(Job(name, work, seconds, runs_at_end=True)):
        yield
    await archiver.store.close()


def _deriving(home: Home, settings: ServiceSettings) -> list[Job]:
    seconds = min(max(settings.archive_seconds, MIN_DERIVING_SECONDS), MAX_FOLLOWING_SECONDS)
    counting = [Job("Counting live clicks", LiveCounter(home).count, seconds)] if settings.live_counts else []
    return [*counting, Job("Indexing customers' histories", HistoryIndexer(home).index, seconds)]


@contextmanager
def archiving(home: Home, settings: ServiceSettings) -> Iterator[None]:
    """Drain the store until the block ends, and once more after that."""
    with ExitStack() as stack:
        for jobs in (
            _draining(home, settings, "Copying catalogue edits", Archiver.copy_edits, EDIT_SECONDS),
            _draining(home, settings, "Archiving", Archiver.archive_clicks, settings.archive_seconds),
            repeating(Job("Expiring old data", partial(expire, home), EXPIRY_SECONDS)),
            *map(repeating, _deriving(home, settings)),
        ):
            stack.enter_context(on_thread(jobs, niceness=NICENESS))
        yield
