"""Session-kNN, a recommender that needs no training, and a full ranking for any baseline that scores every item."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from ...common.arrays import Indexes, key_matrix
from ...data.log import Sessions
from .ranking import MISS, Samples

# From a padded matrix of item rows to blocks of its sessions' scores for the whole catalogue, in order.
Baseline = Callable[[Indexes], Iterator[Tensor]]

PREFIXES_AT_ONCE = 1024
SCORES_AT_ONCE = 2**21  # small enough to stay in the processor's cache
NEIGHBOURS = 100
# These bound the work, however large the log and however long a robot's session.
MAX_EVENTS = 5_000_000
MAX_SESSIONS_PER_ITEM = 500
MAX_SESSION_CLICKS = 100
# The most that popularity adds to a score: less than any one neighbour gives.
TIE_BREAK = 1e-3


def _withhold(scores: Tensor, offered: NDArray[np.bool_], groups: np.ndarray | None) -> None:
    """Minus infinity for what is not offered, and for all but the best of a group, as in the pipeline."""
    scores.index_fill_(1, torch.from_numpy(np.flatnonzero(~offered)), -torch.inf)
    if groups is not None and groups.any():
        codes = torch.as_tensor(groups, dtype=torch.int64).expand_as(scores)
        best = scores.new_full((len(scores), groups.max() + 1), -torch.inf)
        best.scatter_reduce_(1, codes, scores, "amax")
        scores.masked_fill_((codes > 0) & (scores < best.gather(1, codes)), -torch.inf)


def popularity_ranks(
    samples: Samples, popularity: np.ndarray, offered: NDArray[np.bool_], groups: np.ndarray | None = None
) -> NDArray[np.int32]:
    """Each target's rank among all items, with ties against it. `groups` has each item's code, or 0."""
    scores = popularity.astype(np.float64)
    _withhold(torch.from_numpy(scores[None]), offered, groups)
    ranks = np.where(scores > -np.inf, len(scores) - np.sort(scores).searchsorted(scores), MISS)
    return np.append(ranks, MISS).take(samples.targets, mode="clip").astype(np.int32)


def baseline_ranks(
    samples: Samples,
    baseline: Baseline,
    popularity: np.ndarray,
    offered: NDArray[np.bool_],
    groups: np.ndarray | None = None,
) -> NDArray[np.int32]:
    """As `popularity_ranks`, which also ranks the samples that have no prefix."""
    ranks = popularity_ranks(samples, popularity, offered, groups)
    waiting = np.flatnonzero((samples.ends >= samples.begins) & (samples.targets < len(offered)))
    for first in range(0, len(waiting), PREFIXES_AT_ONCE):
        chosen = waiting[first : first + PREFIXES_AT_ONCE]
        for scores in baseline(key_matrix(samples.clicks, samples.begins[chosen], samples.ends[chosen])):
            block, chosen = chosen[: len(scores)], chosen[len(scores) :]
            _withhold(scores, offered, groups)
            of_target = scores.gather(1, torch.as_tensor(samples.targets[block, None]))
            # Counting what is below the target makes a score that is not a number a miss.
            below = scores.lt_(of_target).sum(1).long().numpy()
            ranks[block] = np.where(of_target[:, 0] == -torch.inf, MISS, len(offered) - below)
    return ranks


def _item_sets(rows: np.ndarray, items: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """1 where a row has an item, however often."""
    sets = sparse.csr_array((np.ones(len(items), np.float32), (rows, items)), shape=shape)
    sets.data[:] = 1
    return sets


def _kept(matrix: sparse.csr_array, keep: NDArray[np.bool_]) -> sparse.csr_array:
    """The matrix with only some of its stored entries."""
    indices = np.flatnonzero(keep)
    parts = matrix.data[indices], matrix.indices[indices], indices.searchsorted(matrix.indptr)
    return sparse.csr_array(parts, shape=matrix.shape)


def _among_last(offsets: np.ndarray, count: int) -> NDArray[np.bool_]:
    """Whether each entry is one of the last `count` in its stretch between two offsets."""
    return np.arange(offsets[-1]) >= np.repeat(offsets[1:] - count, np.diff(offsets))


def _largest_in_each_row(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    keep = np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(np.diff(matrix.indptr) > count):
        begin, end = matrix.indptr[row : row + 2]
        keep[begin + matrix.data[begin:end].argpartition(-count)[:-count]] = False
    return _kept(matrix, keep)


def session_knn(sessions: Sessions, popularity: np.ndarray, neighbours: int = NEIGHBOURS) -> Baseline:
    """An item scores the summed cosine similarity of the nearest past sessions that clicked it.

    Sessions are compared as sets of items, and an item is matched only with the newest sessions that had it.
    """
    item_count = len(popularity)
    oldest = int(sessions.offsets.searchsorted(len(sessions.items) - MAX_EVENTS))
    sessions = sessions.between(oldest, len(sessions))
    session_of = np.repeat(np.arange(len(sessions)), sessions.lengths)
    # A session of one click would be the nearest neighbour of many, and has no next click to offer.
    used = _among_last(sessions.offsets, MAX_SESSION_CLICKS) & (sessions.lengths > 1)[session_of]
    items_of = _item_sets(session_of[used], sessions.items[used], (len(sessions), item_count))
    sessions_of = sparse.csr_array(items_of.T)
    sessions_of = _kept(sessions_of, _among_last(sessions_of.indptr, MAX_SESSIONS_PER_ITEM))
    sessions_of.data /= np.sqrt(np.diff(items_of.indptr)[sessions_of.indices])
    indices = np.unique(popularity, return_inverse=True)[1]
    tie_breaks = torch.from_numpy((TIE_BREAK * indices / item_count).astype(np.float32))
    block_size = max(1, SCORES_AT_ONCE // item_count)

    def score(keys: Indexes) -> Iterator[Tensor]:
        is_known = (keys >= 0) & (keys < item_count)
        prefixes = _item_sets(is_known.nonzero()[0], keys[is_known], (len(keys), item_count))
        # The prefix's own size is left out of the cosine, since it changes no order.
        votes = sparse.csr_array(_largest_in_each_row(prefixes @ sessions_of, neighbours) @ items_of)
        for first in range(0, len(keys), block_size):
            yield torch.from_numpy(votes[first : first + block_size].toarray()).add_(tie_breaks)

    return score
