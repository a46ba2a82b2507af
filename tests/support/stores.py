"""A home's store, used without a running service."""

import asyncio

from pasbr.data.edits import Edits
from pasbr.home import open_home
from pasbr.service.maintenance.ownership import claim_store
from pasbr.service.schemas.requests import ClickRequest
from pasbr.service.stores import open_store
from pasbr.service.stores.clicks import NewClick

from .edits import writes_of


def claim(settings):
    """Do what a service does when it starts."""
    return asyncio.run(claim_store(open_home(settings.home, settings.storage), settings))


def on_store(settings, work):
    async def run():
        store = open_store(settings)
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


def click(settings, session_id, item_ids, *, trusted=False, **fields):
    requests = (ClickRequest(item_id=item_id, **fields) for item_id in item_ids)
    clicks = [NewClick.of(session_id, request, trusted=trusted) for request in requests]
    on_store(settings, lambda store: store.exchange(clicks, []))


def waiting(settings):
    return on_store(settings, lambda store: store.status()).waiting


def open_sessions(settings):
    async def work(store):
        return {session_id async for batch in store.sessions() for session_id in batch}

    return on_store(settings, work)


def edit(settings, writes):
    on_store(settings, lambda store: store.append_edits(Edits.of(writes)))


def logged_edits(settings):
    return writes_of(on_store(settings, lambda store: store.edits_after(None, 1000)).values())
