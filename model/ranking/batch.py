"""A request while it is being ranked, and a batch of them with the work that its sources and signals share."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ...data.events import Event
from ...data.filters import Eligible
from ..features import Encoding
from .item_index import ItemIndex
from .rules import Rules, trigger_items
from .session_input import EncoderInput, SessionInput

if TYPE_CHECKING:
    from .request import RankingRequest

EARLIER_ITEMS = 12
# Of the session and the customer's history: both, with the history either whole or from before the session.
Reading = Literal["both", "whole", "neither"]


class Query:
    """A request's working state. Once the pipeline is done, it is the result: `rules.picks` has the items."""

    __slots__ = (
        "_input",
        "because",
        "details",
        "events",
        "explored",
        "history",
        "index",
        "memo",
        "options",
        "pinned",
        "places",
        "request",
        "rules",
        "steering",
        "strategy",
    )

    def __init__(self, request: "RankingRequest", index: ItemIndex, reading: Reading = "both") -> None:
        self.options, self.index, self.request = request.options, index, request
        # What the ranking may go by.
        self.events: Sequence[Event] = () if reading == "neither" else request.events
        self.history = None if reading == "neither" else request.history
        if self.history and reading == "both" and self.events and self.events[0].time:
            # The session's own clicks reach the history within seconds, and must not count twice.
            self.history = self.history.before(self.events[0].time)
        steering = index.steering
        self.steering = steering and steering.effect(trigger_items(request.events), request.options.placement)
        self.rules = self.rules_for(request)
        self.pinned: dict[int, tuple[int, int]] = {}  # by row: the rule's number, and its position
        self._input: SessionInput | None = None
        self.memo: dict[object, Any] = {}  # what a source or signal has worked out for this request
        self.strategy: str | None = None  # which one answered
        self.because: list[list[dict[str, Any]]] = []  # for the first picks
        self.explored: list[int] = []  # the rows that are shown to try them out
        self.places: dict[str, float] | None = None  # by item id, in a blend with the caller's order
        self.details: dict[str, Any] = {}  # further fields of the reply

    def rules_for(self, request: "RankingRequest") -> Rules:
        steering, effect = self.index.steering, self.steering
        narrow = partial(steering.without_excluded, effect=effect) if steering and effect else None
        return Rules(self.index.catalogue, request, narrow)

    @property
    def input(self) -> SessionInput:
        if self._input is None:
            self._input = SessionInput.of(self.events, self.index)
        return self._input

    def read(self, session: SessionInput) -> None:
        """Have the later stages go by this."""
        self._input, self.memo = session, {}

    def reading(self, session: SessionInput) -> "Query":
        """A copy for which the network reads another session."""
        other = copy(self)
        other.read(session)
        return other


class Batch:
    def __init__(self, queries: Sequence[Query], index: ItemIndex) -> None:
        self.queries, self.index = queries, index
        self.memo: dict[object, Any] = {}
        self._among: Sequence[Eligible] | None = None
        self._whole: tuple[Batch, Sequence[int]] | None = None

    def __len__(self) -> int:
        return len(self.queries)

    def select(self, numbers: Sequence[int]) -> "Batch":
        """Some of the queries, in rising order."""
        if len(numbers) == len(self):
            return self
        part = Batch([self.queries[number] for number in numbers], self.index)
        part._whole = self, numbers
        return part

    @property
    def eligible(self) -> Sequence[Eligible]:
        return self._among or [query.rules.eligible for query in self.queries]

    def among(self, eligible: Sequence[Eligible]) -> "Batch":
        """The same queries, for a source to search only these items."""
        other = copy(self)
        other._among = eligible
        return other

    def boosts(self, rows: np.ndarray) -> np.ndarray | None:
        """What merchandising rules add to the scores of `[queries, candidates]` rows; None for nothing."""
        if self.index.steering is None or not any(
            each.steering and each.steering.boosts for each in self.queries
        ):
            return None
        return self.index.steering.offsets([query.steering for query in self.queries], rows)

    @cached_property
    def inputs(self) -> EncoderInput:
        return EncoderInput.of([query.input for query in self.queries], self.index)

    @cached_property
    def earlier_rows(self) -> np.ndarray:
        """`[queries, items]` the newest of each customer's history, padded with -1. No columns if all are guests."""
        known = {number: query.history for number, query in enumerate(self.queries) if query.history}
        rows = np.full((len(self), EARLIER_ITEMS if known else 0), -1)
        for number, history in known.items():
            rows[number, : len(history.rows)] = history.rows[:EARLIER_ITEMS]
        return rows

    @cached_property
    def encoding(self) -> Encoding[np.ndarray]:
        """The encoder runs once, however many rounds of candidates a query needs."""
        if self._whole is None:
            return self.index.engine.encode(self.inputs.keys, self.inputs.items)
        whole, numbers = self._whole
        part, length = Encoding(*(each[numbers] for each in whole.encoding)), self.inputs.keys.shape[1]
        return part._replace(bonus=part.bonus[:, :length], attention=part.attention[:, :length])

    def only_eligible(self, rows: np.ndarray) -> np.ndarray:
        """`[queries, candidates]` rows, with -1 for those that a query's filters do not pass."""
        eligible = self.eligible
        if eligible.count(eligible[0]) == len(eligible):
            return np.where(eligible[0].mask.take(rows), rows, -1)
        return np.where([each.mask.take(some) for each, some in zip(eligible, rows, strict=True)], rows, -1)

    def passes_filters(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For pairs of a query's number and a row."""
        eligible = self.eligible
        if eligible.count(eligible[0]) == len(eligible):
            return eligible[0].mask.take(rows)
        passes = np.zeros(len(rows), bool)
        for each in set(eligible):
            is_own = np.array([other is each for other in eligible]).take(queries)
            passes[is_own] = each.mask.take(rows[is_own])
        return passes
