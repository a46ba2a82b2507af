"""The service's replies. An unknown field is no error, so that a newer service breaks no older client.

An item keeps its unknown fields, as attributes and in `model_dump`.
"""

from datetime import datetime
from typing import Any

from pydantic import BaseModel


class Reason(BaseModel):
    item_id: str
    weight: float


class RecommendedItem(BaseModel, extra="allow"):
    item_id: str
    score: float
    price_fit: float
    price: float | None
    category: str | None
    title: str | None = None
    image: str | None = None
    url: str | None = None
    brand: str | None = None
    regular_price: float | None = None
    because: list[Reason] = []
    explored: bool = False
    rule: str | None = None


class Context(BaseModel):
    id: int
    name: str
    elements: list[list[str]]
    next_item_id: str | None
    community: int | None


class Recommendations(BaseModel):
    session_id: str | None
    recommendation_id: str
    model_version: str
    strategy: str
    arm: str | None = None
    degraded: bool
    items: list[RecommendedItem]
    contexts: list[Context] = []
    segments: list[str] = []


class ClickReceipt(BaseModel):
    session_id: str
    length: int
    known_item: bool
    duplicate: bool
    verified: bool | None = None
    recommendations: Recommendations | None = None


class EventsReceipt(BaseModel):
    accepted: int
    duplicates: int


class SessionClick(BaseModel):
    item_id: str
    type: str
    timestamp: datetime
    known_item: bool
    price: float | None
    category: str | None


class Intent(BaseModel):
    category: str | None
    share: float


class Tolerance(BaseModel):
    category: str | None
    price: float
    min_price: float
    max_price: float
    price_rank: float


class Session(BaseModel):
    session_id: str
    model_version: str
    length: int
    clicks: list[SessionClick]
    intent: list[Intent]
    price_tolerance: list[Tolerance]
    contexts: list[Context]


class NamedRule(BaseModel, extra="allow"):
    name: str
    action: str
    items: dict[str, list[str]]
    weight: float | None = None
    position: int | None = None
    when: dict[str, list[str]] | None = None
    placements: list[str] | None = None


class RulePreview(BaseModel):
    before: list[RecommendedItem]
    after: list[RecommendedItem]


class Deleted(BaseModel):
    deleted: bool


class Item(BaseModel, extra="allow"):
    item_id: str
    price: float | None
    category: str | None
    title: str | None
    image: str | None
    url: str | None
    available: bool
    group: str | None
    tags: list[str]
    brand: str | None = None
    description: str | None = None
    regular_price: float | None = None


class Items(BaseModel):
    total: int
    items: list[Item]


class ItemsReceipt(BaseModel):
    added: int
    updated: int


class Verdict(BaseModel):
    passed: bool
    reasons: list[str]
    against: str | None
    figures: dict[str, Any]


class ModelVersion(BaseModel):
    version: str
    live: bool
    pinned: bool
    predecessor: bool
    rolled_back: bool
    experiment_share: float | None
    readable: bool
    created: datetime | None = None
    demo: bool | None = None
    parent: str | None = None
    gate: Verdict | None = None
    validation: dict[str, float | None] | None = None


class LiveVersion(BaseModel):
    version: str
    live: bool
    still_serving: str | None = None


class ExperimentState(BaseModel):
    running: bool
    version: str | None = None
    share: float | None = None
    started: datetime | None = None
    ended: datetime | None = None


class ArmResult(BaseModel):
    arm: str
    sessions: int
    orders: int
    revenue: float
    conversion: float | None
    revenue_per_session: float | None
    order_value: float | None


class Difference(BaseModel):
    revenue_per_session: float
    interval: tuple[float, float]
    percent: float | None
    order_cap: float


class ExperimentReport(ExperimentState):
    verdict: str
    summary: str
    arms: list[ArmResult]
    difference: Difference | None = None
    more_sessions: int | None = None
    admin_purchases_only: bool = False
    warnings: list[str] = []


class Rate(BaseModel):
    percent: float
    interval: tuple[float, float] | None


class OnlineResult(BaseModel):
    experiment: datetime | None
    version: str
    live_version: str | None = None
    placement: str | None
    replies: int
    clicked: int
    converted: int
    revenue: float = 0
    click_through: Rate
    conversion: Rate


class Readiness(BaseModel):
    status: str
    model_version: str
    demo: bool
    engine: str
    device: str
    store: str
    store_available: bool
