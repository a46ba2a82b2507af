"""ID embeddings before and after the gradient steps: graph smoothing, shrinkage and the neighbour pull."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...data.items import category_path

ROUNDS = 4
# An item in this many sessions is pulled half as hard as one in none.
HALF_PULL_SESSIONS = 15


def _normalised(vectors: np.ndarray) -> NDArray[np.float32]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def _adjacency(counts: sparse.csr_array) -> sparse.csr_array:
    degrees = counts.sum(axis=1)
    scaling = sparse.diags_array((degrees + 0.1 * degrees.mean() + 1e-6) ** -0.5)
    return sparse.csr_array(scaling @ counts @ scaling)


def pulled_together(
    embeddings: NDArray[np.float32], counts: sparse.csr_array, sessions: np.ndarray, pull: float
) -> NDArray[np.float32]:
    """Each vector turned towards its neighbours', the further the fewer `sessions` it has. Lengths stay."""
    pulls = (pull * HALF_PULL_SESSIONS / (HALF_PULL_SESSIONS + sessions)).astype(np.float32)[:, None]
    turned = _normalised(_normalised(embeddings) + pulls * _normalised(_adjacency(counts) @ embeddings))
    return turned * np.linalg.norm(embeddings, axis=1, keepdims=True)


def smoothed_vectors(
    counts: sparse.csr_array, width: int, random: np.random.Generator
) -> NDArray[np.float32]:
    """Random vectors, averaged over the co-visit graph a few times. Length 1, or 0 for an item on its embeddings."""
    adjacency = _adjacency(counts)
    vectors = _normalised(adjacency @ random.standard_normal((len(counts.indptr) - 1, width), np.float32))
    total = np.zeros_like(vectors)
    for _ in range(ROUNDS - 1):
        vectors = _normalised(adjacency @ vectors)
        total += vectors
    return _normalised(total)


def path_vectors(
    categories: Sequence[str | None], width: int, random: np.random.Generator
) -> NDArray[np.float32]:
    """Length 1: the sum of a random vector for each level of the path, so that siblings are alike."""
    levels = defaultdict(lambda: random.standard_normal(width, np.float32))
    paths = (category_path(name) or ("",) for name in categories)
    sums = [sum(levels[path[: depth + 1]] for depth in range(len(path))) for path in paths]
    return _normalised(np.array(sums))


def shrinkage_factors(counts: NDArray[np.int64], prior_count: float) -> NDArray[np.float32]:
    """The share of its ID embedding that an item with so many sessions keeps. Category and price do the rest."""
    if not prior_count:
        return np.ones(len(counts), np.float32)
    counts = counts.clip(min=0)
    return (counts / (counts + prior_count)).astype(np.float32)
