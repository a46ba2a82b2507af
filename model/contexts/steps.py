"""Patterns encoded as rows of steps. A step adds an item, which opens a new element or joins the last one."""

from collections.abc import Iterable

import numpy as np

# A step is twice its item's row, plus 1 if it joins. Rows are padded with this, whose item is -1 too.
NO_STEP = -2

Elements = tuple[tuple[int, ...], ...]


def items_of(steps: np.ndarray) -> np.ndarray:
    return steps >> 1


def lengths_of(steps: np.ndarray) -> np.ndarray:
    return (steps >= 0).sum(axis=-1)


def elements_of(steps: Iterable[int]) -> Elements:
    elements: list[tuple[int, ...]] = []
    for step in steps:
        if step >= 0:
            elements.append((*elements.pop(), step >> 1) if step & 1 else (step >> 1,))
    return tuple(elements)


def written(elements: Iterable[Iterable[str]]) -> str:
    return " → ".join(map(" + ".join, elements))


def is_subsequence(part: Elements, whole: Elements) -> bool:
    rest = iter(whole)
    return all(any(set(element) <= set(other) for other in rest) for element in part)
