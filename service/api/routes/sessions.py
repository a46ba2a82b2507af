"""The admin routes about sessions."""

import asyncio

from ....data.events import parse_session
from ...schemas.replies import EventsReceipt, Session
from ...schemas.requests import EventsRequest
from ...stores.clicks import NewClick
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, SessionPath, router_of

router = router_of(AdminRoute)

# Other requests are served between these.
EVENTS_AT_ONCE = 200


@router.get("/sessions/{session_id}", response_model=Session)
async def session(worker: CurrentWorker, session_id: SessionPath) -> JsonReply:
    """A session's clicks, its intent, and its price tolerance in each category, in money."""
    _, (stored,) = await worker.store.exchange([], [session_id])
    return JsonReply(worker.recommender.describe(session_id, parse_session(stored)))


@router.post("/events", response_model=EventsReceipt)
async def events(worker: CurrentWorker, body: EventsRequest) -> JsonReply:
    """Store many clicks. One bad event stores none. After a 503 some may be stored, so give event ids."""
    duplicates = 0
    for first in range(0, len(body.events), EVENTS_AT_ONCE):
        clicks = [
            NewClick.of(event.session_id, event, worker.recommender.catalogue, trusted=True)
            for event in body.events[first : first + EVENTS_AT_ONCE]
        ]
        appended, _ = await worker.store.exchange(clicks, [])
        duplicates += sum(result.duplicate for result in appended)
        await asyncio.sleep(0)
    return JsonReply({"accepted": len(body.events) - duplicates, "duplicates": duplicates})
