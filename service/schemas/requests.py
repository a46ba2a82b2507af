"""What requests may hold, beside the pipeline's `Options` and the item schema."""

import re
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import unquote

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, create_model, model_validator

from ...data.events import EventType
from ...data.items import FIELDS, TYPES, Name, Price, Text, as_list, integer_as_text, not_boolean
from ...data.merchandising import Rule
from ...model.ranking.request import MAX_LIST_LENGTH, Count, ExcludeSeen, Names, Options, Strict

MAX_BATCH_LENGTH = 10_000  # items in `PATCH /items`, and events in `POST /events`
MAX_RECOMMENDATION_ID = 3_000  # it grows with the reply, by under three characters an item
MAX_FIELDS = 64  # of one JSON object
SESSION_ID = re.compile(r"[A-Za-z0-9_.:-]{1,128}")


def _without_blanks(names: Any) -> Any:
    """A search form sends its empty fields too."""
    return [name for name in as_list(names) if name]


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


SessionId = Annotated[str, BeforeValidator(integer_as_text), AfterValidator(_checked_session_id)]
SessionIdInPath = Annotated[str, BeforeValidator(_percent_decoded), AfterValidator(_checked_session_id)]
RecommendationId = Annotated[
    str, Field(min_length=1, max_length=MAX_RECOMMENDATION_ID), BeforeValidator(integer_as_text)
]
RuleNameInPath = Annotated[Name, BeforeValidator(_percent_decoded)]
ItemIdInPath = Annotated[str, BeforeValidator(_percent_decoded)]


def _example(example: dict[str, Any]) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [example]})


class User(Strict):
    user_id: Name | None = Field(default=None, description="The shop's id of a customer who has signed in.")
    # Any text, so that a click with a garbled token is still kept.
    user_token: str | None = Field(
        default=None,
        repr=False,
        description="EXPIRY.SIGNATURE, which proves `user_id`. A request with the admin key needs none.",
    )


class ShopperOptions(User, Options):
    """The pipeline's options, and for whom they are."""


class QueryOptions(ShopperOptions):
    key: str | None = Field(default=None, description="The shopper key, where a header cannot carry it.")


class ClickOptions(QueryOptions):
    k: Count | None = Field(default=None, description="If given, the reply holds this many recommendations.")  # pyright: ignore[reportIncompatibleVariableOverride]


class ItemsOptions(ShopperOptions):
    """For a request about given items, which reads no session."""

    session_id: SessionId | None = Field(
        default=None, description="Lets the request take part in an experiment. Its clicks are not read."
    )


class ItemQueryOptions(ItemsOptions, QueryOptions):
    """For a product page."""


class RecommendationsRequest(ItemsOptions):
    model_config = _example({"items": ["A13", "B4"], "k": 20})

    items: Names = Field(description="The items clicked, oldest first.")


class RankRequest(ShopperOptions):
    model_config = _example({"items": ["A13", "B4", "C7"]})

    items: Names = Field(description="The items to put in order.")
    k: Annotated[int, Field(ge=1, le=MAX_LIST_LENGTH), BeforeValidator(not_boolean)] = Field(
        default=MAX_LIST_LENGTH, description="By default, all of them."
    )
    exclude_seen: ExcludeSeen = Field(default="none", description="As for recommendations.")
    order_weight: Annotated[float, Field(ge=0, le=1), BeforeValidator(not_boolean)] = Field(
        default=0,
        description="What the order of `items` counts for: 0 gives the model's order, and 1 keeps yours.",
    )


class RuleRequest(Rule):
    name: str | None = Field(default=None, description="So that a rule can be sent back as it was read.")


class PreviewRequest(Options):
    model_config = _example({"items": [], "k": 5, "rule": {"action": "exclude", "items": {"tag": ["gift"]}}})

    items: Names = Field(default=[], description="The items clicked, oldest first.")
    rule: Rule | None = Field(description="What the rule would be; null for none of that name.")


class ClickRequest(User):
    model_config = _example({"item_id": "A13"})

    item_id: Name
    type: EventType = "view"
    event_id: Name | None = Field(default=None, description="Makes a retry safe: a repeat is not counted.")
    timestamp: Annotated[datetime, AfterValidator(_checked_time)] | None = Field(
        default=None, description="ISO 8601, or epoch seconds or milliseconds."
    )
    quantity: Annotated[float, Field(gt=0, le=1e6), BeforeValidator(not_boolean)] | None = None
    order_id: Name | None = Field(
        default=None, description="A session's purchases with one id are one order."
    )
    recommendation_id: RecommendationId | None = Field(
        default=None, description="Of the reply that showed the item."
    )
    train: bool = Field(default=True, description="False: the click serves this session and is not kept.")
    price: Price | None = Field(
        default=None,
        description="As the shopper saw it; for this session only. On a purchase with the admin key, also what "
        "one unit earned.",
    )
    category: Name | None = Field(default=None, description="As the shopper saw it; for this session only.")


class Event(ClickRequest):
    model_config = _example({"session_id": "s1", "item_id": "A13"})

    session_id: SessionId


class EventsRequest(Strict):
    model_config = _example({"events": [{"session_id": "s1", "item_id": "A13"}]})

    events: list[Annotated[Event, BeforeValidator(_few_fields)]] = Field(
        max_length=MAX_BATCH_LENGTH, fail_fast=True, description="Stored in this order."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, body: Any) -> Any:
        return {"events": body} if isinstance(body, list) else body


class _ItemKey(Strict):
    item_id: Name


_EDITABLE: dict[str, Any] = {
    name: (TYPES[field.kind] | None, Field(default=None, description=field.description))
    for name, field in FIELDS.items()
}
if TYPE_CHECKING:
    ItemEdit = _ItemKey
else:
    ItemEdit = create_model(
        "ItemEdit", __base__=_ItemKey, __doc__="Only the fields given change; `null` clears one.", **_EDITABLE
    )


class ItemsRequest(Strict):
    model_config = _example({"items": [{"item_id": "A13", "available": True}]})

    items: list[Annotated[ItemEdit, BeforeValidator(_few_fields)]] = Field(
        max_length=MAX_BATCH_LENGTH, fail_fast=True
    )


class ItemSearch(Strict):
    q: Text = Field(default="", description="Text that the id or the title holds, in any letter case.")
    category: Annotated[Names, BeforeValidator(_without_blanks)] = Field(default=[])
    offset: int = Field(default=0, ge=0, le=2**31)
    limit: int = Field(default=100, ge=1, le=MAX_BATCH_LENGTH)


class RollbackRequest(Strict):
    model_config = _example({})

    source: Name | None = Field(
        default=None, alias="from", description="409 unless this version is the live one."
    )
    target: Name | None = Field(default=None, alias="to", description="409 unless this is its predecessor.")


class ExperimentRequest(Strict):
    model_config = _example({"version": "popular", "share": 0.1})

    version: Name = Field(description="A model version, `popular` or `external`.")
    share: float = Field(default=0.1, gt=0, lt=1, description="Of the sessions.")
