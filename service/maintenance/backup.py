"""A copy of a home that is whole, taken while the service runs. The copy is itself a home."""

import asyncio
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...common.errors import PasbrError
from ...common.files import flush, read_document, scratch_folder, write_document
from ...home import edits, open_home
from ...home.archive import open_archive
from ...home.registry import Home
from ...home.served_from import read_served_from, write_served_from
from ..settings import ServiceSettings
from ..stores.sqlite import FILE_NAME as STORE
from .archiver import expire
from .ownership import open_stores, remember_retention

FORMAT_VERSION = 1
DRAFT_FILE, LOCK_FILE = ".backup.json", ".backup.lock"
# Drafts and locks start with a dot. The store holds only open sessions once it is drained.
# The archive and the edits are copied on their own.
LEFT_OUT = shutil.ignore_patterns(
    ".*", f"{STORE}*", "checkpoints", "events", edits.FOLDER, edits.JOURNAL_FOLDER
)


def _remove_draft(home: Home) -> None:
    if folder := read_document(home.path / DRAFT_FILE, FORMAT_VERSION).get("folder"):
        shutil.rmtree(folder, ignore_errors=True)
        (home.path / DRAFT_FILE).unlink()


def remove_unfinished_backups(home: Home) -> None:
    """A killed backup removes its own draft. This is for one that went down with its machine or container."""
    if (home.path / DRAFT_FILE).exists():
        with suppress(Timeout), FileLock(home.path / LOCK_FILE, blocking=False):
            _remove_draft(home)


@contextmanager
def _draft_beside(target: Path, home: Home) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(home.path / LOCK_FILE):
        _remove_draft(home)
        with scratch_folder(f".{target.name}-", target.parent) as folder:
            with suppress(OSError):  # a home whose disk is full needs its backup most
                write_document(home.path / DRAFT_FILE, FORMAT_VERSION, {"folder": str(folder.resolve())})
            yield folder / "home"
        _remove_draft(home)


def back_up(
    settings: ServiceSettings, target: Path, *, redis_urls: Sequence[str] = (), store_gone: bool = False
) -> None:
    """It holds every click and catalogue edit that was acknowledged before the call."""
    home = open_home(settings.home, settings.storage)
    home.open()
    if target.exists() or target.resolve().is_relative_to(home.path.resolve()):
        raise PasbrError(f"{target} exists, or lies inside the home. Name a new folder elsewhere.")

    async def drain() -> None:
        async with open_stores(settings, redis_urls, others_are_gone=store_gone) as stores:
            stores.require_all("its newest clicks")
            await stores.drain()

    asyncio.run(drain())
    remember_retention(home, settings)
    expire(home)

    with _draft_beside(target, home) as draft:
        # Models first, so that the archive holds all that they have learned from.
        with home.lock(), home.locked("logs"):
            home.fetch_all_versions()
            home.refresh("results")
            shutil.copytree(home.path, draft, ignore=LEFT_OUT)
        # The stores stay this home's.
        write_served_from(draft, read_served_from(draft).model_copy(update={"redis": []}))
        with open_archive(home) as archive:
            archive.fetch()
            shutil.copytree(home.path / "events", draft / "events", ignore=LEFT_OUT)
        edits.add_edits(Home(draft), edits.read_edits(home))
        draft.chmod(0o700)  # it holds session ids and the admin key
        for path in (*draft.rglob("*"), draft):
            flush(path)
        draft.rename(target)
    flush(target.parent)
