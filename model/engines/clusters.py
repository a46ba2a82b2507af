"""A large catalogue's first search on the CPU: only the clusters of items that lie near a session are read."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import faiss
import numpy as np

from ...common.arrays import along_rows, best_columns
from ...data.filters import Eligible
from .protocol import ERROR_DEVIATIONS

SAMPLE_FOR_EACH_CLUSTER, K_MEANS_ROUNDS = 40, 6
MAX_CLUSTERS = 4096  # start-up takes time in step with this
ROWS_AT_ONCE = 32_768
# It reads enough clusters to hold this share of so many best items of each trial session.
RECALL, TRIAL_ITEMS = 0.995, 20
MIN_PROBED = 8
# Beyond these shares of the clusters and of the items, a scan of every item is faster.
MAX_PROBED_SHARE, MAX_STRAY_SHARE = 0.1, 0.06
UNKNOWN = np.finfo(np.float32).max  # as an upper bound


def _parts(vectors: np.ndarray) -> Iterator[np.ndarray]:
    for first in range(0, len(vectors), ROWS_AT_ONCE):
        yield vectors[first : first + ROWS_AT_ONCE].astype(np.float32, copy=False)


class Clusters:
    """Faiss's inverted lists, with 8 bits for each value."""

    def __init__(self, vectors: np.ndarray) -> None:
        count, width = min(round(2 * math.sqrt(len(vectors))), MAX_CLUSTERS), vectors.shape[1]
        self._centres: Any = faiss.IndexFlatIP(width)
        self._index: Any = faiss.IndexIVFScalarQuantizer(
            self._centres, width, count, faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT, False
        )
        self._index.cp.niter = K_MEANS_ROUNDS
        sample = vectors[
            np.random.default_rng(0).integers(len(vectors), size=SAMPLE_FOR_EACH_CLUSTER * count)
        ]
        # The sample also sets each column's range, and what lies beyond it would be cut off.
        extremes = np.vstack([(part.min(axis=0), part.max(axis=0)) for part in _parts(vectors)])
        lowest, highest = extremes.min(axis=0), extremes.max(axis=0)
        self._index.train(np.vstack([sample, lowest, highest]))
        self._variances = ((highest - lowest) / 255) ** 2 / 12
        # A *stray* is a new or edited item that lies near no centre. Every search reads all strays.
        self._usual_nearness = np.quantile(self._nearness(sample[:ROWS_AT_ONCE].astype(np.float32)), 0.1)
        self._strays, self._stray_vectors = np.zeros(0, np.intp), np.zeros((0, width), np.float32)

    def tune(self, sessions: np.ndarray, best: np.ndarray) -> bool:
        """Choose how many clusters to read, from the `[sessions, items, width]` vectors that a scan found.

        False where the items are not clustered enough for that to pay.
        """
        centres = self._centres.reconstruct_n()
        homes = self._centres.assign(best.reshape(-1, centres.shape[1]), 1).reshape(len(sessions), -1)
        places = (-sessions @ centres.T).argsort(axis=1).argsort(axis=1)
        needed = int(np.quantile(np.take_along_axis(places, homes, 1), RECALL, method="higher")) + 1
        self._index.nprobe = max(needed, MIN_PROBED)
        return self._index.nprobe <= MAX_PROBED_SHARE * len(centres)

    def fill(self, vectors: np.ndarray) -> None:
        self._index.make_direct_map()
        for part in _parts(vectors):
            self._index.add(part)

    def _nearness(self, vectors: np.ndarray) -> np.ndarray:
        """The cosine with the nearest centre."""
        return self._centres.search(vectors, 1)[0][:, 0] / np.linalg.norm(vectors, axis=1).clip(min=1e-12)

    def follow(self, vectors: np.ndarray, changed: np.ndarray) -> bool:
        """`vectors` is the whole table, which may have grown. False once too many items fit no cluster."""
        known, moved = self._index.ntotal, vectors[changed].astype(np.float32)
        if (is_known := changed < known).any():
            self._index.update_vectors(changed[is_known].astype(np.int64), moved[is_known])
        for part in _parts(vectors[known:]):
            self._index.add(part)
        if len(changed):
            is_stray, stays = self._nearness(moved) < self._usual_nearness, ~np.isin(self._strays, changed)
            self._strays = np.concatenate([self._strays[stays], changed[is_stray]])
            self._stray_vectors = np.concatenate([self._stray_vectors[stays], moved[is_stray]])
        return len(self._strays) <= MAX_STRAY_SHARE * len(vectors)

    def search(
        self, sessions: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The eligible ones among the `size` best of all items. A stray may be there twice."""
        products, rows = self._index.search(sessions, size)
        # Where its clusters held too few items, nothing is known of the rest.
        is_short = rows[:, -1] < 0
        if len(self._strays):
            products = np.hstack([products, sessions @ self._stray_vectors.T])
            kept = best_columns(products, size)
            from_strays = self._strays[(kept - size).clip(min=0)]
            rows = np.where(kept < size, along_rows(rows, kept % size), from_strays)
            products = along_rows(products, kept)
        is_eligible = np.array([allowed.mask[some] for allowed, some in zip(eligible, rows, strict=True)])
        upper_bounds = products.min(axis=1) + ERROR_DEVIATIONS * np.sqrt(sessions**2 @ self._variances)
        return np.where(is_eligible & (rows >= 0), rows, -1), np.where(is_short, UNKNOWN, upper_bounds)
