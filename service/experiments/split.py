"""A/B assignment by a hash of the session id: to the live recommender, or to an experiment's."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

from ...home.registry import POPULAR, Experiment
from ..recommender import Recommender
from ..shopper_request import ShopperRequest


@dataclass(frozen=True)
class Split:
    """Replaced whole, so that a batch never sees half of a change."""

    live: Recommender
    experiment: Experiment | None = None
    challenger: Recommender | None = None  # None where the experiment is with popular items

    @property
    def recommenders(self) -> list[Recommender]:
        return [self.live, self.challenger] if self.challenger else [self.live]

    @cached_property
    def _started(self) -> str | None:
        return self.experiment.started.isoformat(timespec="milliseconds") if self.experiment else None

    def assign(self, request: ShopperRequest) -> tuple[Recommender, str | None, str]:
        """The recommender, and the experiment and version that get the credit. A control's options change.

        A session counts for its arm even where the model had nothing to go on: only then are arms comparable.
        """
        experiment, live = self.experiment, self.live
        if request.options.strategy == POPULAR:
            return live, None, POPULAR
        if experiment is None or request.session_id is None:
            return live, None, live.manifest.version
        # The same on every worker, and a larger share keeps the sessions of a smaller one.
        digest = blake2b(f"{experiment.version} {request.session_id}".encode(), digest_size=4).digest()
        if int.from_bytes(digest) >= experiment.share * 2**32:
            return live, self._started, live.manifest.version
        if self.challenger is None:
            request.options = request.options.model_copy(update={"strategy": POPULAR})
        return self.challenger or live, self._started, experiment.version
