"""The top of the model's ranking, without running the scoring head on the whole catalogue.

Beyond the few items that have a bonus, a score is an inner product plus a `price_fit` of 0 at best. So
whatever scores above the inner products that a shortlist left out is in its exact place. Where that does not
fill a reply, the shortlist grows. An engine that reads only some clusters of items can miss a rare one.
"""

from collections.abc import Sequence

import numpy as np

from ...common.arrays import along_rows
from ..engines.protocol import FIRST_CANDIDATES, Engine
from ..features import Encoding
from .rules import Selection, rounded

GROWTH = 4
CANDIDATES_AT_ONCE = 2**16


class Ranker:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def fill(
        self, selections: Sequence[Selection], encoding: Encoding[np.ndarray], favoured: np.ndarray
    ) -> None:
        """`favoured` has the item of each of the encoding's bonuses, or -1."""
        waiting, size = list(range(len(selections))), FIRST_CANDIDATES
        while waiting:
            ready = [index for index in waiting if 2 * selections[index].missing <= size]
            waiting = [index for index in waiting if 2 * selections[index].missing > size]
            at_once = max(1, CANDIDATES_AT_ONCE // size)
            for first in range(0, len(ready), at_once):
                some = ready[first : first + at_once]
                part = (
                    encoding if len(some) == len(selections) else Encoding(*(each[some] for each in encoding))
                )
                has_more = self._round([selections[index] for index in some], part, favoured[some], size)
                for index, more in zip(some, has_more, strict=True):
                    if more and selections[index].missing:
                        selections[index].narrow()
                        waiting.append(index)
            waiting.sort()
            size *= GROWTH

    def _shortlists(
        self, selections: Sequence[Selection], vectors: np.ndarray, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows, padded with -1, and the ceiling on what they leave out."""
        eligible = [selection.eligible for selection in selections]
        wide = [index for index, allowed in enumerate(eligible) if allowed.count > size]
        if len(wide) == len(eligible):
            return self._engine.search(vectors, eligible, size)
        width = size if wide else max(allowed.count for allowed in eligible)
        rows, upper_bounds = np.full((len(eligible), width), -1), np.full(len(eligible), -np.inf)
        for index, allowed in enumerate(eligible):
            if allowed.count <= size:
                rows[index, : allowed.count] = allowed.rows
        if wide:
            rows[wide], upper_bounds[wide] = self._engine.search(
                vectors[wide], [eligible[i] for i in wide], size
            )
        return rows, upper_bounds

    def _round(
        self, selections: Sequence[Selection], encoding: Encoding[np.ndarray], favoured: np.ndarray, size: int
    ) -> list[bool]:
        """Offer each selection what is certain, and say whether it has eligible items left."""
        listed, upper_bounds = self._shortlists(selections, encoding.vector, size)
        # In order, so that equal scores come out the same way in any batch.
        listed = np.sort(listed, axis=1)
        is_favoured = (listed[:, None, :] == favoured[:, :, None]).any(axis=1)
        is_allowed = np.array(
            [each.eligible.mask[rows] for each, rows in zip(selections, favoured, strict=True)]
        )
        rows = np.concatenate([np.where(is_allowed, favoured, -1), np.where(is_favoured, -1, listed)], 1)
        places = np.where(favoured >= 0, np.arange(favoured.shape[1]), -1)
        weights = np.array([selection.price_weight for selection in selections], np.float32)
        scores = self._engine.score(encoding, np.maximum(rows, 0), places, weights)

        total = np.where(rows >= 0, scores.total, -np.inf)
        certain = (total > upper_bounds[:, None]).sum(axis=1).tolist()
        order = np.argsort(-total, axis=1, kind="stable")
        # Most replies are full after their first few candidates, and the rest need not become Python values.
        usual = max(selection.missing for selection in selections) + 8
        for start, end in ((0, usual), (usual, None)):
            if any(each.missing and count > start for each, count in zip(selections, certain, strict=True)):
                columns = order[:, start:end]
                parts = (rounded(along_rows(part, columns)) for part in (total, scores.price_fit))
                lists = zip(selections, certain, along_rows(rows, columns).tolist(), *parts, strict=True)
                for selection, count, best, totals, fits in lists:
                    if selection.missing:
                        selection.offer(zip(best[: max(0, count - start)], totals, fits, strict=False))
        return np.isfinite(upper_bounds).tolist()
