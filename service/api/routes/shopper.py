"""The routes that a shop's pages call."""

from typing import Annotated

from fastapi import Query, Request

from ....data.events import session_length, views
from ....model.ranking.request import Options
from ...errors import NotFoundError
from ...observability import metrics
from ...recommender import ShopperRequest
from ...responses import JsonReply
from ...schemas.replies import ClickReceipt, Deleted, Recommendations
from ...schemas.requests import (
    ClickOptions,
    ClickRequest,
    QueryOptions,
    RankRequest,
    RecommendationsRequest,
)
from ...stores.clicks import NewClick
from ...worker import Worker
from ..request_sizes import request_bytes
from .base import CurrentWorker, ItemPath, SessionPath, shopper_router

router = shopper_router()


def _session_question(
    request: Request, options: Options, session_id: str, among: list[str] | None = None
) -> ShopperRequest:
    hides_clicks = request.app.state.access.hides_clicks(request.scope, session_id)
    return ShopperRequest(options, session_id=session_id, among=among, hides_clicks=hides_clicks)


async def _answer(request: Request, worker: Worker, question: ShopperRequest) -> JsonReply:
    return JsonReply((await worker.batcher.submit(None, question, request_bytes(request.scope))).reply)


@router.post("/sessions/{session_id}/click", response_model=ClickReceipt)
async def click(
    request: Request,
    worker: CurrentWorker,
    session_id: SessionPath,
    options: Annotated[ClickOptions, Query()],
    body: ClickRequest,
) -> JsonReply:
    """Store a click. The reply comes once it is stored; with `k`, it holds the recommendations too."""
    question = _session_question(request, options, session_id) if options.k else None
    new_click = NewClick.of(session_id, body, trusted=request.app.state.access.is_admin(request.scope))
    job = await worker.batcher.submit(new_click, question, request_bytes(request.scope))
    assert job.appended is not None
    known = worker.recommender.catalogue.row(body.item_id) >= 0
    if not known:
        metrics.unknown_items.inc()
    receipt = {
        "session_id": session_id,
        "length": session_length(job.appended.session),
        "known_item": known,
        "duplicate": job.appended.duplicate,
    }
    return JsonReply(receipt | {"recommendations": job.reply} if question else receipt)


@router.get("/sessions/{session_id}/recommendations", response_model=Recommendations)
async def recommendations(
    request: Request,
    worker: CurrentWorker,
    session_id: SessionPath,
    options: Annotated[QueryOptions, Query()],
) -> JsonReply:
    """What this visitor should look at next. An empty or unknown session gets popular items."""
    return await _answer(request, worker, _session_question(request, options, session_id))


@router.post("/recommendations", response_model=Recommendations)
async def recommendations_for_items(
    request: Request, worker: CurrentWorker, body: RecommendationsRequest
) -> JsonReply:
    """The same for a list of clicked items, without a stored session."""
    clicks = views(body.items)
    return await _answer(request, worker, ShopperRequest(body, events=clicks))


@router.post("/sessions/{session_id}/rank", response_model=Recommendations)
async def rank(
    request: Request, worker: CurrentWorker, session_id: SessionPath, body: RankRequest
) -> JsonReply:
    """Order the caller's items, such as search results: all that are available and pass, unknown ones last."""
    return await _answer(request, worker, _session_question(request, body, session_id, body.items))


@router.get("/items/{item_id}/similar", response_model=Recommendations)
async def similar(
    request: Request, worker: CurrentWorker, item_id: ItemPath, options: Annotated[QueryOptions, Query()]
) -> JsonReply:
    """What visitors go on to from this item; never the item itself."""
    if worker.recommender.catalogue.row(item_id) < 0:
        raise NotFoundError("The catalogue has no item with this id.")
    options = options.model_copy(update={"exclude": [*options.exclude, item_id]})
    return await _answer(request, worker, ShopperRequest(options, events=views([item_id])))


@router.delete("/sessions/{session_id}", response_model=Deleted)
async def delete_session(worker: CurrentWorker, session_id: SessionPath) -> JsonReply:
    """Start the session afresh."""
    await worker.store.delete_session(session_id)
    return JsonReply({"deleted": True})
