"""Array helpers that the catalogue and the engines share."""

from collections.abc import Sequence

import numpy as np


def resized(array: np.ndarray, shape: Sequence[int], fill: float = 0) -> np.ndarray:
    """A copy whose first dimensions have grown to `shape`."""
    full_shape = (*shape, *array.shape[len(shape) :])
    # Zeros take no memory until they are written to.
    grown = np.full(full_shape, fill, array.dtype) if fill else np.zeros(full_shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def along_rows(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`take_along_axis` on axis 1, at a third of its cost."""
    return matrix.take(columns + np.arange(0, matrix.size, matrix.shape[1])[:, None])


def best_columns(matrix: np.ndarray, count: int) -> np.ndarray:
    """Where each row's `count` highest values are, in no order."""
    return matrix.argpartition(-count, axis=1)[:, -count:]
