"""What the storefront reads. The same three routes stand behind the admin key, and open for a demo model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import Field

from ...catalogue.storefront import Storefront
from ...errors import NotFoundError
from ...responses import JsonReply
from ...schemas.page import Insights, Shop
from ...schemas.replies import Items
from ...schemas.requests import ItemSearch, Names, Strict, Text
from .base import CurrentWorker, admin_router, shopper_router


class ShelfSearch(ItemSearch):
    q: Text = Field(default="", description="Words that the id, the title or the category holds.")


class InsightsRequest(Strict):
    items: Names = Field(description="The items clicked, oldest first.", examples=[["A13", "B4"]])


async def _whole_shop(worker: CurrentWorker) -> Storefront:
    return Storefront.whole(worker.recommender)


async def _demo_shop(worker: CurrentWorker) -> Storefront:
    shelves = Storefront.synthetic(worker.recommender, worker.home)
    if shelves is None:
        raise NotFoundError("The /demo routes exist only while a demo model is live.")
    return shelves


def _add_routes(
    router: APIRouter, name: str, source: Callable[..., Awaitable[Storefront]], note: str
) -> None:
    shown = Depends(source)

    # In threads, since these two walk the whole catalogue, and shoppers should not wait for that.
    @router.get(f"/{name}/shop", name=f"{name}_shop", response_model=Shop, description=f"Its aisles. {note}")
    async def storefront_shop(shelves: Storefront = shown) -> JsonReply:
        return JsonReply(await asyncio.to_thread(shelves.outline))

    @router.get(
        f"/{name}/items",
        name=f"{name}_items",
        response_model=Items,
        description=f"What is on sale, the most popular first. {note}",
    )
    async def storefront_items(
        search: Annotated[ShelfSearch, Query()], shelves: Storefront = shown
    ) -> JsonReply:
        found = await asyncio.to_thread(
            shelves.search, search.q, search.category, search.offset, search.limit
        )
        return JsonReply(found)

    @router.post(
        f"/{name}/insights",
        name=f"{name}_insights",
        response_model=Insights,
        description=f"What the model makes of these clicks. Nothing is stored. {note}",
    )
    async def storefront_insights(body: InsightsRequest, shelves: Storefront = shown) -> JsonReply:
        return JsonReply(shelves.insights(body.items))


router, demo_router = admin_router(), shopper_router()
_add_routes(router, "storefront", _whole_shop, "For the page at `/`.")
_add_routes(demo_router, "demo", _demo_shop, "Synthetic items only, and 404 unless a demo model is live.")
