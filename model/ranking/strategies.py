"""Every strategy, as the sources and heads that it is made of. A new signal or strategy gets its line here."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .anchors import cart_clicks, cart_items, last_visits, session_items
from .batch import EARLIER_ITEMS, Batch, Query, Reading
from .components import Component, Signal, SignalGroup, Source
from .explanations import explain_contexts, explain_network, explain_set
from .session_input import SessionInput
from .signals.contexts import PatternEvidence, SegmentFavourites
from .signals.customer import EarlierVisits, FavouritesPartners, Purchases, Recency, Repurchase
from .signals.event_types import EventTypes, settled_categories, substitutes_of
from .signals.history import ItemHistory, SessionHistory
from .signals.likeness import BrandLikeness, CategoryLikeness, VectorLikeness
from .signals.live import LiveHead, Rise
from .signals.neighbours import Neighbours
from .signals.network import NetworkScore, Novelty, Repeat
from .signals.orders import BorrowedPartners, CategoryPartners, ItemSales, Partners, SetSummary
from .signals.popularity import Popularity, PriceDistance, RecentCategory, has_hints
from .signals.price import PriceFit
from .signals.text import SetLikeness, TextLikeness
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
    EventTypes,
    EarlierVisits,
)
# The two heads that learn from orders read these.
CUSTOMER_SIGNALS: tuple[type[SignalGroup], ...] = (ItemSales, Purchases, FavouritesPartners)
SET_SIGNALS: tuple[type[SignalGroup], ...] = (
    Partners,
    CategoryPartners,
    BorrowedPartners,
    SetSummary,
    SetLikeness,
    CategoryLikeness,
    BrandLikeness,
)


class Stage(NamedTuple):
    """One ranking of candidates. A later stage fills what the earlier ones left, with lower scores."""

    strategy: str  # what a reply calls it, if it gave the first items
    sources: tuple[type[Source], ...]  # besides the sparse signals of its head
    weights: Mapping[type[Signal], float | None]  # None takes the model's weight
    price_fit: type[Signal] | None = None
    applies: Callable[[Query], object] = lambda _: True
    explain: Callable[["Pipeline", "Stage", Batch], None] | None = None
    learned: Sequence[type[SignalGroup]] = ()  # with these, a learned head of the model's has the last word
    head: str = ""  # which one, if not that of the next click
    adds_candidates: bool = True  # whether those of `learned` that are sources name any
    live: type[LiveHead] | None = None  # what updates the scores while there are live counts
    reads: Callable[[Query], SessionInput] | None = None  # what it goes by, in place of the session's clicks
    avoids: Callable[[Query], np.ndarray | None] | None = None  # the rows whose categories it leaves out

    @property
    def is_last(self) -> bool:
        """Whether it reaches every eligible item."""
        return any(source.reaches_all for source in self.sources)

    def prepare(self, query: Query) -> bool:
        """Make a query ready for this stage; False if the stage is not for it."""
        if not self.applies(query):
            return False
        if self.reads:
            if not (session := self.reads(query)).is_placed:
                return False
            query.read(session)
        if self.avoids and (rows := self.avoids(query)) is not None:
            query.rules.avoid_categories(rows)
        return True


def _has_head(query: Query, stage: Stage) -> bool:
    return stage.head in query.index.model.order_heads


def _starts_from_orders(query: Query) -> bool:
    """Whether a customer's first page is their likely next order, and not more of what they looked at."""
    if not (query.history and query.history.is_purchase.any() and _has_head(query, NEXT_ORDER)):
        return False
    return query.index.model.config.orders_only or bool(query.history.is_purchase[:EARLIER_ITEMS].all())


NETWORK = Stage(
    "pasbr",
    (NearestItems,),
    {NetworkScore: 1, **dict.fromkeys(LINEAR_SIGNALS)},
    PriceFit,
    applies=lambda query: query.input.is_placed,
    explain=explain_network,
    learned=LEARNED_SIGNALS,
    live=LiveHead,
    avoids=settled_categories,
)
LAST_VISITS = NETWORK._replace(
    applies=lambda query: query.history and not query.rules.picks, reads=last_visits
)
# For a model that has seen too few orders: what shoppers go on to in other categories.
COMPLEMENTS = NETWORK._replace(
    applies=lambda query: not query.rules.picks,
    reads=cart_clicks,
    avoids=lambda query: np.array(query.input.rows),
)
TOGETHER = Stage(
    "bought_together",
    (TopItems,),
    dict[type[Signal], float]({Popularity: 0.2}),
    applies=lambda query: _has_head(query, TOGETHER),
    explain=explain_set,
    learned=(*SET_SIGNALS, *CUSTOMER_SIGNALS),
    head="together",
    reads=cart_items,
    avoids=lambda query: substitutes_of(query, np.array(query.input.rows)),
)
SESSION_AS_SET = TOGETHER._replace(
    strategy="pasbr",
    applies=lambda query: query.index.model.config.orders_only and _has_head(query, TOGETHER),
    live=LiveHead,
    reads=session_items,
    avoids=None,
)
NEXT_ORDER = Stage(
    "pasbr",
    (TopItems,),
    {Popularity: 0.2, Repurchase: 1},
    applies=lambda query: not query.rules.picks and _starts_from_orders(query),
    learned=CUSTOMER_SIGNALS,
    head="next_order",
)
BUY_AGAIN = NEXT_ORDER._replace(
    strategy="buy_again", sources=(), applies=lambda query: query.history, adds_candidates=False
)
RECENTLY_VIEWED = Stage("recently_viewed", (), {Recency: 1})
PATTERNS = Stage("context", (), {PatternEvidence: 1}, explain=explain_contexts)
SEGMENTS = Stage("popular", (), {SegmentFavourites: 1}, applies=lambda query: query.options.context)
POPULAR = Stage("popular", (TopItems,), {Popularity: 1})
# Between retrainings the rise leads. The rest is the trend in training, as a z-score too.
TRENDING = Stage("trending", (TopItems,), {Rise: 10, Trend: 1, Popularity: 0.5})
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
    "pasbr": (SESSION_AS_SET, NETWORK, NEXT_ORDER, LAST_VISITS, POPULAR_NEARBY, POPULAR),
    "context": (PATTERNS, SEGMENTS, POPULAR_NEARBY, POPULAR),
    "popular": (POPULAR,),
    "trending": (TRENDING,),
    "bought_together": (TOGETHER, COMPLEMENTS, POPULAR),
    "recently_viewed": (RECENTLY_VIEWED,),
    "buy_again": (BUY_AGAIN,),
}
SEGMENTED = frozenset({"pasbr", "popular"})  # the option `context` turns these into the strategy of that name
# What those strategies go by that do not take both the session and the customer's history from before it.
READINGS: dict[str, Reading] = {
    "popular": "neither",
    "trending": "neither",
    "recently_viewed": "whole",
    "buy_again": "whole",
}


def all_components(learned_head: bool) -> list[type[Component]]:
    found: list[type[Component] | None] = []
    for stage in (stage for stages in STRATEGIES.values() for stage in stages):
        found += *stage.sources, *stage.weights, stage.price_fit, *(stage.learned if learned_head else ())
    return list(dict.fromkeys(filter(None, found)))
