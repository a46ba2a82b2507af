"""A large catalogue's first shortlist on the CPU: only the clusters of items that lie near a session are read."""

import math
from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np

from ..filters import Eligible
from .protocol import ERROR_DEVIATIONS

SAMPLE_FOR_EACH_CLUSTER, K_MEANS_ROUNDS = 40, 6
MAX_CLUSTERS = 4096  # start-up takes time in step with this
ROWS_AT_ONCE = 32_768
# It reads enough clusters to hold this share of so many best items of each trial session.
RECALL, TRIAL_ITEMS = 0.995, 20
MIN_PROBED = 8
# Beyond this share of the clusters, a scan of every item is faster.
MAX_PROBED_SHARE = 0.15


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
        lowest, highest = vectors.min(axis=0), vectors.max(axis=0)
        self._index.train(np.vstack([sample, lowest, highest]))
        self._variances = ((highest - lowest) / 255) ** 2 / 12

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
        for first in range(0, len(vectors), ROWS_AT_ONCE):
            self._index.add(vectors[first : first + ROWS_AT_ONCE])

    def follow(self, vectors: np.ndarray, changed: np.ndarray) -> None:
        """`vectors` is the whole table, which may have grown."""
        changed = changed[changed < self._index.ntotal]
        if len(changed):
            self._index.update_vectors(changed.astype(np.int64), vectors[changed])
        if len(vectors) > self._index.ntotal:
            self._index.add(vectors[self._index.ntotal :])

    def shortlist(
        self, sessions: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The eligible ones among the `size` best of all items."""
        products, rows = self._index.search(sessions, size)
        is_found = rows >= 0
        is_eligible = np.array([allowed.mask[some] for allowed, some in zip(eligible, rows, strict=True)])
        # Where its clusters held too few items, nothing is known of the rest.
        lowest = np.where(is_found[:, -1], products[:, -1], np.finfo(np.float32).max)
        ceilings = lowest + ERROR_DEVIATIONS * np.sqrt(sessions**2 @ self._variances)
        return np.where(is_found & is_eligible, rows, -1), ceilings
