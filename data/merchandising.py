"""A merchandiser's rule: which items to boost, pin or exclude, and for which sessions, placements and dates."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .items import Name, Tags, as_list, not_boolean

MAX_RULES, MAX_VALUES, MAX_WEIGHT, MAX_POSITION = 1_000, 1_000, 1e6, 500

Values = Annotated[
    list[Name], Field(min_length=1, max_length=MAX_VALUES, fail_fast=True), BeforeValidator(as_list)
]
# A time without a zone is in UTC.
Time = Annotated[datetime, AfterValidator(lambda time: time if time.tzinfo else time.replace(tzinfo=UTC))]


class ItemSelector(BaseModel):
    """An item must have one of the values of every key that is given."""

    model_config = ConfigDict(extra="forbid")

    item_id: Values | None = None
    category: Values | None = Field(default=None, description="In or below any of these.")
    brand: Values | None = None
    tag: Annotated[Tags, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.item_id or self.category or self.brand or self.tag):
            raise ValueError("needs item_id, category, brand or tag")
        return self


class Rule(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        allow_inf_nan=False,
        serialize_by_alias=True,
        json_schema_extra={"examples": [{"action": "boost", "weight": 3, "items": {"tag": ["gift"]}}]},
    )

    action: Literal["boost", "pin", "exclude"]
    items: ItemSelector
    weight: Annotated[float, Field(ge=1 / MAX_WEIGHT, le=MAX_WEIGHT), BeforeValidator(not_boolean)] | None = (
        Field(default=None, description="For `boost`: multiplies the items' odds. Below 1 buries them.")
    )
    position: Annotated[int, Field(ge=1, le=MAX_POSITION), BeforeValidator(not_boolean)] | None = Field(
        default=None, description="For `pin`: where the best of the items goes, from 1."
    )
    when: ItemSelector | None = Field(
        default=None, description="Only if the last click or a cart item matches."
    )
    placements: Values | None = None
    start: Time | None = Field(default=None, alias="from")
    until: Time | None = None

    @model_validator(mode="after")
    def _fits_its_action(self) -> Self:
        for action, field in (("boost", "weight"), ("pin", "position")):
            if (getattr(self, field) is None) == (self.action == action):
                raise ValueError(
                    f"{action} needs a {field}" if self.action == action else f"only {action} takes a {field}"
                )
        if self.start and self.until and self.until <= self.start:
            raise ValueError("until should be after from")
        return self

    @property
    def span(self) -> tuple[float, float]:
        """In epoch seconds."""
        return self.start.timestamp() if self.start else float(
            "-inf"
        ), self.until.timestamp() if self.until else float("inf")
