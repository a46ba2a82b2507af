"""`strategy=context`: items by how the mined patterns that a session begins go on, and by what segments favour."""

from typing import TYPE_CHECKING

import numpy as np

from ....data.events import interests
from ...contexts.lifts import Lifts
from ...contexts.matching import Evidence, Matcher, Matches
from ..batch import Batch, Query
from ..components import Candidates, SparseSignal
from ..item_index import ItemIndex

if TYPE_CHECKING:
    from ..head import Head


class _LogAmounts(SparseSignal):
    """The logarithm of some items' amounts."""

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self.lifts = Lifts(index.model.contexts)

    def segments(self, query: Query) -> list[int]:
        return self.lifts.known(query.options.context) if query.options.context else []

    def _ranking(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        """Rows, best first, and their amounts."""
        raise NotImplementedError

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        rows, values = [], []
        for query in batch.queries:
            ranked, amounts = self._ranking(query)
            passing = query.rules.eligible.mask.take(ranked).nonzero()[0][: size + 1]
            rows.append(ranked[passing])
            values.append(np.log(amounts[passing]))
            if len(passing) and self.index.steering and query.steering and query.steering.tiers:
                # A boosted item counts as just below the last one that has any amount.
                boosted = self.index.steering.boosted_rows(query.rules.eligible, query.steering, size // 4)
                boosted = boosted[~np.isin(boosted, rows[-1])][: size // 2]
                known = dict(zip(ranked.tolist(), np.log(amounts).tolist(), strict=True))
                own = [known.get(row, np.log(amounts[-1]) - 1) for row in boosted.tolist()]
                rows[-1], values[-1] = np.concatenate([boosted, rows[-1]]), np.r_[own, values[-1]]
        return Candidates.of_lists(rows, size, values)


class PatternEvidence(_LogAmounts):
    name = "pattern_evidence"

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self._matcher = Matcher(index.model.contexts)

    def matched(self, query: Query) -> tuple[Matches, Evidence]:
        if Evidence not in query.memo:
            recent = interests(query.events)[-self._matcher.max_clicks :]
            matches = self._matcher.match([self.catalogue.row(event.item_id) for event in recent])
            evidence = self._matcher.evidence(matches)
            for segment in self.segments(query):
                evidence = self.lifts.applied(segment, evidence)
            query.memo[Evidence] = matches, evidence
        return query.memo[Evidence]

    def _ranking(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        return self.matched(query)[1].ranking()


class SegmentFavourites(_LogAmounts):
    name = "segment_favourites"

    def _ranking(self, query: Query) -> tuple[np.ndarray, np.ndarray]:
        segments = self.segments(query)
        return self.lifts.favourites(tuple(segments)) if segments else (np.zeros(0, np.intp), np.zeros(0))
