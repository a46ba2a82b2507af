"""A ranking request with what the service knows of its sender."""

from dataclasses import dataclass
from typing import NamedTuple

from ..model.ranking.request import RankingRequest


class Enrolment(NamedTuple):
    """A session's place in an experiment."""

    experiment: str  # its name
    in_experiment: bool  # or else in the live arm
    renewal: float  # when to ask the store again, by the monotonic clock


@dataclass(slots=True)
class ShopperRequest(RankingRequest):
    session_id: str | None = None
    reads_session: bool = True  # or else the events are given, and the session only picks the arm
    degraded: bool = False  # its stored events could not be read
    hides_clicks: bool = False  # the reply must name none of them
    user_id: str | None = None  # only once it is verified
    names_rules: bool = False  # the reply says which rule moved an item
    enrolment: Enrolment | None = None

    def __post_init__(self) -> None:
        # Whatever was asked, or two replies would differ by the last click, the cart and the purchases.
        if self.hides_clicks:
            self.options = self.options.model_copy(update={"exclude_seen": "all"})
