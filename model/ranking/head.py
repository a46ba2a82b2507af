"""The heads, from named signals to a score. In both, `price_fit` is a separate part."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from ...common.arrays import descending_order
from ..features import Reranker, Scores
from .batch import Batch
from .components import ItemSignal, Signal, SignalGroup

Columns = dict[str, np.ndarray]  # by signal name, each `[queries, candidates]`
BOOST = "boost"  # what merchandising rules add to either head's score, where they add anything


class Head:
    """A weighted sum. Its bounds make the search for candidates exact."""

    def __init__(self, weights: Mapping[Signal, float], price_fit: Signal | None = None) -> None:
        """`price_fit` is never above 0, and a request's `price_weight` scales it."""
        self.weights, self.price_fit = weights, price_fit
        self._item_signals = [signal for signal in weights if isinstance(signal, ItemSignal)]
        self._order: tuple[list[int], np.ndarray] = [], np.zeros(0, np.intp)

    def signals(self, batch: Batch, rows: np.ndarray, known: Columns) -> Columns:
        """Every signal that it reads. `known` has the sparse ones, which come with their candidates."""
        wanted = (*self.weights, self.price_fit) if self.price_fit else self.weights
        boosts = {} if (offsets := batch.boosts(rows)) is None else {BOOST: offsets}
        return boosts | {
            each.name: known[each.name] if each.name in known else each.values(batch, rows) for each in wanted
        }

    def score(self, batch: Batch, columns: Columns) -> Scores[np.ndarray]:
        first, *others = [
            columns[signal.name] if weight == 1 else columns[signal.name] * weight
            for signal, weight in self.weights.items()
        ]
        total = sum([*others, columns[BOOST]] if BOOST in columns else others, first)
        if self.price_fit is None:
            return Scores(total, np.zeros(total.shape, total.dtype))
        fit, price_weights = (
            columns[self.price_fit.name],
            [query.options.price_weight for query in batch.queries],
        )
        if price_weights.count(1) < len(batch):
            fit = fit * np.array(price_weights, np.float32)[:, None]
        return Scores(total + fit, fit)

    def item_bias(self, rows: np.ndarray) -> np.ndarray:
        """The part of these items' scores that no session changes."""
        parts = (self.weights[signal] * signal.column[rows] for signal in self._item_signals)
        return sum(parts, np.zeros(len(rows), np.float32))

    def order_by_bias(self) -> np.ndarray:
        """Every row, highest bias first. It is sorted again only after an item signal has changed."""
        revisions = [signal.revision for signal in self._item_signals]
        if revisions != self._order[0]:
            self._order = (
                revisions,
                descending_order(self.item_bias(np.arange(len(self._item_signals[0].column)))),
            )
        return self._order[1]

    @cached_property
    def slack(self) -> float:
        """The most that an item which no source names can score beyond its similarity and bias."""
        return sum(max(weight * end for end in each.value_range) for each, weight in self.weights.items())


class LearnedHead:
    """A reranker for the linear head's best candidates. An item's score does not depend on the others."""

    def __init__(self, reranker: Reranker, groups: Sequence[SignalGroup]) -> None:
        """Its signals are the linear head's, and those of the groups."""
        self._indices, self._groups = {name: index for index, name in enumerate(reranker.signals)}, groups
        self._run = reranker.run

    def inputs(self, batch: Batch, rows: np.ndarray, known: Columns) -> np.ndarray:
        """`[signals, queries, candidates]`"""
        columns, indices = np.zeros((len(self._indices), *rows.shape), np.float32), self._indices
        named = [
            known.items(),
            *(zip(each.names, each.columns(batch, rows), strict=False) for each in self._groups),
        ]
        for pairs in named:
            for name, column in pairs:
                if name in indices:
                    columns[indices[name]] = column
        return columns

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return self._run(inputs.reshape(len(inputs), -1)).reshape(inputs.shape[1:])
