"""Which of the catalogue's rows have a category, a group or some tags, as masks."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ..common.arrays import resized

# Up to this many comparisons of the whole column are faster than one look-up for each row.
FEW_NAMES = 8


class Index:
    """Numbers each distinct value as it arrives, and keeps each row's number."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._column = np.zeros(0, np.int32)

    def reserve(self, capacity: int) -> None:
        self._column = resized(self._column, [capacity])

    def set(self, rows: np.ndarray, values: Sequence[Hashable]) -> None:
        for value in dict.fromkeys(values):
            if value not in self._numbers:
                self._add(value)
        self._column[rows] = list(map(self._numbers.__getitem__, values))

    def _add(self, value: Any) -> None:
        self._numbers[value] = len(self._numbers)


class NameIndex(Index):
    def having_any(self, names: Iterable[str]) -> np.ndarray:
        wanted = [self._numbers[name] for name in names if name in self._numbers]
        if len(wanted) > FEW_NAMES:
            passes = np.zeros(len(self._numbers), bool)
            passes[wanted] = True
            return passes.take(self._column)
        mask = np.zeros(len(self._column), bool)
        for number in wanted:
            mask |= self._column == number
        return mask


class TagIndex(Index):
    """Its values are whole tuples of tags, which many items share."""

    def __init__(self) -> None:
        super().__init__()
        self._holding: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))

    def _add(self, value: tuple[str, ...]) -> None:
        for tag in set(value):
            self._holding[tag].append(len(self._numbers))
        super()._add(value)

    def having(self, all_of: frozenset[str], none_of: frozenset[str]) -> np.ndarray:
        found = np.zeros(len(self._numbers), np.int16)
        for tag in all_of & self._holding.keys():
            found[np.asarray(self._holding[tag])] += 1
        for tag in none_of & self._holding.keys():
            found[np.asarray(self._holding[tag])] = -1
        return (found == len(all_of)).take(self._column)
