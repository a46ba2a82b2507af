"""Every strategy, as the sources and heads that it is made of. A new signal or strategy gets its line here."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from .batch import Batch, Query
from .components import Signal, Source
from .explanations import explain_contexts, explain_network
from .signals.contexts import PatternEvidence, SegmentFavourites
from .signals.neighbours import Neighbours
from .signals.network import NetworkScore, Novelty, PriceFit, Repeat
from .signals.popularity import Popularity, PriceDistance, RecentCategory, has_hints
from .signals.trend import Trend
from .sources import ExhaustiveSearch, NearestItems, TopItems

if TYPE_CHECKING:
    from .pipeline import Pipeline

# The model's head has these beside the network's score. Training counts their tables and fits their weights.
FITTED_SIGNALS: tuple[type[Signal], ...] = (Trend, Repeat, Novelty, Neighbours)


class Stage(NamedTuple):
    """One ranking of candidates. A later stage fills what the earlier ones left, with lower scores."""

    strategy: str  # what a reply calls it, if it gave the first items
    sources: tuple[type[Source], ...]  # besides the sparse signals of its head
    weights: Mapping[type[Signal], float | None]  # None takes the model's fitted weight
    price_fit: type[Signal] | None = None
    applies: Callable[[Query], object] = lambda _: True
    explain: Callable[["Pipeline", Batch], None] | None = None

    @property
    def is_last(self) -> bool:
        """Whether it reaches every eligible item."""
        return any(source.reaches_all for source in self.sources)


NETWORK = Stage(
    "pasbr",
    (NearestItems,),
    {NetworkScore: 1, **dict.fromkeys(FITTED_SIGNALS)},
    PriceFit,
    applies=lambda query: query.input.is_placed,
    explain=explain_network,
)
PATTERNS = Stage("context", (), {PatternEvidence: 1}, explain=explain_contexts)
SEGMENTS = Stage("popular", (), {SegmentFavourites: 1}, applies=lambda query: query.options.context)
POPULAR = Stage("popular", (TopItems,), {Popularity: 1})
# The category counts for more than popularity and price can make up for, at the usual price weight. It scores the
# whole catalogue, which is too dear for the tail of a list.
POPULAR_NEARBY = Stage(
    "popular",
    (ExhaustiveSearch,),
    {Popularity: 1, RecentCategory: 25},
    PriceDistance,
    applies=lambda query: not query.rules.picks and has_hints(query),
)

STRATEGIES: dict[str, tuple[Stage, ...]] = {
    "pasbr": (NETWORK, POPULAR_NEARBY, POPULAR),
    "context": (PATTERNS, SEGMENTS, POPULAR_NEARBY, POPULAR),
    "popular": (POPULAR,),
}


def all_signals() -> list[type[Signal]]:
    stages = (stage for stages in STRATEGIES.values() for stage in stages)
    return list(
        dict.fromkeys(signal for stage in stages for signal in (*stage.weights, stage.price_fit) if signal)
    )
