"""Array helpers: growing and gathering, and ragged lists that lie end to end in one array."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.int64]


def resized(array: np.ndarray, shape: Sequence[int], fill: float = 0) -> np.ndarray:
    """A copy whose first dimensions have grown to `shape`."""
    full_shape = (*shape, *array.shape[len(shape) :])
    # Zeros take no memory until they are written to.
    grown = np.full(full_shape, fill, array.dtype) if fill else np.zeros(full_shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def flat_indices(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of these columns of each row, for `take`."""
    return columns + np.arange(0, matrix.size, matrix.shape[1])[:, None]


def along_rows(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`take_along_axis` on axis 1, at a third of its cost."""
    return matrix.take(flat_indices(matrix, columns))


def best_columns(matrix: np.ndarray, count: int) -> np.ndarray:
    """Where each row's `count` highest values are, in no order."""
    return matrix.argpartition(-count, axis=1)[:, -count:]


def descending_order(values: np.ndarray) -> Indexes:
    """A stable `argsort` from the highest value down, as one plain sort, which is several times as fast."""
    bits = (0 - values.astype(np.float32)).view(np.int32).astype(np.int64)
    # Floats sort as their bits do, but the negative ones backwards.
    return np.sort(np.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32 | np.arange(len(values))) & 0xFFFFFFFF


def offsets_of(sizes: np.ndarray) -> Indexes:
    """List `i` is `offsets[i] : offsets[i + 1]`."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, sizes: np.ndarray) -> Indexes:
    """`sizes[i]` consecutive numbers from each `starts[i]`."""
    numbers = (starts + sizes - sizes.cumsum()).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def indices_in_lists(sizes: np.ndarray) -> Indexes:
    """0 for the first entry of each list, 1 for the next, and so on."""
    return ranges(np.zeros_like(sizes), sizes)


def run_starts(values: np.ndarray) -> NDArray[np.bool_]:
    """Where a run of equal values begins."""
    starts = np.empty(len(values), bool)
    starts[:1] = True
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def run_sizes(is_start: NDArray[np.bool_]) -> Indexes:
    return np.diff(np.flatnonzero(is_start), append=len(is_start))


def ranks_in_groups(groups: np.ndarray, priority: np.ndarray) -> Indexes:
    """Each entry's rank among those of its group: 0 for the highest priority, and the earlier first in a tie."""
    if priority.dtype == np.float32 and groups.dtype == np.int32:  # two plain sorts are several times as fast
        order = descending_order(priority)
        order = order[np.sort(groups[order].astype(np.int64) << 32 | np.arange(len(order))) & 0xFFFFFFFF]
    else:
        order = np.lexsort((-priority, groups))
    sizes = run_sizes(run_starts(groups[order]))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = indices_in_lists(sizes)
    return ranks


def order_in_groups(groups: np.ndarray, values: NDArray[np.float32]) -> Indexes:
    """By group, and then from the highest value down. Floats that are not negative sort as their bits do."""
    return ((groups << 32) - values.view(np.int32)).argsort(kind="stable")


def pieces(sizes: np.ndarray, limit: int) -> list[slice]:
    """Consecutive lists in batches that hold about `limit` entries, for work in bounded memory."""
    firsts = np.flatnonzero(run_starts(offsets_of(sizes)[:-1] // limit)).tolist()
    return [slice(first, end) for first, end in zip(firsts, [*firsts[1:], len(sizes)], strict=False)]


def key_matrix(items: np.ndarray, begins: np.ndarray, ends: np.ndarray, width: int = 0) -> Indexes:
    """`items[begin : end + 1]` for each pair, padded to the longest, or to `width`."""
    events = begins[:, None] + np.arange(max(width, int((ends - begins).max()) + 1))
    return np.where(events <= ends[:, None], items.take(events, mode="clip"), -1).astype(np.int64)
