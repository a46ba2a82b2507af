"""A ranking request with what the service knows of its sender."""

from dataclasses import dataclass

from ..model.ranking.request import RankingRequest


@dataclass(slots=True)
class ShopperRequest(RankingRequest):
    session_id: str | None = None  # whose stored events are to be read
    degraded: bool = False  # they could not be
    hides_clicks: bool = False  # the reply must name none of them
    user_id: str | None = None  # only once it is verified

    def __post_init__(self) -> None:
        # Whatever was asked, or two replies would differ by the last click, the cart and the purchases.
        if self.hides_clicks:
            self.options = self.options.model_copy(update={"exclude_seen": "all"})
