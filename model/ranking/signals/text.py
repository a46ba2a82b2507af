"""TF-IDF likeness of brands, titles and descriptions, as signals and as a source."""

from itertools import pairwise
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from ....data.counting import session_counts
from ....data.items import ItemTable
from ....data.log import Sessions
from ....data.terms import TERM_BITS, term_matrix
from ...config import ModelConfig
from ...vocabulary import Vocabulary
from ..batch import Batch
from ..components import Candidates, SignalGroup, Source, Tables
from ..item_index import ItemIndex
from ..text_index import MINOR_WEIGHT, TEXT_FIELDS, QueryTerms, TextIndex
from .likeness import last_and_mean

if TYPE_CHECKING:
    from ..head import Head

READ_CLICKS = 8
CANDIDATES = 32
USUAL_COSINE = 0.4


def _asked(batch: Batch) -> QueryTerms:
    if QueryTerms not in batch.memo:
        assert batch.index.text is not None
        batch.memo[QueryTerms] = batch.index.text.query_terms(batch.inputs.recent[:, :READ_CLICKS])
    return batch.memo[QueryTerms]


def like_items(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the eligible rows with text most like its clicks', best first, and their cosines."""
    if like_items not in batch.memo:
        index, asked = batch.index, _asked(batch)
        assert index.text is not None
        asked = asked._replace(
            weights=asked.weights * last_and_mean(batch)[asked.queries, 1, asked.positions]
        )
        shares = np.array([query.rules.eligible.count for query in batch.queries]) / len(index.catalogue)
        batch.memo[like_items] = index.text.search(
            asked, index.categories, batch.passes_filters, shares, CANDIDATES
        )
    return batch.memo[like_items]


class TextLikeness(SignalGroup, Source):
    """The cosine to the last click, and the decayed mean of those to all.

    The third signal is the second again where the candidate or the last click has no clicks in training. A fit
    may find text of no use beside clicks, and that must not take it from the items that have nothing else.
    """

    names = "text_of_last", "text_of_session", "text_when_new"
    priors = MappingProxyType(dict(zip(names, (2.0, 3.0, 7.0), strict=True)))
    is_shortlisted, candidate_count = True, CANDIDATES

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        assert index.text is not None
        self._text = index.text
        # One query's two weights, by signed term. Zeros take no memory until they are written to.
        self._dense = np.zeros(2 ** (TERM_BITS + 1), np.complex64)

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        terms, categories = term_matrix(*map(items.column, TEXT_FIELDS)), items.column("category")
        numbers = Vocabulary(categories, [None] * len(items)).category_numbers(categories)
        return TextIndex.tables(terms, numbers, session_counts(sessions, len(items)))

    def columns(self, batch: Batch, rows: np.ndarray) -> list[np.ndarray]:
        if not self._text:
            return []
        asked, terms = _asked(batch), self._text.terms(rows)
        # A complex number holds both weights, so that one look-up gives them.
        shares = last_and_mean(batch)[asked.queries, :, asked.positions] * asked.weights[:, None]
        weights = (shares.view(np.complex64) * np.array([1, MINOR_WEIGHT], np.float32)).ravel()
        signed = (asked.terms[:, None] * np.array([1, -1])).ravel()
        ends = 2 * asked.queries.searchsorted(np.arange(len(rows) + 1))
        cosines, ones = np.empty(rows.shape, np.complex64), np.ones(terms.shape[2], np.complex64)
        for number, (start, end) in enumerate(pairwise(ends.tolist())):
            np.add.at(self._dense, signed[start:end], weights[start:end])
            cosines[number] = self._dense.take(terms[number]) @ ones
            self._dense[signed[start:end]] = 0
        scales, last = self._text.scales.take(rows), batch.inputs.recent[:, :1]
        cosines *= scales
        is_new, follows_new = (~self.index.is_trained.take(each) for each in (rows, last))
        # Among trained items, a new one gains only by more than usual likeness, or a large feed would flood them.
        competes = is_new & (scales > 0) & (~follows_new & (self._text.scales.take(last) > 0))
        when_new = cosines.imag * (is_new | follows_new) - np.float32(USUAL_COSINE) * competes
        return [cosines.real, cosines.imag, when_new]

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        if not self._text:
            return Candidates(np.full((len(batch), 0), -1))
        return Candidates(like_items(batch)[0][:, : self.candidate_count].copy())


class SetLikeness(TextLikeness):
    """The mean cosine to a set's items. Only orders can show that like items are bought together."""

    names, priors = ("text_of_set",), MappingProxyType({})
    candidate_count = 20
