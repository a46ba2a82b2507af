"""A request while it is being ranked, and a batch of them with the work that its sources and signals share."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.events import Event
from ..features import Encoding
from .item_index import ItemIndex
from .rules import Rules
from .session_input import EncoderInput, SessionInput

if TYPE_CHECKING:
    from .request import RankingRequest


class Query:
    """A request's working state. Once the pipeline is done, it is the result: `rules.picks` has the items."""

    __slots__ = ("_input", "because", "details", "events", "index", "memo", "options", "rules", "strategy")

    def __init__(self, request: "RankingRequest", index: ItemIndex, *, reads_session: bool = True) -> None:
        self.options, self.index = request.options, index
        self.events: Sequence[Event] = request.events if reads_session else ()  # what the ranking may go by
        self.rules = Rules(index.catalogue, request)
        self._input: SessionInput | None = None
        self.memo: dict[object, Any] = {}  # what a source or signal has worked out for this request
        self.strategy: str | None = None  # which one answered
        self.because: list[list[dict[str, Any]]] = []  # for the first picks
        self.details: dict[str, Any] = {}  # further fields of the reply

    @property
    def input(self) -> SessionInput:
        if self._input is None:
            self._input = SessionInput.of(self.events, self.index)
        return self._input

    def reading(self, session: SessionInput) -> "Query":
        """A copy for which the network reads another session."""
        other = copy(self)
        other._input, other.memo = session, {}
        return other


class Batch:
    def __init__(self, queries: Sequence[Query], index: ItemIndex) -> None:
        self.queries, self.index = queries, index
        self.memo: dict[object, Any] = {}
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

    @cached_property
    def inputs(self) -> EncoderInput:
        return EncoderInput.of([query.input for query in self.queries], self.index)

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
        eligible = [query.rules.eligible for query in self.queries]
        if eligible.count(eligible[0]) == len(eligible):
            return np.where(eligible[0].mask.take(rows), rows, -1)
        return np.where([each.mask.take(some) for each, some in zip(eligible, rows, strict=True)], rows, -1)

    def passes_filters(self, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For pairs of a query's number and a row."""
        eligible = [query.rules.eligible for query in self.queries]
        if eligible.count(eligible[0]) == len(eligible):
            return eligible[0].mask.take(rows)
        passes = np.zeros(len(rows), bool)
        for each in set(eligible):
            is_own = np.array([other is each for other in eligible]).take(queries)
            passes[is_own] = each.mask.take(rows[is_own])
        return passes
