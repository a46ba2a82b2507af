"""An inverted index of the items' TF-IDF terms. A model's part stays in its files, and edits lie over it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ...common.arrays import indices_in_lists, ranges, resized, run_starts
from ...common.row_files import Rows, mapped, rows_or_zeros
from ...data.catalogue import Catalogue
from ...data.merging import ROWS_AT_ONCE
from ...data.terms import MAX_TERMS, TERM_BITS, term_matrix

TEXT_FIELDS = "brand", "title", "description"
TEXT_TABLES: tuple[str, ...] = "terms", "postings", "like_items"
MINOR_WEIGHT = 0.25
# A search reads this many of a query's heaviest terms, and about so many eligible items of each.
SEARCHED_TERMS, POSTINGS, MAX_POSTINGS = 24, 32, 1000
# A posting is a term, a category and a row in one number. So a search can read, of a common term's items, just
# those in or near the category of the item that asks.
ROW_BITS, ITEM_BITS, ENTRY_BITS = 24, 40, 26
ROW_MASK, ENTRY_MASK = 2**ROW_BITS - 1, 2**ENTRY_BITS - 1
# An item without clicks has this many trained items with like text, each with a share.
LIKE_ITEMS, LIKE_ENTRY = 16, np.dtype([("row", np.int32), ("share", np.float16)])
LIKE_PRIOR = 0.05  # in squared cosines, so that faint matches have small shares
QUERIES_AT_ONCE = 256
# Up to this many, the postings of edited items are one run. With more runs, a search reads a few more of them.
MERGED_POSTINGS = 2**17
_EDITED = np.dtype([("terms", np.int32, MAX_TERMS), ("category", np.int32), ("like", LIKE_ENTRY, LIKE_ITEMS)])


class QueryTerms(NamedTuple):
    """Every term of the items that some queries are made of, one query's after another."""

    queries: np.ndarray
    positions: np.ndarray  # of its item, within the query
    rows: np.ndarray
    terms: np.ndarray
    weights: np.ndarray  # what another item's term adds to their cosine, before that item's scale


def _heaviest(queries: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each query's `count` heaviest entries, and their ranks. `queries` must be in order."""
    # Floats that are not negative sort as their bits do, and a plain sort is several times as fast as `argsort`.
    lightness = 2**23 - (weights.view(np.int32) >> 8)
    order = np.sort((queries << 24 | lightness) << ENTRY_BITS | np.arange(len(queries)))
    ranks = indices_in_lists(np.bincount(queries))
    is_kept = ranks < count
    return order[is_kept] & ENTRY_MASK, ranks[is_kept]


def _posting(terms: np.ndarray, categories: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.abs(terms).astype(np.int64) << ITEM_BITS | (categories & 0xFFFF) << ROW_BITS | rows


def _postings(terms: np.ndarray, categories: np.ndarray, rows: np.ndarray) -> np.ndarray:
    items, _ = slots = terms.nonzero()
    return np.sort(_posting(terms[slots], categories[rows[items]], rows[items]))


class TextIndex:
    """Wherever a method takes `categories`, they are the model's numbers, for every row."""

    def __init__(self, tables: Mapping[str, Rows], sessions: Rows) -> None:
        """`sessions` counts each item's in training."""
        self._stored, self._stored_run = mapped(tables["terms"]), mapped(tables["postings"])
        self._stored_like, self._was_clicked = tables["like_items"], mapped(sessions) > 0
        # Each row's slot in `_edited`: 0 for none, and negative while its terms are the stored ones again.
        self._slots, self._edited_count = np.zeros(len(self._stored), np.int32), 0
        self._edited = np.zeros(1, _EDITED)
        self._runs: list[np.ndarray] = []  # the postings of the edited items, each run in order
        self._idf = np.ones(2**TERM_BITS, np.float32)
        if self:
            frequencies = np.diff(self._stored_run.searchsorted(np.arange(2**TERM_BITS + 1) << ITEM_BITS))
            self._idf = np.log((len(self._stored) + 2) / (frequencies + 1), dtype=np.float32)
        self._idf[0] = 0
        self._stored_scales = np.zeros(len(self._stored), np.float32)
        for first in range(0, len(self._stored) if self else 0, ROWS_AT_ONCE):
            rows = slice(first, first + ROWS_AT_ONCE)
            self._stored_scales[rows] = self._scales_of(self._stored[rows])
        self.scales = self._stored_scales.copy()  # one over a vector's length, or 0 without text

    def __bool__(self) -> bool:
        return bool(len(self._stored_run) or self._runs)

    @classmethod
    def tables(cls, terms: np.ndarray, categories: np.ndarray, sessions: np.ndarray) -> dict[str, np.ndarray]:
        """What a bundle stores, from the items' `term_matrix`."""
        terms = terms[:, : max(1, np.count_nonzero(terms.any(axis=0)))].copy()
        new = np.flatnonzero((sessions == 0) & (terms[:, 0] != 0) & sessions.any())
        like = np.zeros((len(terms), LIKE_ITEMS if len(new) else 1), LIKE_ENTRY)
        tables = dict(
            zip(TEXT_TABLES, (terms, _postings(terms, categories, np.arange(len(terms))), like), strict=True)
        )
        if len(new):
            like[new] = cls(tables, sessions)._find_like(new, categories)
        return tables

    def _overlaid(self, stored: Rows, edited: np.ndarray, rows: np.ndarray) -> np.ndarray:
        found = rows_or_zeros(stored, rows)
        if self._edited_count and (slots := self._slots.take(rows)).max(initial=0) > 0:
            found = resized(found, [*rows.shape, edited.shape[1]])
            found[slots > 0] = edited[slots[slots > 0]]
        return found

    def terms(self, rows: np.ndarray) -> np.ndarray:
        return self._overlaid(self._stored, self._edited["terms"], rows)

    def like_items(self, rows: np.ndarray) -> np.ndarray:
        """`LIKE_ENTRY`s for each row; zeros for an item that training saw."""
        return self._overlaid(self._stored_like, self._edited["like"], rows)

    def _weights(self, terms: np.ndarray) -> np.ndarray:
        return self._idf.take(np.abs(terms)) * np.where(terms < 0, np.float32(MINOR_WEIGHT), 1)

    def _scales_of(self, terms: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(self._weights(terms), axis=1)
        return (lengths > 0) / lengths.clip(min=1e-9)

    def refresh(self, catalogue: Catalogue, rows: np.ndarray, categories: np.ndarray) -> None:
        """Follow the edits of these rows. The result depends on their values, and not on their history."""
        if len(self._slots) != catalogue.capacity:
            self._slots, self.scales = (
                resized(each, [catalogue.capacity]) for each in (self._slots, self.scales)
            )
        rows = rows[np.any([catalogue.is_edited(field, rows) for field in TEXT_FIELDS], axis=0)]
        terms, slots = (
            term_matrix(*(catalogue.values(field, rows) for field in TEXT_FIELDS)),
            self._slots[rows],
        )
        is_changed = (terms != resized(self.terms(rows), terms.shape)).any(axis=1)
        is_changed |= (slots > 0) & (self._edited["category"][np.abs(slots)] != categories[rows])
        rows, terms, slots = rows[is_changed], terms[is_changed], slots[is_changed]
        if not len(rows):
            return
        if len(outdated := rows[slots > 0]):
            runs = (run[~np.isin(run & ROW_MASK, outdated, kind="table")] for run in self._runs)
            self._runs = [run for run in runs if len(run)]
        self._slots[rows], self.scales[rows] = -np.abs(slots), self._scales_of(terms)
        differs = (terms != resized(rows_or_zeros(self._stored, rows), terms.shape)).any(axis=1)
        self._overlay(rows[differs], terms[differs], categories)

    def _overlay(self, rows: np.ndarray, terms: np.ndarray, categories: np.ndarray) -> None:
        slots = -self._slots[rows]
        added = np.count_nonzero(slots == 0)
        slots[slots == 0] = self._edited_count + 1 + np.arange(added)
        self._slots[rows], self._edited_count = slots, self._edited_count + int(added)
        if self._edited_count >= len(self._edited):
            self._edited = resized(self._edited, [2 * self._edited_count])
        self._edited["terms"][slots], self._edited["category"][slots] = terms, categories[rows]
        is_new = ~rows_or_zeros(self._was_clicked, rows)
        self._edited["like"][slots[is_new]] = self._find_like(rows[is_new], categories)
        # The logarithmic method: a posting is merged into a larger run only a few times.
        run = _postings(terms, categories, rows)
        while self._runs and len(self._runs[-1]) <= max(2 * len(run), MERGED_POSTINGS):
            run = np.sort(np.concatenate([self._runs.pop(), run]), kind="stable")
        if len(run):
            self._runs.append(run)

    def query_terms(self, rows: np.ndarray) -> QueryTerms:
        """Of `[queries, items]` rows."""
        terms = self.terms(rows)
        queries, positions, _ = slots = terms.nonzero()
        signed, rows = terms[slots], rows[queries, positions]
        weights = self._weights(signed) * self._idf.take(np.abs(signed)) * self.scales.take(rows)
        return QueryTerms(queries, positions, rows, np.abs(signed), weights)

    def _read(
        self, asked: QueryTerms, categories: np.ndarray, shares: np.ndarray, with_edits: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows in the postings of the heaviest terms, and the entry of `asked` that each is for."""
        chosen, _ = _heaviest(asked.queries, asked.weights, SEARCHED_TERMS)
        limits = (POSTINGS / shares.clip(min=POSTINGS / MAX_POSTINGS)).astype(np.int64)[asked.queries[chosen]]
        rows = asked.rows[chosen]
        own = _posting(asked.terms[chosen], categories.take(rows), rows)
        first = own >> ITEM_BITS << ITEM_BITS
        found, entries = [], []
        for run in (self._stored_run, *(self._runs if with_edits else ())):
            start, middle, end = run.searchsorted([first, own, first + 2**ITEM_BITS])
            sizes = np.minimum(end - start, limits)
            starts = np.minimum(np.maximum(middle - sizes // 2, start), end - sizes)
            found.append(run.take(ranges(starts, sizes)) & ROW_MASK)
            entries.append(chosen.repeat(sizes))
        if with_edits and self._edited_count:
            is_current = self._slots.take(found[0]) <= 0
            found[0], entries[0] = found[0][is_current], entries[0][is_current]
        return np.concatenate(found), np.concatenate(entries)

    def search(
        self,
        asked: QueryTerms,
        categories: np.ndarray,
        passes: Callable[[np.ndarray, np.ndarray], np.ndarray],
        shares: np.ndarray,
        count: int,
        *,
        with_edits: bool = True,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`[queries, count]` rows, padded with -1, and their approximate cosines.

        `passes` takes queries and rows in pairs. For each query, it lets through its share of all items.
        """
        found, cosines = np.full((len(shares), count), -1), np.zeros((len(shares), count), np.float32)
        if len(asked.queries):
            rows, entries = self._read(asked, categories, shares, with_edits)
            queries = asked.queries.take(entries)
            # One plain sort brings together the entries for each query's item.
            keys = np.sort(((queries << ROW_BITS | rows) << ENTRY_BITS | entries)[passes(queries, rows)])
            pairs = keys >> ENTRY_BITS
            is_first = run_starts(pairs)
            sums = np.bincount(is_first.cumsum() - 1, asked.weights.take(keys & ENTRY_MASK)).astype(
                np.float32
            )
            pairs = pairs[is_first]
            queries, rows = pairs >> ROW_BITS, pairs & ROW_MASK
            sums *= (self.scales if with_edits else self._stored_scales).take(rows)
            best, ranks = _heaviest(queries, sums, count)
            found[queries[best], ranks], cosines[queries[best], ranks] = rows[best], sums[best]
        return found, cosines

    def _find_like(self, rows: np.ndarray, categories: np.ndarray) -> np.ndarray:
        like, share = np.zeros((len(rows), LIKE_ITEMS), LIKE_ENTRY), self._was_clicked.mean()
        for first in range(0, len(rows) if share else 0, QUERIES_AT_ONCE):
            some, entries = (each[first : first + QUERIES_AT_ONCE] for each in (rows, like))
            entries["row"], cosines = self.search(
                self.query_terms(some[:, None]),
                categories,
                lambda _, found: rows_or_zeros(self._was_clicked, found),
                np.full(len(some), max(share, 0.25)),  # which bounds the cost of a large feed with few clicks
                LIKE_ITEMS,
                with_edits=False,  # an embedding stands for the item as training knew it
            )
            entries["share"] = cosines**2 / ((cosines**2).sum(axis=1, keepdims=True) + LIKE_PRIOR)
        return like
