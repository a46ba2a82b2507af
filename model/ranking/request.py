"""What a caller asks of the pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ...data.events import Event
from ...data.filters import Filter
from ...data.histories import History
from ...data.items import MAX_NAME_LENGTH, Name, Price, Tags, as_list, not_boolean
from .strategies import STRATEGIES, TOGETHER

MAX_K = 500
MAX_LIST_LENGTH = 1_000
MAX_SEGMENTS = 8
_NO_NAMES = frozenset[str]()

if TYPE_CHECKING:
    StrategyName = str
else:
    StrategyName = Literal[tuple(STRATEGIES)]
ExcludeSeen = Literal["auto", "all", "none"]


def _checked_segment(segment: str) -> str:
    name, _, value = segment.partition(":")
    if not name or not value:
        raise ValueError("should be NAME:VALUE, such as month:12")
    return segment


def _set_of(names: list[str]) -> frozenset[str]:
    """Most lists are empty and share one set, since each takes 216 bytes."""
    return frozenset(names) if names else _NO_NAMES


Names = Annotated[list[Name], Field(max_length=MAX_LIST_LENGTH, fail_fast=True), BeforeValidator(as_list)]
Segment = Annotated[str, Field(max_length=2 * MAX_NAME_LENGTH), AfterValidator(_checked_segment)]
Segments = Annotated[list[Segment], Field(max_length=MAX_SEGMENTS, fail_fast=True), BeforeValidator(as_list)]
Count = Annotated[int, Field(ge=1, le=MAX_K), BeforeValidator(not_boolean)]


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
    category: Names = Field(default=[], description="Only items in or below any of these categories.")
    exclude_category: Names = Field(default=[], description="No item in or below any of these categories.")
    brand: Names = Field(default=[], description="Only items of any of these brands.")
    exclude_brand: Names = Field(default=[], description="No item of any of these brands.")
    exclude: Names = Field(default=[], description="None of these items.")
    tag: Tags = Field(default=[], description="Only items with all of these tags.")
    exclude_tag: Tags = Field(default=[], description="No item with any of these tags.")
    min_price: Price | None = Field(default=None, description="Inclusive. An item without a price fails.")
    max_price: Price | None = Field(default=None, description="Inclusive. An item without a price fails.")
    price_weight: Annotated[float, Field(ge=0, le=100), BeforeValidator(not_boolean)] = Field(
        default=1.0, description="Multiplies `price_fit`; 0 turns it off."
    )
    max_per_category: Count | None = Field(default=None, description="A cap, for variety.")
    explain: bool = Field(
        default=False, description="Adds `because`: the clicks that count most for an item."
    )
    explore: bool = Field(default=True, description="False: no place goes to trying out a new item.")
    strategy: StrategyName = Field(default="pasbr", description="What ranks the items.")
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

    @property
    def leaves_out(self) -> ExcludeSeen:
        """A list of the session's own items would lose its first to the default."""
        is_default = self.strategy == "recently_viewed" and "exclude_seen" not in self.model_fields_set
        return "none" if is_default else self.exclude_seen

    @cached_property
    def filter(self) -> Filter:
        return Filter(
            _set_of(self.category),
            _set_of(self.tag),
            _set_of(self.exclude_tag),
            self.min_price,
            self.max_price,
            _set_of(self.exclude_category),
            _set_of(self.brand),
            _set_of(self.exclude_brand),
        )


def given_events(item_ids: Iterable[str], options: Options) -> list[Event]:
    """A caller's list of items as a session: clicks in order, or for `bought_together` a cart."""
    kind = "cart" if options.strategy == TOGETHER.strategy else "view"
    return [Event(None, item_id, kind) for item_id in item_ids]


@dataclass(slots=True)
class RankingRequest:
    options: Options
    events: Sequence[Event] = ()  # the session, oldest first
    among: Sequence[str] | None = None  # the caller's own items, to put in order
    order_weight: float = 0  # what their own order counts for, from 0 to 1
    history: History | None = None  # a verified customer's
