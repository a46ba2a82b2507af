"""The catalogue as a model sees it: each item's features, and its vector in the engine's search index."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...common.arrays import resized
from ...common.row_files import rows_or_zeros
from ...data.catalogue import Catalogue
from ...data.filters import Eligible
from ..engines.protocol import Engine
from ..features import Encoding, ItemFeatures

if TYPE_CHECKING:
    from ..bundle import Bundle
    from ..network.trained import TrainedModel

# Both have a `config`, a `vocabulary`, `id_embeddings`, the signals' `tables`, the head's `weights` and `contexts`.
Model: TypeAlias = "Bundle | TrainedModel"

# The default network leaves the last column of its vectors at zero. The index keeps there the item's bias, which
# is the part of a score that no session changes, so that a search by inner product takes it into account. It is
# divided by this, to have about the size of the other columns when they are rounded to 8 bits.
BIAS_SCALE = 5.0


class ItemIndex:
    """The catalogue must start with the model's items, in their order."""

    def __init__(self, model: Model, engine: Engine, catalogue: Catalogue) -> None:
        self.model, self.engine, self.catalogue = model, engine, catalogue
        self._has_bias_column = model.config.architecture == "default"
        self._highest_unindexed_bias = 0.0
        self.is_readable, self.is_placed = np.zeros(0, bool), np.zeros(0, bool)
        self._features = [np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)]

    def id_embeddings(self, rows: np.ndarray) -> np.ndarray:
        """Zero for an item that the model lacks, and for -1."""
        return rows_or_zeros(self.model.id_embeddings, rows)

    def features(self, rows: np.ndarray) -> ItemFeatures[np.ndarray]:
        return ItemFeatures(self.id_embeddings(rows), *(column.take(rows) for column in self._features))

    def categories(self, rows: np.ndarray) -> np.ndarray:
        """By the model's numbers."""
        return self._features[0].take(rows)

    def refresh(self, rows: np.ndarray, bias: np.ndarray) -> None:
        """Follow the catalogue in these rows."""
        catalogue = self.catalogue
        if len(self.is_readable) != catalogue.capacity:
            self.is_readable, self.is_placed, *self._features = (
                resized(each, [catalogue.capacity])
                for each in (self.is_readable, self.is_placed, *self._features)
            )
            self.engine.reserve(catalogue.capacity)
        categories = catalogue.values("category", rows)
        items = self.model.vocabulary.features(self.id_embeddings(rows), categories, catalogue.prices[rows])
        self.is_readable[rows], self.is_placed[rows] = items.is_readable(), items.is_placed()
        for column, values in zip(self._features, items[1:], strict=True):
            column[rows] = values
        vectors = self.engine.embed(items)
        if self._has_bias_column:
            vectors[:, -1] = bias / BIAS_SCALE
        else:
            self._highest_unindexed_bias = max(self._highest_unindexed_bias, float(bias.max()))
        self.engine.set_items(rows, vectors, items)

    def _queries(self, encoding: Encoding[np.ndarray]) -> np.ndarray:
        queries = encoding.vector.copy()
        if self._has_bias_column:
            queries[:, -1] = BIAS_SCALE
        return queries

    def tune(self, trial_sessions: Encoding[np.ndarray], eligible: Eligible) -> None:
        self.engine.prepare(self._queries(trial_sessions), eligible)

    def search(
        self, encoding: Encoding[np.ndarray], eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Maximum inner product search: rows padded with -1, and a bound on similarity plus bias for the rest."""
        queries = self._queries(encoding)
        wide = [index for index, allowed in enumerate(eligible) if allowed.count > size]
        if len(wide) == len(eligible):
            rows, bounds = self.engine.search(queries, eligible, size)
        else:
            width = size if wide else max(allowed.count for allowed in eligible)
            rows, bounds = np.full((len(eligible), width), -1), np.full(len(eligible), -np.inf)
            for index, allowed in enumerate(eligible):
                if allowed.count <= size:
                    rows[index, : allowed.count] = allowed.rows
            if wide:
                rows[wide], bounds[wide] = self.engine.search(
                    queries[wide], [eligible[i] for i in wide], size
                )
        return rows, bounds + self._highest_unindexed_bias
