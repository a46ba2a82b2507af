"""The shapes of the replies about model versions, for the OpenAPI schema."""

from datetime import datetime

from pydantic import Field

from ...model.bundle import Verdict
from .replies import Reply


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


class Rate(Reply):
    percent: float = Field(description="Of the replies.", examples=[4.2])
    interval: tuple[float, float] | None = Field(description="95%, over sessions.", examples=[[3.9, 4.6]])


class OnlineResult(Reply):
    experiment: str | None = Field(description="When it started. Null for traffic outside any experiment.")
    version: str = Field(description="Or `popular`.")
    placement: str | None
    replies: int
    clicked: int = Field(description="Replies whose `recommendation_id` came back with a click.")
    converted: int = Field(description="Replies whose clicked item the session then bought.")
    click_through: Rate
    conversion: Rate
