"""Choosing, by the linear head, the candidates that are worth the learned head's signals."""

from typing import NamedTuple

import numpy as np

from ...common.arrays import along_rows, best_columns, flat_indices, ranks_in_groups
from ..engines.protocol import FIRST_CANDIDATES
from .batch import Batch

SHORTLIST_SHARE = 5 / 8  # of the size that the sources are asked for
# Under a cap, a category keeps twice as many candidates and so many more. Beyond this size, it grows with that.
SPARE_IN_CATEGORY, THINNED_SIZE = 3, 16 * FIRST_CANDIDATES
A_PLACE = 5


class Shortlist(NamedTuple):
    rows: np.ndarray
    indices: np.ndarray  # flat ones, into the candidates' arrays
    certain: np.ndarray
    has_more: np.ndarray


def _surplus(batch: Batch, rows: np.ndarray, scores: np.ndarray, size: int) -> np.ndarray | None:
    """The candidates that are too far down their category to be picked under `max_per_category`."""
    caps = [query.options.max_per_category or 0 for query in batch.queries]
    if not any(caps):
        return None
    growth, limits = max(1, size // THINNED_SIZE), np.array(caps)[:, None]
    categories = batch.index.catalogue.categories.column.take(rows)
    groups = categories + (categories.max() + 1) * np.arange(len(rows), dtype=np.int32)[:, None]
    ranks = ranks_in_groups(groups.ravel(), scores.astype(np.float32).ravel()).reshape(rows.shape)
    surplus = (ranks >= (2 * limits + SPARE_IN_CATEGORY) * growth) & (categories > 0)
    # Of the rest, a few for each place will do.
    wanted = [[min(A_PLACE * query.options.k * growth, rows.shape[1]) - 1] for query in batch.queries]
    lowest = -along_rows(np.sort(-np.where(surplus, -np.inf, scores), axis=1), np.array(wanted))
    return (surplus | (scores < lowest)) & (limits > 0) & (rows >= 0)


def shortlist(
    batch: Batch, rows: np.ndarray, scores: np.ndarray, is_certain: np.ndarray, named: int, size: int
) -> Shortlist | None:
    """The first `named` columns, and the best of the others; None for all. It overwrites `scores`."""
    width = int(SHORTLIST_SHARE * size)
    if rows.shape[1] <= named + width:
        return None
    is_thinned = np.False_
    if (surplus := _surplus(batch, rows, scores, size)) is not None:
        surplus[:, :named] = False
        rows, is_certain, is_thinned = np.where(surplus, -1, rows), is_certain & ~surplus, surplus.any(axis=1)
        scores[surplus] = -np.inf
    counts, certain = (rows[:, named:] >= 0).sum(axis=1), is_certain.sum(axis=1)
    is_cut = counts > width
    scores[:, :named] = np.inf
    best = flat_indices(
        scores, np.sort(best_columns(scores, named + min(width, counts.max(initial=1))), axis=1)
    )
    return Shortlist(
        rows.take(best), best, np.where(is_cut, np.minimum(certain, width), certain), is_cut | is_thinned
    )
