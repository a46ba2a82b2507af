"""Who answers a request: the live recommender, an experiment's, or a control that stands in for one."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...home.registry import EXTERNAL, POPULAR, Experiment
from ...model.ranking.request import MAX_LIST_LENGTH
from ..recommender import Recommender
from ..shopper_request import ShopperRequest
from .enrolment import Enroller

# These list a visitor's own items, for which popular ones are no stand-in.
OWN_ITEMS = frozenset(("recently_viewed", "buy_again"))
OWN_PAGE = "pasbr-page"  # with which the storefront's placements start; it has no other recommender to show


@dataclass(frozen=True)
class External:
    """Answers as if the shop had no pasbr: with no items, or with the caller's own in the caller's order."""

    live: Recommender

    def recommend(self, requests: Sequence[ShopperRequest]) -> list[dict[str, Any]]:
        return [
            {
                "session_id": request.session_id,
                "recommendation_id": secrets.token_hex(12),
                "model_version": self.live.manifest.version,
                "strategy": EXTERNAL,
                "degraded": request.degraded,
                "items": self._in_order(request, request.among) if request.among else [],
            }
            for request in requests
        ]

    def _in_order(self, request: ShopperRequest, item_ids: Sequence[str]) -> list[dict[str, Any]]:
        """Those that are available and pass the filters, as in the other arm."""
        whole = {"strategy": POPULAR, "k": MAX_LIST_LENGTH, "max_per_category": None}
        (reply,) = self.live.recommend(
            [ShopperRequest(request.options.model_copy(update=whole), request.events, item_ids)]
        )
        passing = {item["item_id"]: item for item in reply["items"]}
        kept = [passing[item_id] for item_id in dict.fromkeys(item_ids) if item_id in passing]
        return [item | {"score": float(-index)} for index, item in enumerate(kept[: request.options.k])]


class Assignment(NamedTuple):
    answerer: Recommender | External
    arm: str | None  # None without a session
    # What the reply is counted under.
    version: str
    experiment: str | None = None


@dataclass(frozen=True)
class Split:
    """Replaced whole, so that a batch never sees half of a change."""

    live: Recommender
    experiment: Experiment | None = None
    challenger: Recommender | None = None  # None where the experiment is with a control

    @property
    def recommenders(self) -> list[Recommender]:
        return [self.live, self.challenger] if self.challenger else [self.live]

    def assign(self, request: ShopperRequest, enroller: Enroller) -> Assignment:
        """The `popular` control changes the request's options.

        A session counts for its arm even where the model had nothing to go on: only then are arms comparable.
        """
        experiment, live, options = self.experiment, self.live, request.options
        version = POPULAR if options.strategy == POPULAR else live.manifest.version
        is_external = experiment is not None and experiment.version == EXTERNAL
        if not (experiment and request.session_id) or (
            is_external and (options.placement or "").startswith(OWN_PAGE)
        ):
            return Assignment(live, request.session_id and "live", version)
        arm = "experiment" if enroller.arm(experiment, request) else "live"
        if not is_external and (
            options.strategy == POPULAR or (options.strategy in OWN_ITEMS and not self.challenger)
        ):
            return Assignment(live, arm, version)  # both arms get the same
        if arm == "live":
            return Assignment(live, arm, live.manifest.version, experiment.name)
        if is_external:
            return Assignment(External(live), arm, EXTERNAL, experiment.name)
        if self.challenger is None:
            request.options = options.model_copy(update={"strategy": POPULAR})
        return Assignment(self.challenger or live, arm, experiment.version, experiment.name)
