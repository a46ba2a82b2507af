"""The catalogue as a model sees it: each item's features, and its vector in the engine's search index."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...common.arrays import along_rows, best_columns, resized
from ...common.row_files import rows_or_zeros
from ...data.catalogue import Catalogue
from ...data.filters import Eligible
from ...data.items import category_path
from ..engines.protocol import Engine
from ..features import Encoding, ItemFeatures
from .live_items import LiveItems
from .steering import Steering
from .text_index import QUERIES_AT_ONCE, TextIndex
from .variants import SharedRows, Variants

if TYPE_CHECKING:
    from ..bundle import Bundle
    from ..network.trained import TrainedModel

# Both have a `config`, a `vocabulary`, `id_embeddings`, `price_slopes`, the signals' `tables`, the linear head's
# `weights`, the learned head's `signals`, and `contexts`.
Model: TypeAlias = "Bundle | TrainedModel"

# The default network leaves the last column of its vectors at zero. The index keeps there the item's bias, which
# is the part of a score that no session changes, so that a search by inner product takes it into account. It is
# divided by this, to have about the size of the other columns when they are rounded to 8 bits.
BIAS_SCALE = 5.0
PATH_LEVELS = 4  # a deeper path has its first three, and itself
SESSIONS_TABLE = "sessions"  # only a model with a learned head has it
GATHERED_ROWS = 2048  # so few eligible items are scored directly, without a scan of all
START_LENGTH = 1.3  # since a mean of vectors is shorter than they are


@lru_cache(maxsize=2**14)
def _path_codes(category: str | None) -> tuple[int, ...]:
    path = category_path(category)
    levels = [path[:depth] for depth in range(1, min(len(path), PATH_LEVELS))] + [path]
    return *(hash(level) | 1 for level in levels), *[0] * (PATH_LEVELS - len(levels))


class ItemIndex:
    """The catalogue must start with the model's items, in their order."""

    def __init__(self, model: Model, engine: Engine, catalogue: Catalogue) -> None:
        self.model, self.engine, self.catalogue = model, engine, catalogue
        self._has_bias_column = model.config.architecture == "default"
        self._highest_unindexed_bias = 0.0
        self.is_trained, self.is_readable, self.is_placed = np.zeros((3, 0), bool)
        self._features = [np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)]
        sessions = model.tables.get(SESSIONS_TABLE)
        self.variants = Variants(catalogue, sessions)
        self.text = None if sessions is None else TextIndex(model.tables, sessions)
        self.steering: Steering | None = None
        self.live: LiveItems | None = None
        self.trained_embeddings = SharedRows(model.id_embeddings, self.variants)
        self.paths = np.zeros(
            (1, 0), np.int64
        )  # [levels, rows] see `path_codes`; only as deep as any item needs

    def id_embeddings(self, rows: np.ndarray) -> np.ndarray:
        """An item that training never saw starts from those with like text, or else from zero."""
        return self._started(self.trained_embeddings[rows], rows)

    def _started(self, found: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Fills in the rows' trained embeddings, in place."""
        if self.text and len(new := np.flatnonzero(~self.is_trained.take(rows))):
            for some in np.array_split(new, -(-len(new) // QUERIES_AT_ONCE)):
                like = self.text.like_items(rows[some])
                shares = START_LENGTH * like["share"].astype(np.float32)[:, None]
                found[some] = (shares @ rows_or_zeros(self.model.id_embeddings, like["row"]))[:, 0]
        return found

    def features(self, rows: np.ndarray) -> ItemFeatures[np.ndarray]:
        return ItemFeatures(self.id_embeddings(rows), *(column.take(rows) for column in self._features))

    @property
    def categories(self) -> np.ndarray:
        """By the model's numbers."""
        return self._features[0]

    @property
    def percentiles(self) -> np.ndarray:
        return self._features[2]

    def path_codes(self, categories: Sequence[str | None]) -> np.ndarray:
        """`[PATH_LEVELS, items]`: a code for each level from the top, then 0. No category is a level of its own."""
        vocabulary = self.model.vocabulary
        if vocabulary.follows_paths:
            return np.array([*map(_path_codes, categories)]).T
        return resized(vocabulary.category_numbers(categories)[None] + 1, [PATH_LEVELS])

    def refresh(self, rows: np.ndarray, bias: np.ndarray) -> None:
        """Follow the catalogue in these rows."""
        catalogue = self.catalogue
        if len(self.is_readable) != catalogue.capacity:
            self.is_trained, self.is_readable, self.is_placed, *self._features = (
                resized(each, [catalogue.capacity])
                for each in (self.is_trained, self.is_readable, self.is_placed, *self._features)
            )
            self.engine.reserve(catalogue.capacity)
        categories = catalogue.values("category", rows)
        items = self.model.vocabulary.features(
            self.trained_embeddings[rows], categories, catalogue.prices[rows]
        )
        self.is_trained[rows] = items.id_embedding.any(axis=1)
        self.is_readable[rows], self.is_placed[rows] = items.is_readable(), items.is_placed()
        for column, values in zip(self._features, items[1:], strict=True):
            column[rows] = values
        if self.text is not None:
            self.text.refresh(catalogue, rows, self.categories)
            described = rows[self.text.scales[rows] > 0]
            self.is_readable[described] = self.is_placed[described] = True
            self._started(items.id_embedding, rows)
        paths = self.path_codes(categories)
        shape = max(len(self.paths), int(paths.any(axis=1).sum())), catalogue.capacity
        if shape != self.paths.shape:
            self.paths = resized(self.paths, shape)
        self.paths[:, rows] = paths[: len(self.paths)]
        vectors = self.engine.embed(items)
        if self._has_bias_column:
            vectors[:, -1] = bias / BIAS_SCALE
        else:
            self._highest_unindexed_bias = max(self._highest_unindexed_bias, float(bias.max()))
        self.engine.set_items(rows, vectors)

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
        few, narrow = (
            max(size, min(GATHERED_ROWS, len(self.catalogue) // 16)),
            defaultdict[Eligible, list[int]](list),
        )
        for index, allowed in enumerate(eligible):
            if allowed.count <= few:
                narrow[allowed].append(index)
        if not narrow:
            rows, bounds = self.engine.search(queries, eligible, size)
        else:
            width = min(size, max(allowed.count for allowed in eligible))
            rows, bounds = np.full((len(eligible), width), -1), np.full(len(eligible), -np.inf)
            for allowed, own in narrow.items():
                if allowed.count <= size:
                    rows[own, : allowed.count] = allowed.rows
                else:
                    products = queries[own] @ self.engine.item_vectors(allowed.rows).T
                    best = best_columns(products, size)
                    rows[own], bounds[own] = allowed.rows.take(best), along_rows(products, best).min(axis=1)
            if wide := [index for index, allowed in enumerate(eligible) if allowed.count > few]:
                rows[wide], bounds[wide] = self.engine.search(
                    queries[wide], [eligible[i] for i in wide], size
                )
        return rows, bounds + self._highest_unindexed_bias
