"""What the pipeline asks of an engine. Everything goes in and comes out as NumPy arrays."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ...data.filters import Eligible
from ..features import Encoding, ItemFeatures

# A search looks first for the best blocks of this many items, then inside them.
BLOCK = 16
# The upper bound lies this many standard deviations of the rounding error above the last row found.
ERROR_DEVIATIONS = 4
# How many a source is first asked for, which nearly always fills a reply.
FIRST_CANDIDATES = 96


class Engine(Protocol):
    def reserve(self, capacity: int) -> None:
        """Make room for this many rows in the item table: the catalogue's capacity."""
        ...

    def embed(self, items: ItemFeatures[np.ndarray]) -> np.ndarray: ...

    def set_items(self, rows: np.ndarray, vectors: np.ndarray) -> None: ...

    def item_vectors(self, rows: np.ndarray) -> np.ndarray: ...

    def prepare(self, sessions: np.ndarray, eligible: Eligible) -> None:
        """Once the catalogue is in: get the search ready for session vectors like these."""
        ...

    def encode(self, keys: np.ndarray, items: ItemFeatures[np.ndarray]) -> Encoding[np.ndarray]:
        """`keys` is `[sessions, positions]` of rows of `items`, padded with -1."""
        ...

    def search(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each session vector, up to `size` eligible rows with about the highest inner product, padded with
        -1, and an upper bound on that of all the other eligible rows. Each must have more than `size`."""
        ...

    def products(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of `[sessions, n, width]` vectors with the items of `[sessions, candidates]` rows. -1 gives 0."""
        ...

    def head(self, columns: np.ndarray) -> np.ndarray:
        """The learned head's score for each candidate of `[signals, candidates]`."""
        ...
