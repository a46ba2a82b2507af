"""Tables in NumPy files, which processes share through the system's file cache."""

import os
import weakref
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

# A mapping counts as a worker's memory, and Linux maps up to 2 MB around each row that is read.
MAX_MAPPED_BYTES = 2**25
FEW_ROWS = 1024


class Rows(Protocol):
    """As much of an array as it takes to look rows up."""

    def __len__(self) -> int: ...

    def take(self, indices: np.ndarray, /, *, axis: Literal[0], mode: Literal["clip"]) -> np.ndarray: ...


def rows_or_zeros(table: Rows, rows: np.ndarray) -> np.ndarray:
    """Zeros for a row that the table lacks, and for -1."""
    found = table.take(rows, axis=0, mode="clip")
    found[(rows < 0) | (rows >= len(table))] = 0
    return found


def whole(table: Rows) -> np.ndarray:
    return table.take(np.arange(len(table)), axis=0, mode="clip")


def mapped(table: Rows) -> np.ndarray:
    """The table as an array, without a copy."""
    return table.mapped() if isinstance(table, RowFile) else np.asarray(table)


class RowFile:
    """A table that stays in its file."""

    def __init__(self, path: Path, table: np.memmap) -> None:
        self._file = path.open("rb", buffering=0)  # kept open, since the bundle may be pruned while it serves
        weakref.finalize(self, self._file.close)
        self._shape, self._dtype, self._offset = table.shape, table.dtype, table.offset
        self._row_bytes = table.strides[0]

    def __len__(self) -> int:
        return self._shape[0]

    def mapped(self) -> np.ndarray:
        return np.asarray(np.memmap(self._file, self._dtype, "r", self._offset, self._shape))

    def take(self, indices: np.ndarray, /, *, axis: Literal[0], mode: Literal["clip"]) -> np.ndarray:
        rows = indices.clip(0, len(self) - 1)
        if rows.size > FEW_ROWS:
            return self.mapped()[rows]
        descriptor, size = self._file.fileno(), self._row_bytes
        parts = [os.pread(descriptor, size, self._offset + row * size) for row in rows.ravel().tolist()]
        return np.frombuffer(bytearray().join(parts), self._dtype).reshape(*rows.shape, *self._shape[1:])


def open_rows(path: Path) -> Rows:
    table = np.load(path, mmap_mode="r")
    return np.asarray(table) if table.nbytes <= MAX_MAPPED_BYTES else RowFile(path, table)
