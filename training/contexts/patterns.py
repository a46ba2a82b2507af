"""Frequent patterns, with their occurrences in the sequence database."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...common.arrays import Indexes, offsets_of, ranges

PER_OCCURRENCE = ("ends", "is_first", "shares")


@dataclass(frozen=True)
class Patterns:
    steps: NDArray[np.int32]
    # Sums over the sequences that contain the pattern. Over the sum of all time weights, the first two are its
    # frequency and its weight.
    support: NDArray[np.float64]  # of t
    mass: NDArray[np.float64]  # of t · share / N
    promptness: NDArray[np.float64]  # of t / gap², where the gap is the elements up to the last item
    sequences: Indexes  # of 1
    family: Indexes  # equal for the patterns of one length that grew from one pattern
    sizes: Indexes  # how many occurrences it has
    # The occurrences, pattern by pattern and in the database's order.
    ends: NDArray[np.int32]  # the entry of the last item
    is_first: NDArray[np.bool_]  # in its sequence
    shares: NDArray[np.float32]  # of the sequence's quantity that the pattern's items have

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def offsets(self) -> Indexes:
        return offsets_of(self.sizes)

    def take(self, numbers: np.ndarray) -> "Patterns":
        indices = ranges(self.offsets[numbers], self.sizes[numbers])
        return Patterns(
            *(
                getattr(self, field.name).take(indices if field.name in PER_OCCURRENCE else numbers, axis=0)
                for field in fields(self)
            )
        )

    @classmethod
    def joined(cls, parts: Sequence["Patterns"]) -> "Patterns":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))
