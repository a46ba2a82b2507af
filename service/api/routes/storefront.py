"""What the storefront reads. The same three routes stand behind the admin key, and open for a demo model."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from ....data.items import Text
from ....model.ranking.request import Names, Strict
from ...catalogue.storefront import Storefront
from ...errors import NotFoundError
from ...responses import JsonReply
from ...schemas.page import Insights, Shop
from ...schemas.replies import Items
from ...schemas.requests import ItemSearch
from .base import CurrentWorker, admin_router, shopper_router


class StorefrontSearch(ItemSearch):
    q: Text = Field(default="", description="Words that the id, the title or the category holds.")


class InsightsRequest(Strict):
    items: Names = Field(description="The items clicked, oldest first.", examples=[["A13", "B4"]])


async def _whole_shop(worker: CurrentWorker) -> Storefront:
    return Storefront.whole(worker.recommender)


async def _demo_shop(worker: CurrentWorker) -> Storefront:
    storefront = Storefront.synthetic(worker.recommender, worker.home)
    if storefront is None:
        raise NotFoundError("The /demo routes exist only while a demo model is live.")
    return storefront


def _add_routes(
    router: APIRouter, name: str, source: Callable[..., Awaitable[Storefront]], note: str
) -> None:
    shown = Depends(source)

    @router.get(f"/{name}/shop", name=f"{name}_shop", response_model=Shop, description=f"Its aisles. {note}")
    async def storefront_shop(storefront: Storefront = shown) -> JsonReply:
        return JsonReply(storefront.outline())

    @router.get(
        f"/{name}/items",
        name=f"{name}_items",
        response_model=Items,
        description=f"What is on sale, the most popular first. {note}",
    )
    async def storefront_items(
        search: Annotated[StorefrontSearch, Query()], storefront: Storefront = shown
    ) -> JsonReply:
        found = await storefront.search(search.q, search.category, search.offset, search.limit)
        return JsonReply(found)

    @router.post(
        f"/{name}/insights",
        name=f"{name}_insights",
        response_model=Insights,
        description=f"What the model makes of these clicks. Nothing is stored. {note}",
    )
    async def storefront_insights(body: InsightsRequest, storefront: Storefront = shown) -> JsonReply:
        return JsonReply(storefront.insights(body.items))


router, demo_router = admin_router(), shopper_router()
_add_routes(router, "storefront", _whole_shop, "For the page at `/`.")
_add_routes(demo_router, "demo", _demo_shop, "Synthetic items only, and 404 unless a demo model is live.")
