"""The last-write-wins merge of edits, which serving, retraining and compaction all use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from ..common.arrays import offsets_of, resized, run_starts
from .edits import ID, Edits, JsonColumn

# Arrays by row have spare rows at the end, up to a multiple of this.
ROW_MULTIPLE = 1024
ROWS_AT_ONCE = 16_384
_NULL = b"null,"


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


def _groups(layers: np.ndarray) -> list[tuple[int, NDArray[np.intp]]]:
    """Each distinct layer, with the indices at which it stands."""
    if not len(layers):
        return []
    if (layers == layers[0]).all():
        return [(layers.item(0), np.arange(len(layers)))]
    order = layers.argsort(kind="stable")
    return [
        (layers.item(some[0]), some)
        for some in np.split(order, np.flatnonzero(run_starts(layers[order]))[1:])
    ]


class Winners(NamedTuple):
    """For one field and each row, where the newest write is."""

    times: NDArray[np.float64]
    layers: NDArray[np.int32]  # the number of its `Edits`; 0 for none
    indices: NDArray[np.int32]  # within those


class MergedEdits:
    """Points at the newest write of each item's fields. No value is copied, so mapped files stay shared."""

    def __init__(self, layers: Iterable[Edits] = ()) -> None:
        self.index, self.capacity = IdIndex(), 0
        self._winners: dict[str, Winners] = {}
        self._layers: dict[int, Edits] = {}
        self._pointers: Counter[int] = Counter()  # into each layer, which is let go with the last of them
        self._numbers = count(1)
        self._reserve()
        for edits in layers:
            for first in range(0, len(edits), ROWS_AT_ONCE):
                self.merge(edits, slice(first, first + ROWS_AT_ONCE))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def fields(self) -> list[str]:
        return [field for field in self._winners if field != ID]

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
                before = self._column(field, rows[some]).cells(np.arange(len(some)))
                pairs = zip(before, column.cells(first + some), strict=True)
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
        formers = winners.layers[rows]
        for former, some in _groups(formers[formers > 0]):
            self._pointers[former] -= len(some)
            if not self._pointers[former]:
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

    def _gather(self, field: str, rows: np.ndarray) -> tuple[bytes, NDArray[np.int64]]:
        """The cells' texts joined, and their sizes. Cells that are adjacent in one layer are copied together."""
        texts: dict[int, Any] = {0: _NULL * len(rows)}
        sizes = np.full(len(rows), len(_NULL))
        if field not in self._winners or not len(rows):
            return texts[0], sizes
        starts = np.arange(len(rows)) * len(_NULL)
        layers, indices = self._winners[field].layers[rows], self._winners[field].indices[rows]
        for layer, some in _groups(layers):
            if layer:
                column = self._layers[layer].columns[field]
                texts[layer], starts[some] = column.text.data, column.offsets[indices[some]]
                sizes[some] = column.offsets[indices[some] + 1] - starts[some]
        ends, is_first = starts + sizes, run_starts(layers)
        is_first[1:] |= starts[1:] != ends[:-1]
        is_last = np.append(is_first[1:], True)
        runs = zip(layers[is_first].tolist(), starts[is_first].tolist(), ends[is_last].tolist(), strict=True)
        return b"".join([texts[layer][start:end] for layer, start, end in runs]), sizes

    def _column(self, field: str, rows: np.ndarray) -> JsonColumn:
        text, sizes = bytearray(), np.empty(len(rows), np.int64)
        for first in range(0, len(rows), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            cells, sizes[part] = self._gather(field, rows[part])
            text += cells
        return JsonColumn(np.frombuffer(text, np.uint8), offsets_of(sizes))

    def values(self, field: str, rows: np.ndarray) -> list[Any]:
        return orjson.loads(b"[%b]" % self._gather(field, rows)[0][:-1])

    def packed(self, rows: np.ndarray | None = None, file_time: float | None = None) -> Edits:
        """The newest writes of these rows, by default of all, as one `Edits`."""
        rows = np.arange(len(self)) if rows is None else rows
        columns = {field: self._column(field, rows) for field in (ID, *self.fields)}
        return Edits(columns, {field: self.times(field, rows) for field in self.fields}, file_time)
