"""Erasing a session or a user from every copy that we keep."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from ...common.errors import PasbrError
from ...data.events import id_spellings, parse_session, visitor_keys
from ...home import open_home
from ...home.archive import Archive, open_archive
from ...home.derived import remove_derived
from ...home.training_logs import TrainingLogs
from ..settings import ServiceSettings
from ..stores.protocol import Store
from .archiver import CLICKS_AT_ONCE
from .backup import remove_unfinished_backups
from .ownership import HomeStores, open_stores

_SESSIONS = """SELECT DISTINCT session_id FROM clicks WHERE user_id IN (SELECT unnest($users::VARCHAR[]))
    OR md5_number_upper(session_id) IN (SELECT unnest($keys::UBIGINT[]))"""


class Erased(NamedTuple):
    served_clicks: int
    logged_events: int
    is_copy: bool = False  # the store belongs to another copy of the home, and was left alone
    is_scrubbed: bool = True  # no store's journal still has the visitor


async def _open_sessions_of(store: Store, user_keys: np.ndarray, session_keys: np.ndarray) -> set[str]:
    """Those that a log ties to the user, and those whose clicks named the user and were never archived."""
    found, keys = set(), user_keys.tolist()
    async for sessions in store.sessions():
        is_logged = np.isin(visitor_keys(sessions), session_keys)
        for (session_id, session), logged in zip(sessions.items(), is_logged, strict=True):
            may_name = any(b"%d" % key in session for key in keys)
            if logged or (may_name and any(click.user_key in keys for click in parse_session(session))):
                found.add(session_id)
    return found


async def _erase_from_store(store: Store, session_ids: set[str]) -> None:
    async for clicks in store.waiting_clicks(CLICKS_AT_ONCE):
        await store.drop_clicks(
            [key for key, record in clicks.items() if orjson.loads(record)["session_id"] in session_ids]
        )
    for session_id in session_ids:
        await store.delete_session(session_id)


async def _erase(
    stores: HomeStores, archive: Archive, session_ids: set[str], user_ids: list[str], *, drop_damaged: bool
) -> Erased:
    copies, user_keys = TrainingLogs(stores.home), visitor_keys(user_ids)
    logged_keys = copies.sessions_of(user_keys)
    for archiver in stores.archivers:
        await archiver.move_clicks(archive)
        if user_ids:
            session_ids |= await _open_sessions_of(archiver.store, user_keys, logged_keys)
    found = archive.query(_SESSIONS, users=user_ids, keys=logged_keys.tolist()).fetchall()
    session_ids |= {session_id for (session_id,) in found}
    for archiver in stores.archivers:
        await _erase_from_store(archiver.store, session_ids)
    is_scrubbed = all([await archiver.store.scrub() for archiver in stores.archivers])

    # What ties a user to a session goes last, so that a run that was interrupted can be repeated.
    is_theirs, ids = "session_id IN (SELECT unnest($ids::VARCHAR[]))", list(session_ids)
    unnamed = "AND NOT coalesce(user_id IN (SELECT unnest($users::VARCHAR[])), false)"
    served = archive.erase(f"{is_theirs} {unnamed}", ids=ids, users=user_ids) if user_ids else 0
    logged, damaged = copies.erase(
        np.union1d(logged_keys, visitor_keys(ids)), user_keys, drop_damaged=drop_damaged
    )
    served += archive.erase(is_theirs, ids=ids)
    if drop_damaged:
        archive.drop_damaged()
    if damaged := [*archive.damaged(), *damaged]:
        raise PasbrError(
            f"The visitor is erased from all that can be read, but may be in a damaged file: {', '.join(damaged)}. "
            "Replace it with a backup's copy and run this again, or add --drop-damaged to delete it."
        )
    return Erased(served, logged, stores.is_copy, is_scrubbed)


def forget(
    settings: ServiceSettings,
    session_id: str | None,
    user_id: str | None,
    *,
    redis_urls: Sequence[str] = (),
    store_gone: bool = False,
    drop_damaged: bool = False,
) -> Erased:
    """A user's sessions go whole, with the clicks from before signing in."""
    if bool(session_id) == bool(user_id):
        raise PasbrError("Name one visitor, with --session ID or with --user ID.")
    home = open_home(settings.home, settings.storage)
    if settings.storage and not home.versions():
        raise PasbrError(f"{settings.storage} holds no pasbr home, so nothing was erased. See --storage.")
    if not home.models.is_dir():
        raise PasbrError(f"{settings.home} is not a pasbr home, so nothing was erased. See --home.")
    remove_unfinished_backups(home)
    user_ids = id_spellings(user_id) if user_id else []

    async def work() -> Erased:
        async with open_stores(settings, redis_urls, others_are_gone=store_gone) as stores:
            stores.require_all("the visitor too")
            with open_archive(stores.home) as archive:
                sessions = {session_id} if session_id else set()
                return await _erase(stores, archive, sessions, user_ids, drop_damaged=drop_damaged)

    try:
        return asyncio.run(work())
    finally:
        remove_derived(home)
        home.note_erasure()
