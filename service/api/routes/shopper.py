"""The routes that a shop's pages call. All take the fast path, which `FastShopperRoute` describes."""

from typing import Annotated

from fastapi import Query, Request

from ....data.events import session_length
from ....model.ranking.request import given_events
from ....model.ranking.strategies import TOGETHER
from ... import metrics
from ...errors import NotFoundError
from ...schemas.replies import ClickReceipt, Deleted, Recommendations
from ...schemas.requests import (
    ClickOptions,
    ClickRequest,
    ItemQueryOptions,
    ItemsOptions,
    QueryOptions,
    RankRequest,
    RecommendationsRequest,
    ShopperOptions,
)
from ...shopper_request import ShopperRequest
from ...stores.clicks import NewClick
from ...worker import Worker
from ..access import Access
from ..messages import JsonReply, request_bytes
from ..routing import CurrentWorker, FastShopperRoute, ItemPath, SessionPath, router_of

fast_router = router_of(FastShopperRoute)


def _access(request: Request) -> Access:
    return request.app.state["access"]


def _for_session(
    request: Request, options: ShopperOptions, session_id: str, among: list[str] | None = None
) -> ShopperRequest:
    access = _access(request)
    return ShopperRequest(
        options,
        among=among,
        session_id=session_id,
        hides_clicks=access.hides_clicks(request.scope, session_id),
        user_id=access.require_user(request.scope, options),
    )


def _for_items(request: Request, options: ItemsOptions, item_ids: list[str]) -> ShopperRequest:
    user_id = _access(request).require_user(request.scope, options)
    return ShopperRequest(
        options,
        given_events(item_ids, options),
        session_id=options.session_id,
        reads_session=False,
        user_id=user_id,
    )


def _for_product_page(
    request: Request, worker: Worker, options: ItemQueryOptions, item_id: str, **changes: object
) -> ShopperRequest:
    """About one item, which is never in the reply. `changes` replace options."""
    if worker.recommender.catalogue.row(item_id) < 0:
        raise NotFoundError("The catalogue has no item with this id.")
    options = options.model_copy(update={"exclude": [*options.exclude, item_id], **changes})
    return _for_items(request, options, [item_id])


async def _recommend(request: Request, worker: Worker, ranking: ShopperRequest) -> JsonReply:
    ranking.names_rules = _access(request).is_admin(request.scope)
    return JsonReply((await worker.batcher.submit(None, ranking, request_bytes(request.scope))).reply)


@fast_router.post("/sessions/{session_id}/click", response_model=ClickReceipt)
async def click(
    request: Request,
    worker: CurrentWorker,
    session_id: SessionPath,
    options: Annotated[ClickOptions, Query()],
    body: ClickRequest,
) -> JsonReply:
    """Store a click. The reply comes once it is stored; with `k`, it holds the recommendations too.

    A user who is not verified never costs the click: it is kept, and the recommendations are a guest's.
    """
    access, scope = _access(request), request.scope
    if options.user_id and not body.user_id:
        body.user_id, body.user_token = options.user_id, options.user_token
    verified, is_admin, ranking = access.is_verified(scope, body), access.is_admin(scope), None
    if options.k:
        ranking = ShopperRequest(
            options,
            session_id=session_id,
            hides_clicks=access.hides_clicks(scope, session_id),
            user_id=body.user_id if verified else None,
            names_rules=is_admin,
        )
    new_click = NewClick.of(
        session_id, body, worker.recommender.catalogue, trusted=is_admin, verified=verified
    )
    done = await worker.batcher.submit(new_click, ranking, request_bytes(request.scope))
    assert done.appended is not None
    known = worker.recommender.catalogue.row(body.item_id) >= 0
    if not known:
        metrics.unknown_items.inc()
    receipt = {
        "session_id": session_id,
        "length": session_length(done.appended.session),
        "known_item": known,
        "duplicate": done.appended.duplicate,
    }
    if body.user_id:
        receipt["verified"] = verified
    return JsonReply(receipt | {"recommendations": done.reply} if ranking else receipt)


@fast_router.get("/sessions/{session_id}/recommendations", response_model=Recommendations)
async def recommendations(
    request: Request,
    worker: CurrentWorker,
    session_id: SessionPath,
    options: Annotated[QueryOptions, Query()],
) -> JsonReply:
    """What this visitor should look at next. An empty or unknown session gets popular items."""
    return await _recommend(request, worker, _for_session(request, options, session_id))


@fast_router.post("/recommendations", response_model=Recommendations)
async def recommendations_for_items(
    request: Request, worker: CurrentWorker, body: RecommendationsRequest
) -> JsonReply:
    """The same for a list of clicked items, without a stored session."""
    return await _recommend(request, worker, _for_items(request, body, body.items))


@fast_router.post("/sessions/{session_id}/rank", response_model=Recommendations)
async def rank(
    request: Request, worker: CurrentWorker, session_id: SessionPath, body: RankRequest
) -> JsonReply:
    """Order the caller's items, such as search results: all that are available and pass, unknown ones last."""
    ranking = _for_session(request, body, session_id, body.items)
    ranking.order_weight = body.order_weight
    return await _recommend(request, worker, ranking)


@fast_router.get("/items/{item_id}/similar", response_model=Recommendations)
async def similar(
    request: Request, worker: CurrentWorker, item_id: ItemPath, options: Annotated[ItemQueryOptions, Query()]
) -> JsonReply:
    """What visitors go on to from this item; never the item itself."""
    return await _recommend(request, worker, _for_product_page(request, worker, options, item_id))


@fast_router.get("/items/{item_id}/bought-together", response_model=Recommendations)
async def bought_together(
    request: Request, worker: CurrentWorker, item_id: ItemPath, options: Annotated[ItemQueryOptions, Query()]
) -> JsonReply:
    """What is bought with this item, unless `strategy` says otherwise; never the item itself."""
    changes = {} if "strategy" in options.model_fields_set else {"strategy": TOGETHER.strategy}
    return await _recommend(request, worker, _for_product_page(request, worker, options, item_id, **changes))


@fast_router.delete("/sessions/{session_id}", response_model=Deleted)
async def delete_session(request: Request, worker: CurrentWorker, session_id: SessionPath) -> JsonReply:
    """Start the session afresh."""
    await worker.store.delete_session(session_id)
    return JsonReply({"deleted": True})
