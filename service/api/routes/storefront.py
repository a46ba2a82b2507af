"""What the storefront reads. The same routes stand behind the admin key, and open for a demo model."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request
from pydantic import Field

from ....data.demo_customers import DEMO_CUSTOMERS
from ....data.events import session_length
from ....data.items import Text
from ....model.ranking.request import Names, Strict
from ...errors import NotFoundError
from ...schemas.replies import Insights, Items, Reply, Shop
from ...schemas.requests import ItemSearch
from ...storefront import Storefront
from ..access import DEMO_TOKEN, Access
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, ShopperRoute, router_of

LISTED_CUSTOMERS = 5


class DemoCustomer(Reply):
    user_id: str
    user_token: str


class ShopWithCustomers(Shop):
    customers: list[DemoCustomer] = Field(
        description="Made-up ones, whom the caller may visit as. None unless a demo model is live."
    )


class StorefrontSearch(ItemSearch):
    q: Text = Field(default="", description="Words that the id, the title or the category holds.")


class InsightsRequest(Strict):
    items: Names = Field(description="The items clicked, oldest first.", examples=[["A13", "B4"]])


class Visit(Reply):
    length: int = Field(description="The events that the session holds; 0 once it has ended.")


# Only an id like those that the page draws, so that nothing is told of one that can be guessed.
VisitPath = Annotated[str, Path(pattern="^[0-9a-f]{32}$", examples=["0123456789abcdef" * 2])]


async def _whole_shop(worker: CurrentWorker) -> Storefront:
    return Storefront.whole(worker.recommender)


async def _demo_shop(worker: CurrentWorker) -> Storefront:
    storefront = Storefront.synthetic(worker.recommender, worker.home)
    if storefront is None:
        raise NotFoundError("The /demo routes exist only while a demo model is live.")
    return storefront


def _demo_customers(request: Request, storefront: Storefront) -> list[dict[str, str]]:
    access: Access = request.app.state["access"]
    may_visit = access.takes_demo_token(request.scope) or access.is_admin(request.scope)
    if not (may_visit and storefront.recommender.manifest.demo):
        return []
    return [{"user_id": each, "user_token": DEMO_TOKEN} for each in DEMO_CUSTOMERS[:LISTED_CUSTOMERS]]


def _add_routes(
    router: APIRouter, name: str, source: Callable[..., Awaitable[Storefront]], note: str
) -> None:
    shown = Depends(source)

    @router.get(
        f"/{name}/shop",
        name=f"{name}_shop",
        response_model=ShopWithCustomers,
        description=f"Its aisles. {note}",
    )
    async def storefront_shop(request: Request, storefront: Storefront = shown) -> JsonReply:
        return JsonReply(storefront.outline() | {"customers": _demo_customers(request, storefront)})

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

    @router.get(
        f"/{name}/visits/{{visit_id}}",
        name=f"{name}_visit",
        response_model=Visit,
        description=f"Whether the service still holds the page's own session. {note}",
        dependencies=[shown],
    )
    async def storefront_visit(worker: CurrentWorker, visit_id: VisitPath) -> JsonReply:
        _, (stored,) = await worker.store.exchange([], [visit_id])
        return JsonReply({"length": session_length(stored)})


router, demo_router = router_of(AdminRoute), router_of(ShopperRoute)
_add_routes(router, "storefront", _whole_shop, "For the page at `/`.")
_add_routes(demo_router, "demo", _demo_shop, "Synthetic items only, and 404 unless a demo model is live.")
