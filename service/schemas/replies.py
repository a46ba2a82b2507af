"""The shapes of replies, for the OpenAPI schema. Routes build plain dictionaries, which tests check with these."""

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ...data.catalogue import blank_entry
from ...data.events import EventType
from ...data.items import FIELDS, ItemField, Kind
from ...data.merchandising import Rule
from ...model.bundle import Verdict
from ...model.ranking.request import StrategyName

Arm = Literal["live", "experiment"]


class Reply(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Error(Reply):
    code: str = Field(examples=["invalid_request"])
    detail: str = Field(examples=["k: Input should be less than or equal to 500."])


class Reason(Reply):
    item_id: str = Field(description="A click of the session.", examples=["A13"])
    weight: float = Field(description="Its share of the pull towards this item.", examples=[0.62])


class _ScoredItem(Reply):
    item_id: str = Field(examples=["B4"])
    score: float = Field(description="Comparable within one reply.", examples=[7.31])
    price_fit: float = Field(
        description="The score's part from price tolerance; 0 at best.", examples=[-0.12]
    )
    because: list[Reason] | None = None
    rule: str | None = Field(default=None, description="With the admin key: the rule that moved it.")
    explored: Literal[True] | None = Field(default=None, description="It is new, and shown to try it out.")


class _ItemKey(Reply):
    item_id: str = Field(examples=["A13"])


_TYPES: dict[Kind, Any] = {
    "name": str,
    "text": str,
    "prose": str,
    "price": float,
    "flag": bool,
    "tags": list[str],
}
_EXAMPLES: dict[Kind, list[Any]] = {"name": ["skirts"], "price": [52.0]}


def _type(field: ItemField) -> Any:
    return _TYPES[field.kind] | None if field.default is None else _TYPES[field.kind]


def _in_reply(name: str, field: ItemField) -> tuple[Any, Any]:
    """A recommended item leaves out a field that has no value, unless a blank entry holds it as null."""
    return _type(field), Field(examples=_EXAMPLES.get(field.kind)) if name in blank_entry("") else None


if TYPE_CHECKING:
    RecommendedItem = _ScoredItem
    Item = _ItemKey
else:
    RecommendedItem = create_model(
        "RecommendedItem",
        __base__=_ScoredItem,
        **{name: _in_reply(name, field) for name, field in FIELDS.items() if field.in_replies},
    )
    Item = create_model(
        "Item", __base__=_ItemKey, **{name: (_type(field), ...) for name, field in FIELDS.items()}
    )


class Context(Reply):
    id: int = Field(description="The pattern's number in this model, as in `pasbr contexts --json`.")
    name: str = Field(examples=["Tent → Stove + Gas"])
    elements: list[list[str]] = Field(
        description="Item ids: one list for each click or order.", examples=[[["A13"], ["B4", "C7"]]]
    )
    next_item_id: str | None = Field(
        description="What would complete it; null if the session holds it whole.", examples=["B4"]
    )
    community: int | None


class Recommendations(Reply):
    session_id: str | None = Field(examples=["s1"])
    recommendation_id: str
    model_version: str
    strategy: StrategyName | Literal["external"]
    arm: Arm | None = Field(
        description="The session's; `live` outside an experiment, and null without a session."
    )
    degraded: bool = Field(description="The store is down, so the session could not be read.")
    items: list[RecommendedItem]
    contexts: list[Context] | None = Field(
        default=None, description="With `strategy=context`: the patterns that the first items continue."
    )
    segments: list[str] | None = Field(
        default=None, description="With `context`: those of its values that the model has enough data for."
    )


class ClickReceipt(Reply):
    session_id: str = Field(examples=["s1"])
    length: int = Field(description="The events that the session holds.", examples=[3])
    known_item: bool
    duplicate: bool
    verified: bool | None = Field(
        default=None,
        description="With `user_id`: whether it was proved. If not, the click counts as a guest's.",
    )
    recommendations: Recommendations | None = None


class EventsReceipt(Reply):
    accepted: int
    duplicates: int


class SessionClick(Reply):
    item_id: str
    type: EventType
    timestamp: str
    known_item: bool
    price: float | None
    category: str | None


class Intent(Reply):
    category: str | None
    share: float = Field(description="The model's chance that the next click is in this category.")


class Tolerance(Reply):
    category: str | None
    price: float = Field(description="The price that fits best.")
    min_price: float
    max_price: float
    price_rank: float = Field(description="0 is the category's cheapest item, and 1 its dearest.")


class Session(Reply):
    session_id: str
    model_version: str
    length: int
    clicks: list[SessionClick]
    intent: list[Intent]
    price_tolerance: list[Tolerance]
    contexts: list[Context] = Field(
        description="The patterns that it has begun, then those it has completed."
    )


class Deleted(Reply):
    deleted: bool


class NamedRule(Rule):
    name: str = Field(examples=["spring-sale"])


class RulePreview(Reply):
    before: list[RecommendedItem] = Field(description="Under the rules as they are.")
    after: list[RecommendedItem]


class Items(Reply):
    total: int = Field(description="The items that match, on all pages.")
    items: list[Item]


class ItemsReceipt(Reply):
    added: int
    updated: int


class Health(Reply):
    status: Literal["ok"]


class Readiness(Health):
    model_version: str
    demo: bool = Field(description="The model was trained on the synthetic shop.")
    engine: Literal["onnx", "torch"]
    device: Literal["cpu", "cuda"]
    store: Literal["redis", "sqlite"]
    store_available: bool


class ModelVersion(Reply):
    version: str = Field(examples=["20250331-060000-1a2b"])
    live: bool
    pinned: bool = Field(description="It is live, and training does not replace it.")
    predecessor: bool = Field(description="A rollback returns to it.")
    rolled_back: bool
    experiment_share: float | None
    readable: bool = Field(description="If not, the fields below are missing.")
    created: datetime | None = None
    demo: bool | None = None
    parent: str | None = Field(default=None, description="The version that it was retrained from.")
    gate: Verdict | None = None
    validation: dict[str, float | None] | None = Field(default=None, examples=[{"hr@20": 55.1}])


class LiveVersion(Reply):
    version: str = Field(description="Every worker serves it within seconds.")
    live: bool
    still_serving: str | None = Field(
        default=None, description="The version that shoppers get meanwhile, if the swap waits for the store."
    )


class Experiment(Reply):
    version: str | None = Field(default=None, description="A model version, `popular` or `external`.")
    share: float | None = None
    started: datetime | None = None
    ended: datetime | None = None


class ExperimentState(Experiment):
    running: bool


class ArmResult(Reply):
    arm: Arm
    sessions: int
    orders: int
    revenue: float = Field(description="The plain sum.")
    conversion: float | None = Field(description="The sessions with an order, in percent.")
    revenue_per_session: float | None
    order_value: float | None


class Difference(Reply):
    """The experiment's arm less the live one, with large orders capped."""

    revenue_per_session: float
    interval: tuple[float, float] = Field(description="95%, at all times at once.")
    percent: float | None = Field(description="Of the live arm's.")
    order_cap: float


class ExperimentReport(ExperimentState):
    verdict: Literal["live", "experiment", "undecided"]
    summary: str = Field(description="The verdict in words.")
    arms: list[ArmResult] = Field(description="Empty if no experiment has run.")
    difference: Difference | None = None
    more_sessions: int | None = Field(default=None, description="While undecided, about how many it needs.")
    admin_purchases_only: bool = False
    warnings: list[str] = []


class Rate(Reply):
    percent: float = Field(description="Of the replies.", examples=[4.2])
    interval: tuple[float, float] | None = Field(description="95%, over sessions.", examples=[[3.9, 4.6]])


class OnlineResult(Reply):
    experiment: str | None = Field(description="When it started. Null for traffic outside any experiment.")
    version: str = Field(description="Or `popular`, or `external`.")
    live_version: str | None = Field(description="In an experiment. Compare only rows that have the same.")
    placement: str | None
    replies: int
    clicked: int = Field(
        description="Replies whose `recommendation_id` came back with a click on one of their items."
    )
    converted: int = Field(description="Replies whose clicked item the session then bought, in any variant.")
    revenue: float = Field(description="Of those purchases. Each counts for the last such click.")
    click_through: Rate
    conversion: Rate


class Shop(Reply):
    items: int = Field(description="On sale.", examples=[412])
    has_prices: bool
    categories: list[str] = Field(description="The largest ones, largest first.", examples=[["skirts"]])
    tags: list[str] = Field(description="The commonest ones, commonest first.")


class ToleranceOnShelf(Tolerance):
    prices: list[float] = Field(description="Prices of the category's items, from the lowest to the highest.")


class TitledContext(Context):
    titles: list[list[str]] = Field(description="As `elements`, with titles where there are any.")


class Insights(Reply):
    trail: list[str] = Field(
        description="The clicks that the network reads, oldest first.", examples=[["A13"]]
    )
    intent: list[Intent]
    price_tolerance: list[ToleranceOnShelf]
    contexts: list[TitledContext]


class RouteTraffic(Reply):
    route: str = Field(examples=["click"])
    requests: int
    refused: int = Field(description="With a 4xx status.")
    failed: int = Field(description="With a 5xx status.")
    mean_ms: float
    p50_ms: float | None = Field(description="A histogram bucket's upper bound; null beyond the last.")
    p99_ms: float | None = Field(description="Likewise.")


class Traffic(Reply):
    routes: list[RouteTraffic]
    fallbacks: int = Field(description="Replies of popular items.")
    unknown_item_clicks: int
    store_errors: int
    experiment: Experiment | None = Field(description="The one that is being served.")


class MinedPattern(Reply):
    id: int
    titles: list[list[str]] = Field(
        description="One list for each click or order.", examples=[[["Tent"], ["Stove"]]]
    )
    sequences: int = Field(description="How many contain it.")


class Community(Reply):
    id: int | None = Field(description="Null for the patterns outside any community.")
    name: str = Field(description="After its commonest items.", examples=["Tent, Stove, Gas"])
    patterns: list[MinedPattern]


class MinedContexts(Reply):
    patterns: int = Field(description="All that the model holds.")
    sequences: int = Field(description="Customers and anonymous sessions that they were mined from.")
    communities: list[Community]
