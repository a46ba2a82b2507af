"""From scored candidates to a reply's items: each query's rules get those whose place is certain, best first."""

from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ...common.arrays import flat_indices
from ..features import Scores
from .batch import Batch
from .head import Columns
from .rules import Pick, Rules
from .signals.live import LiveInputs

# Firm evidence alone says which items are among the first so many. A few sessions can only reorder them.
GUARDED_PLACES = 10
SPARE_CANDIDATES = 8  # for those that the rules refuse


class Scored(NamedTuple):
    """A stage's candidates. Arrays are `[queries, candidates]`, and a row of -1 scores minus infinity."""

    rows: np.ndarray
    signals: Columns
    scores: Scores[np.ndarray]
    certain: list[int]  # how many of each query's best may be picked
    has_more: Sequence[bool]
    inputs: np.ndarray | None = None  # the learned head's
    firm: np.ndarray | None = None  # the totals without the weak evidence of live counts
    live_inputs: LiveInputs | None = None


def _rounded(scores: np.ndarray) -> list[Any]:
    """As replies give them. Adding zero turns -0.0 into 0.0."""
    return (scores.round(4) + 0.0).tolist()


def _offers(
    rules: Sequence[Rules], scored: Scored, by: np.ndarray, limit: int
) -> Iterator[tuple[Rules, Iterator[Pick]]]:
    """The candidates in the order of `by`, for each of the rules while it has fewer picks than `limit`."""
    order = np.argsort(-by, axis=1, kind="stable")
    # Most replies are full after their first few candidates, and the rest need not become Python values.
    usual = min(limit, max(len(each.picks) + each.missing for each in rules)) + SPARE_CANDIDATES
    for start, end in ((0, usual), (usual, None)):
        counts = [
            count - start if each.missing and len(each.picks) < limit else 0
            for each, count in zip(rules, scored.certain, strict=True)
        ]
        if max(counts) > 0:
            best = flat_indices(by, order[:, start:end])
            parts = _rounded(np.array([part.take(best) for part in scored.scores], np.float64))
            for each, count, rows, scores, fits in zip(
                rules, counts, scored.rows.take(best).tolist(), *parts, strict=True
            ):
                if count > 0:
                    yield each, zip(rows[:count], scores, fits, strict=False)


def pick(batch: Batch, scored: Scored) -> None:
    rules, total = [query.rules for query in batch.queries], scored.scores.total
    if scored.firm is not None:
        for each, offered in _offers(rules, scored, scored.firm, GUARDED_PLACES):
            each.take(offered, GUARDED_PLACES)
            each.picks.sort(key=itemgetter(1), reverse=True)
        # A reply's scores must still fall.
        floors = [[each.picks[:GUARDED_PLACES][-1][1] if each.picks else np.inf] for each in rules]
        scored = scored._replace(scores=scored.scores._replace(total=np.minimum(total, floors)))
    for each, offered in _offers(rules, scored, total, np.iinfo(np.int32).max):
        each.take(offered)
