"""Every strategy, as the sources and heads that it is made of. A new signal or strategy gets its line here."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from .batch import Batch, Query
from .components import Component, Signal, SignalGroup, Source
from .explanations import explain_contexts, explain_network
from .signals.contexts import PatternEvidence, SegmentFavourites
from .signals.history import ItemHistory, SessionHistory
from .signals.likeness import BrandLikeness, CategoryLikeness, VectorLikeness
from .signals.neighbours import Neighbours
from .signals.network import NetworkScore, Novelty, Repeat
from .signals.popularity import Popularity, PriceDistance, RecentCategory, has_hints
from .signals.price import PriceFit
from .signals.text import TextLikeness
from .signals.transitions import Transitions
from .signals.trend import Trend
from .sources import ExhaustiveSearch, NearestItems, TopItems

if TYPE_CHECKING:
    from .pipeline import Pipeline

# The model's linear head has these beside the network's score. It chooses the candidates of the learned head,
LINEAR_SIGNALS: tuple[type[Signal], ...] = (Trend, Repeat, Novelty, Neighbours)
# which reads these too. One that is also a source adds candidates of its own.
LEARNED_SIGNALS: tuple[type[SignalGroup], ...] = (
    SessionHistory,
    ItemHistory,
    Transitions,
    VectorLikeness,
    CategoryLikeness,
    BrandLikeness,
    TextLikeness,
)


class Stage(NamedTuple):
    """One ranking of candidates. A later stage fills what the earlier ones left, with lower scores."""

    strategy: str  # what a reply calls it, if it gave the first items
    sources: tuple[type[Source], ...]  # besides the sparse signals of its head
    weights: Mapping[type[Signal], float | None]  # None takes the model's weight
    price_fit: type[Signal] | None = None
    applies: Callable[[Query], object] = lambda _: True
    explain: Callable[["Pipeline", "Stage", Batch], None] | None = None
    learned: Sequence[type[SignalGroup]] = ()  # with these, the model's learned head has the last word

    @property
    def is_last(self) -> bool:
        """Whether it reaches every eligible item."""
        return any(source.reaches_all for source in self.sources)


NETWORK = Stage(
    "pasbr",
    (NearestItems,),
    {NetworkScore: 1, **dict.fromkeys(LINEAR_SIGNALS)},
    PriceFit,
    applies=lambda query: query.input.is_placed,
    explain=explain_network,
    learned=LEARNED_SIGNALS,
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


def all_components(learned_head: bool) -> list[type[Component]]:
    found: list[type[Component] | None] = []
    for stage in (stage for stages in STRATEGIES.values() for stage in stages):
        found += *stage.sources, *stage.weights, stage.price_fit, *(stage.learned if learned_head else ())
    return list(dict.fromkeys(filter(None, found)))
