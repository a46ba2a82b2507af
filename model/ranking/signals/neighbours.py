"""The items that were clicked soonest before and after each item, and the bonus that a session gives them.

A vector of 64 numbers places an item among its kind. This table remembers the very pairs.
"""

from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ....common.arrays import indices_in_lists

# A table is `[items, NEIGHBOURS]` of these, or `[items, 0]` for a model without. Spare entries are zeros.
ENTRY = np.dtype([("row", np.int32), ("strength", np.float32)])
NEIGHBOURS = 32  # for an item, and also for a whole session
AGE_DECAY = 0.6
# The bonus grows in step with a strength below this, and with its logarithm above.
KNEE = 0.025


class Rows(Protocol):
    """As much of an array as it takes to look rows up."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray, /, *, axis: Literal[0], mode: Literal["clip"]) -> np.ndarray: ...


class Bonuses(NamedTuple):
    rows: NDArray[np.intp]  # [sessions, NEIGHBOURS or fewer], padded with -1
    values: NDArray[np.float32]  # before the model's `neighbour_weight`


def no_neighbours(item_count: int) -> np.ndarray:
    return np.zeros((item_count, 0), ENTRY)


def _pulls(table: Rows, clicks: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each click's neighbours, and their strengths at its age. A row that the table lacks has none."""
    entries = table.take(clicks, axis=0, mode="clip")
    weights = AGE_DECAY**ages * ((clicks >= 0) & (clicks < len(table)))
    return entries["row"], entries["strength"] * weights[:, None]


def neighbour_bonuses(table: Rows, clicks: np.ndarray, lengths: np.ndarray) -> Bonuses:
    """Each session's strongest neighbours, but for its own items. `clicks` has all sessions, one after another."""
    sessions = np.arange(len(lengths)).repeat(lengths)
    rows, pulls = _pulls(table, clicks, lengths.cumsum()[sessions] - 1 - np.arange(len(clicks)))
    is_pulled, is_listed, firsts = pulls > 0, clicks >= 0, sessions << 32
    own = (firsts + clicks)[is_listed]
    pairs, numbers = np.unique(
        np.concatenate([own, (firsts[:, None] + rows)[is_pulled]]), return_inverse=True
    )
    totals = np.bincount(numbers[len(own) :], pulls[is_pulled], len(pairs)).astype(np.float32)
    totals[numbers[: len(own)]] = 0

    # Floats that are not negative sort as their bits do, so one sort orders by session and then by strength.
    sessions = pairs >> 32
    order = ((sessions << 32) - totals.view(np.int32)).argsort(kind="stable")
    places = indices_in_lists(np.bincount(sessions))
    is_kept = (places < NEIGHBOURS) & (totals[order] > 0)
    order, slots = order[is_kept], (sessions[is_kept], places[is_kept])
    shape = len(lengths), slots[1].max(initial=-1) + 1
    bonuses = Bonuses(np.full(shape, -1), np.zeros(shape, np.float32))
    bonuses.rows[slots], bonuses.values[slots] = pairs[order] & 0xFFFFFFFF, np.log1p(totals[order] / KNEE)
    return bonuses


def click_shares(table: Rows, clicks: np.ndarray, items: np.ndarray) -> np.ndarray:
    """For one session, `[items, clicks]`: the share of an item's strength that comes from each click."""
    rows, pulls = _pulls(table, clicks, np.arange(len(clicks))[::-1])
    parts = ((items[:, None, None] == rows) * pulls).sum(axis=2)
    return parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-30)
