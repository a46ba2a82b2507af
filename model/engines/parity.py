"""A parity check: an engine on a GPU answers trial sessions as the CPU does, or it does not serve."""

import numpy as np

from ...common.errors import PasbrError
from ...data.filters import Eligible
from ..features import ItemFeatures
from .protocol import FIRST_CANDIDATES, Engine

# Each shape comes often enough to be run plainly, captured as a CUDA graph, and replayed on other inputs.
ROUNDS = 5
SESSION_COUNTS, SHORT_SESSION = (1, 16), 3
TOLERANCE = 5e-3  # as a share of the largest value
# A search rounds its products. These are shares of the largest that a session's could be.
MAX_MISS, MAX_SLACK = 0.01, 0.1
ROWS_AT_ONCE = 2**16


def _require(holds: bool | np.bool_, what: str) -> None:
    if not holds:
        raise PasbrError(
            f"The GPU and the CPU disagree on {what} in a trial, so the model is not run on this GPU. "
            "Check the driver, or use --device cpu."
        )


def _require_close(got: np.ndarray, expected: np.ndarray, what: str) -> None:
    margin = TOLERANCE * np.abs(expected).max(initial=1)
    _require(got.shape == expected.shape and np.allclose(got, expected, 0, margin), what)


def _trial_keys(random: np.random.Generator, items: int, count: int, length: int) -> np.ndarray:
    """Sessions of up to `length` clicks, each on a few items so that some repeat."""
    keys = (random.integers(items, size=(count, 1)) + random.integers(length, size=(count, length))) % items
    lengths = np.r_[length, random.integers(1, length + 1, count - 1)]
    return np.where(np.arange(length) < lengths[:, None], keys, -1)


def check_network(engine: Engine, cpu: Engine, items: ItemFeatures[np.ndarray], max_clicks: int) -> None:
    """Raises `PasbrError` unless both embed these items, and encode sessions of them, alike."""
    _require_close(engine.embed(items), cpu.embed(items), "the items' vectors")
    random = np.random.default_rng(0)
    for count, length in zip(SESSION_COUNTS, (min(SHORT_SESSION, max_clicks), max_clicks), strict=True):
        for _ in range(ROUNDS):
            keys = _trial_keys(random, len(items.category), count, length)
            used = np.unique(keys[keys >= 0])
            inputs = (
                np.where(keys >= 0, used.searchsorted(keys), -1),
                ItemFeatures(*(column[used] for column in items)),
            )
            for got, expected in zip(engine.encode(*inputs), cpu.encode(*inputs), strict=True):
                _require_close(got, expected, "the sessions' vectors")


def _best_left_out(
    engine: Engine, sessions: np.ndarray, eligible: Eligible, found: np.ndarray
) -> tuple[np.ndarray, float]:
    """By a scan on the CPU: each session's highest product outside `found`, and the longest vector's length."""
    best, longest = np.full(len(sessions), -np.inf), 0.0
    for rows in np.array_split(eligible.rows, -(-eligible.count // ROWS_AT_ONCE)):
        vectors = engine.item_vectors(rows)
        products = sessions @ vectors.T
        numbers, columns = np.nonzero((found >= rows[0]) & (found <= rows[-1]))
        products[numbers, rows.searchsorted(found[numbers, columns])] = -np.inf
        best = np.maximum(best, products.max(axis=1))
        longest = max(longest, float(np.linalg.norm(vectors, axis=1).max()))
    return best, longest


def check_search(engine: Engine, sessions: np.ndarray, eligible: Eligible) -> None:
    """Raises `PasbrError` unless the engine finds and scores these session vectors' best items as NumPy does."""
    size = min(FIRST_CANDIDATES, eligible.count - 1)
    if size < 1:
        return
    random, trials = np.random.default_rng(0), []
    for count in np.repeat(SESSION_COUNTS, ROUNDS).tolist():
        vectors = random.choice(sessions, count)
        rows, bounds = engine.search(vectors, [eligible] * count, size)
        _require(((rows >= 0) & eligible.mask.take(rows, mode="clip")).all(), "which items are on sale")
        products = vectors[:, None] @ engine.item_vectors(rows).transpose(0, 2, 1)
        _require_close(engine.products(vectors[:, None], rows), products, "the items' scores")
        trials.append((vectors, rows, bounds, products[:, 0].min(axis=1)))
    vectors, rows, bounds, worst_found = map(np.concatenate, zip(*trials, strict=True))
    left_out, longest = _best_left_out(engine, vectors, eligible, rows)
    scales = longest * np.linalg.norm(vectors, axis=1)
    is_bounded = (left_out <= bounds + MAX_MISS * scales) & (bounds <= worst_found + MAX_SLACK * scales)
    _require(is_bounded.all(), "the best items")
