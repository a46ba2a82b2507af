"""The last-write-wins merge of edits, which serving, retraining and compaction all use."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from ..common.arrays import resized, run_starts
from .edits import ID, Edits, JsonColumn

# Arrays by row have spare rows at the end, up to a multiple of this.
ROW_MULTIPLE = 1024
ROWS_AT_ONCE = 16_384


class IdIndex:
    """From item ids to rows, by sorted 64-bit hashes: 12 bytes an item, where a dictionary takes about 130.

    Among 10 million ids, the chance that any two collide is about 3 in a million.
    """

    def __init__(self) -> None:
        self._hashes, self._rows = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def __len__(self) -> int:
        return len(self._rows)

    def _locate(self, item_ids: Sequence[str]) -> tuple[np.ndarray, NDArray[np.intp]]:
        hashes = np.fromiter(map(hash, item_ids), np.int64, len(item_ids))
        if not len(self):
            return hashes, np.full(len(hashes), -1)
        indices = self._hashes.searchsorted(hashes)
        is_found = self._hashes.take(indices, mode="clip") == hashes
        return hashes, np.where(is_found, self._rows.take(indices, mode="clip"), np.intp(-1))

    def find(self, item_ids: Sequence[str]) -> NDArray[np.intp]:
        """-1 for an unknown id."""
        return self._locate(item_ids)[1]

    def find_one(self, item_id: str) -> int:
        index = self._hashes.searchsorted(key := hash(item_id))
        return self._rows.item(index) if index < len(self) and self._hashes.item(index) == key else -1

    def add(self, item_ids: Sequence[str]) -> NDArray[np.intp]:
        """The rows of these distinct ids. New ones take the next rows, in order."""
        hashes, rows = self._locate(item_ids)
        if len(new := np.flatnonzero(rows < 0)):
            rows[new] = len(self) + np.arange(len(new))
            new = new[hashes[new].argsort()]
            indices = self._hashes.searchsorted(hashes[new])
            self._hashes = np.insert(self._hashes, indices, hashes[new])
            self._rows = np.insert(self._rows, indices, rows[new])
        return rows


class Winners(NamedTuple):
    """For one field and each row, where the newest write is."""

    times: NDArray[np.float64]
    layers: NDArray[np.int32]  # the number of its `Edits`; 0 for none
    indices: NDArray[np.int32]  # within those


class MergedEdits:
    """Points at the newest write of each item's fields. No value is copied, so mapped files stay shared."""

    def __init__(self) -> None:
        self.index, self.capacity = IdIndex(), 0
        self._winners: dict[str, Winners] = {}
        self._layers: dict[int, Edits] = {}
        self._pointers: Counter[int] = Counter()  # into each layer, which is let go with the last of them
        self._numbers = count(1)

    def __len__(self) -> int:
        return len(self.index)

    def _field(self, field: str) -> Winners:
        if field not in self._winners:
            self._winners[field] = Winners(*(np.zeros(self.capacity, kind) for kind in ("f8", "i4", "i4")))
        return self._winners[field]

    def _reserve(self) -> None:
        if len(self) >= self.capacity:
            self.capacity = -(-max(len(self) + 1, self.capacity * 9 // 8) // ROW_MULTIPLE) * ROW_MULTIPLE
            for field, arrays in self._winners.items():
                self._winners[field] = Winners(*(resized(each, [self.capacity]) for each in arrays))

    def merge(self, edits: Edits, part: slice = slice(None), *, compare: bool = False) -> NDArray[np.intp]:
        """Take the writes that are newer than the known ones. With `compare`, returns the rows that changed."""
        first, end, _ = part.indices(len(edits))
        known, number = len(self), next(self._numbers)
        rows = self.index.add(edits.columns[ID].between(first, end))
        self._reserve()
        is_changed = rows >= known
        for field, column in edits.columns.items():
            winners = self._field(field)
            times = np.ones(len(rows)) if field == ID else edits.times[field][first:end]
            is_newer = times > winners.times[rows]
            if compare and len(some := np.flatnonzero(is_newer & ~is_changed)):
                pairs = zip(self._cells(field, rows[some]), column.cells(first + some), strict=True)
                is_changed[some] = [old != new for old, new in pairs]
                is_changed[some] |= winners.times[rows[some]] == 0
            # The same write in a file takes the place of one in memory, or in a file that it has superseded.
            wins = np.flatnonzero(
                (times >= winners.times[rows]) & (times > 0) if edits.is_mapped else is_newer
            )
            self._point(winners, rows[wins], times[wins], number, first + wins)
        if self._pointers[number]:
            self._layers[number] = edits
        return rows[is_changed]

    def _point(
        self, winners: Winners, rows: np.ndarray, times: np.ndarray, layer: int, indices: np.ndarray
    ) -> None:
        if not len(rows):
            return
        self._pointers[layer] += len(rows)
        for former, lost in zip(
            *(each.tolist() for each in np.unique_counts(winners.layers[rows])), strict=True
        ):
            self._pointers[former] -= lost
            if former and not self._pointers[former]:
                del self._pointers[former], self._layers[former]
        winners.times[rows], winners.layers[rows], winners.indices[rows] = times, layer, indices

    def times(self, field: str, rows: np.ndarray) -> NDArray[np.float64]:
        """0 where the field was never written, and for the row -1."""
        return self._winners[field].times[rows] if field in self._winners else np.zeros(len(rows))

    def value(self, field: str, row: int) -> Any:
        """None where the field was never written."""
        winners = self._winners.get(field)
        if winners is None or not (layer := winners.layers.item(row)):
            return None
        return self._layers[layer].columns[field][winners.indices.item(row)]

    def _cells(self, field: str, rows: np.ndarray) -> list[bytes]:
        cells = np.full(len(rows), b"null", object)
        if field in self._winners and len(rows):
            layers, indices = self._winners[field].layers[rows], self._winners[field].indices[rows]
            order = layers.argsort(kind="stable")
            for some in np.split(order, np.flatnonzero(run_starts(layers[order]))[1:]):
                if layer := layers.item(some[0]):
                    found = self._layers[layer].columns[field].cells(indices[some])
                    cells[some] = np.fromiter(found, object, len(found))
        return cells.tolist()

    def values(self, field: str, rows: np.ndarray) -> list[Any]:
        if field in self._winners and len(rows) > 1:
            layers, indices = self._winners[field].layers[rows], self._winners[field].indices[rows]
            if layers[0] and (layers == layers[0]).all() and (np.diff(indices) == 1).all():
                return (
                    self._layers[layers.item(0)].columns[field].between(indices.item(0), indices.item(-1) + 1)
                )
        return orjson.loads(b"[%b]" % b",".join(self._cells(field, rows)))

    def packed(self, rows: np.ndarray | None = None, file_time: float | None = None) -> Edits:
        """The newest writes of these rows, by default of all, as one `Edits`."""
        rows = np.arange(len(self)) if rows is None else rows
        columns = {
            field: JsonColumn.of_cells(self._cells(field, rows)) for field in {ID: None} | self._winners
        }
        return Edits(columns, {field: self.times(field, rows) for field in columns if field != ID}, file_time)
