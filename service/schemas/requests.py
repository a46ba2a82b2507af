"""What requests may hold. Every limit on a request's content is stated here."""

import re
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ...data.filters import Filter
from ...data.items import MAX_NAME_LENGTH, MAX_PRICE, MAX_TAGS, MAX_TEXT_LENGTH

MAX_K = 500
MAX_LIST_LENGTH = 1_000
MAX_BATCH_LENGTH = 10_000  # items in `PATCH /items`, and events in `POST /events`
MAX_SEGMENTS = 8
MAX_FIELDS = 64  # of one JSON object
SESSION_ID = re.compile(r"[A-Za-z0-9_.:-]{1,128}")

EventType = Literal["view", "cart", "remove_from_cart", "purchase"]
Strategy = Literal["pasbr", "context", "popular"]
ExcludeSeen = Literal["auto", "all", "none"]


def _integer_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _not_boolean(value: Any) -> Any:
    if type(value) is bool:
        raise ValueError("should be a number")
    return value


def _as_list(value: Any) -> Any:
    return [value] if type(value) in (str, int) else value


def _without_blanks(names: Any) -> Any:
    """A search form sends its empty fields too."""
    return [name for name in _as_list(names) if name]


def _few_fields(entry: Any) -> Any:
    if type(entry) is dict and len(entry) > MAX_FIELDS:
        raise ValueError(f"has more than {MAX_FIELDS} fields")
    return entry


def _percent_decoded(segment: str) -> str:
    """Routing is on the raw path, so that an id may hold a slash."""
    return unquote(segment, errors="strict")


def _checked_session_id(session_id: str) -> str:
    if not SESSION_ID.fullmatch(session_id):
        raise ValueError("should be 1 to 128 of A-Z a-z 0-9 _ . : -")
    if session_id in ("undefined", "null"):
        raise ValueError(
            f"'{session_id}' is what a page sends when it has no id, and would merge its visitors"
        )
    return session_id


def _checked_time(stated: datetime) -> datetime:
    if not 1970 <= stated.year < 3000:
        raise ValueError("should lie between the years 1970 and 3000")
    return stated


def _checked_segment(segment: str) -> str:
    name, _, value = segment.partition(":")
    if not name or not value:
        raise ValueError("should be NAME:VALUE, such as month:12")
    return segment


def _checked_tag(tag: str) -> str:
    if "|" in tag:
        raise ValueError("a tag cannot hold '|', which separates tags in files; give each tag on its own")
    return tag


# Lists stop at their first bad entry: a reply names one problem, and describing each takes far more than the body.
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), BeforeValidator(_integer_as_text)]
Names = Annotated[list[Name], Field(max_length=MAX_LIST_LENGTH, fail_fast=True), BeforeValidator(_as_list)]
Tag = Annotated[Name, AfterValidator(_checked_tag)]
Tags = Annotated[list[Tag], Field(max_length=MAX_TAGS, fail_fast=True), BeforeValidator(_as_list)]
Segment = Annotated[str, Field(max_length=2 * MAX_NAME_LENGTH), AfterValidator(_checked_segment)]
Segments = Annotated[list[Segment], Field(max_length=MAX_SEGMENTS, fail_fast=True), BeforeValidator(_as_list)]
Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Price = Annotated[float, Field(ge=0, le=MAX_PRICE), BeforeValidator(_not_boolean)]
Count = Annotated[int, Field(ge=1, le=MAX_K), BeforeValidator(_not_boolean)]
SessionId = Annotated[str, BeforeValidator(_integer_as_text), AfterValidator(_checked_session_id)]
SessionIdInPath = Annotated[str, BeforeValidator(_percent_decoded), AfterValidator(_checked_session_id)]
ItemIdInPath = Annotated[str, BeforeValidator(_percent_decoded)]


def _example(example: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [example]})


class Strict(BaseModel):
    # A misspelt filter that was ignored would show a visitor what they asked not to see.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Options(Strict):
    k: Count = Field(default=20, description="How many items to return.")
    exclude_seen: ExcludeSeen = Field(
        default="auto",
        description="`auto` leaves out the last item clicked and those in the cart or bought, `all` every item "
        "of the session; both with their groups.",
    )
    category: Names = Field(default=[], description="Only items in any of these categories.")
    exclude: Names = Field(default=[], description="None of these items.")
    tag: Tags = Field(default=[], description="Only items with all of these tags.")
    exclude_tag: Tags = Field(default=[], description="No item with any of these tags.")
    min_price: Price | None = Field(default=None, description="Inclusive. An item without a price fails.")
    max_price: Price | None = Field(default=None, description="Inclusive. An item without a price fails.")
    price_weight: Annotated[float, Field(ge=0, le=100), BeforeValidator(_not_boolean)] = Field(
        default=1.0, description="Multiplies `price_fit`; 0 turns it off."
    )
    max_per_category: Count | None = Field(default=None, description="A cap, for variety.")
    explain: bool = Field(
        default=False, description="Adds `because`: the clicks that count most for an item."
    )
    strategy: Strategy = Field(default="pasbr", description="What ranks the items.")
    context: Segments = Field(
        default=[],
        description="NAME:VALUE, such as `month:12`, or `Country:France` for a log column named with "
        "`--dimension`. It turns the strategy `pasbr`, which has no such dimensions, into `context`.",
    )
    placement: Annotated[str, Field(min_length=1, max_length=64)] | None = Field(
        default=None, description="The widget's name."
    )

    @model_validator(mode="after")
    def _prices_in_order(self) -> Self:
        if self.min_price is not None and self.max_price is not None and self.min_price > self.max_price:
            raise ValueError("min_price is above max_price")
        return self

    @cached_property
    def filter(self) -> Filter:
        lists = frozenset(self.category), frozenset(self.tag), frozenset(self.exclude_tag)
        return Filter(*lists, self.min_price, self.max_price)


class QueryOptions(Options):
    key: str | None = Field(default=None, description="The shopper key, where a header cannot carry it.")


class ClickOptions(QueryOptions):
    k: Count | None = Field(default=None, description="If given, the reply holds this many recommendations.")  # pyright: ignore[reportIncompatibleVariableOverride]


class RecommendationsRequest(Options):
    model_config = _example({"items": ["A13", "B4"], "k": 20})

    items: Names = Field(description="The items clicked, oldest first.")


class RankRequest(Options):
    model_config = _example({"items": ["A13", "B4", "C7"]})

    items: Names = Field(description="The items to put in order.")
    k: Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH), BeforeValidator(_not_boolean)] = Field(
        default=MAX_LIST_LENGTH, description="By default, all of them."
    )
    exclude_seen: ExcludeSeen = Field(default="none", description="As for recommendations.")


class ClickRequest(Strict):
    model_config = _example({"item_id": "A13"})

    item_id: Name
    type: EventType = "view"
    event_id: Name | None = Field(default=None, description="Makes a retry safe: a repeat is not counted.")
    timestamp: Annotated[datetime, AfterValidator(_checked_time)] | None = Field(
        default=None, description="ISO 8601, or epoch seconds or milliseconds."
    )
    quantity: Annotated[float, Field(gt=0, le=1e6), BeforeValidator(_not_boolean)] | None = None
    user_id: Name | None = None
    recommendation_id: Name | None = Field(default=None, description="Of the reply that showed the item.")
    train: bool = Field(default=True, description="False: the click serves this session and is not kept.")
    price: Price | None = Field(default=None, description="As the shopper saw it; for this session only.")
    category: Name | None = Field(default=None, description="As the shopper saw it; for this session only.")


class Event(ClickRequest):
    model_config = _example({"session_id": "s1", "item_id": "A13"})

    session_id: SessionId


class EventsRequest(Strict):
    events: list[Annotated[Event, BeforeValidator(_few_fields)]] = Field(
        max_length=MAX_BATCH_LENGTH, fail_fast=True, description="Stored in this order."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, body: Any) -> Any:
        return {"events": body} if isinstance(body, list) else body


class ItemEdit(Strict):
    """Only the fields given change; `null` clears one."""

    item_id: Name
    price: Price | None = None
    category: Name | None = None
    title: Text | None = None
    image: Text | None = None
    url: Text | None = None
    available: bool | None = None
    group: Name | None = Field(default=None, description="Variants of one product share a group.")
    tags: Tags | None = None


class ItemsRequest(Strict):
    model_config = _example({"items": [{"item_id": "A13", "price": 30, "available": False}]})

    items: list[Annotated[ItemEdit, BeforeValidator(_few_fields)]] = Field(
        max_length=MAX_BATCH_LENGTH, fail_fast=True
    )


class ItemSearch(Strict):
    q: Text = Field(default="", description="Text that the id or the title holds, in any letter case.")
    category: Annotated[Names, BeforeValidator(_without_blanks)] = []
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=100, ge=1, le=MAX_BATCH_LENGTH)
