"""What calls may hold. The service checks the values, and its refusal names the field."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Literal, Required, TypedDict

ItemId = str | int
Money = float | Decimal
Names = str | Sequence[str]


class Options(TypedDict, total=False):
    """An option that is None is not sent."""

    k: int
    exclude_seen: Literal["auto", "all", "none"]
    category: Names | None
    exclude_category: Names | None
    brand: Names | None
    exclude_brand: Names | None
    exclude: ItemId | Sequence[ItemId] | None
    tag: Names | None
    exclude_tag: Names | None
    min_price: Money | None
    max_price: Money | None
    price_weight: float
    max_per_category: int | None
    explain: bool
    strategy: str  # "pasbr", "bought_together", "trending", or another that the service has
    context: Names | None
    placement: str | None
    explore: bool
    user_id: str | int | None
    user_token: str | None  # from `sign_user`; the admin key needs none


class ItemsOptions(Options, total=False):
    session_id: str | None  # to take part in an experiment


class RankOptions(Options, total=False):
    order_weight: float  # from 0, the model's order, to 1, the caller's


class ClickFields(TypedDict, total=False):
    type: Literal["view", "cart", "remove_from_cart", "purchase"]
    event_id: str | None
    timestamp: datetime | float | None
    quantity: float | None
    user_id: str | int | None
    user_token: str | None
    order_id: str | int | None
    recommendation_id: str | None
    train: bool
    price: Money | None
    category: str | None


class Event(ClickFields, total=False):
    session_id: Required[str]
    item_id: Required[ItemId]


class ItemEdit(TypedDict, total=False):
    """Only the fields given change, and None clears one. A field that is not listed here is sent too."""

    item_id: Required[ItemId]
    price: Money | None
    category: str | None
    title: str | None
    image: str | None
    url: str | None
    available: bool | None
    group: str | None
    tags: Names | None
    brand: str | None
    description: str | None
    regular_price: Money | None
