"""The shapes of replies, for the OpenAPI schema. Routes build plain dictionaries, which tests check with these."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from ...data.events import EventType
from ...data.items import FIELDS, Kind
from ...model.ranking.request import StrategyName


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
    price: float | None = Field(examples=[52.0])
    category: str | None = Field(examples=["skirts"])
    because: list[Reason] | None = None


class _ItemKey(Reply):
    item_id: str = Field(examples=["A13"])


_TYPES: dict[Kind, Any] = {
    "name": str | None,
    "text": str | None,
    "price": float | None,
    "flag": bool,
    "tags": list[str],
}
if TYPE_CHECKING:
    RecommendedItem = _ScoredItem
    Item = _ItemKey
else:
    _SHOWN = {
        name: field
        for name, field in FIELDS.items()
        if field.in_replies and name not in _ScoredItem.model_fields
    }
    RecommendedItem = create_model(
        "RecommendedItem",
        __base__=_ScoredItem,
        **{name: (_TYPES[each.kind], None) for name, each in _SHOWN.items()},
    )
    Item = create_model(
        "Item", __base__=_ItemKey, **{name: _TYPES[each.kind] for name, each in FIELDS.items()}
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
    strategy: StrategyName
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
