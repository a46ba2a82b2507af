"""Edits: values of item fields, each with the time at which it was written, in a packed columnar form.

The same bytes travel through the store and lie in files, which processes map into memory and so share.
"""

import mmap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ..common.errors import PasbrError
from ..common.files import require_format
from .items import LISTED, ItemTable

FORMAT_VERSION = 2  # 1 was a JSON document of `Writes`
ID = "item_id"
# The time of a value that a click log gave: before any items file or live edit. 0 means never written.
LONG_AGO = 1.0
_DTYPES = {np.float64: "F64", np.int64: "I64", np.uint8: "U8"}

# For each item and field, its value and time.
Writes = Mapping[str, Mapping[str, Sequence[Any]]]


class JsonColumn:
    """Values as JSON texts laid end to end, each followed by a comma, so that a run of them parses in one call."""

    def __init__(self, text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> None:
        self.text, self.offsets = text, offsets
        # Single cells are several times as fast through memory views as through arrays.
        self._text, self._offsets = text.data, offsets.data.cast("B").cast("q")

    @classmethod
    def of(cls, values: Iterable[Any]) -> "JsonColumn":
        text, offsets = bytearray(), [0]
        for value in values:
            text += orjson.dumps(value)
            text += b","
            offsets.append(len(text))
        return cls(np.frombuffer(text, np.uint8), np.array(offsets, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Any:
        return orjson.loads(self._text[self._offsets[index] : self._offsets[index + 1] - 1])

    def cells(self, indices: np.ndarray) -> list[bytes]:
        spans = zip(self.offsets[indices].tolist(), self.offsets[indices + 1].tolist(), strict=True)
        return [bytes(self._text[start:end]) for start, end in spans]

    def between(self, first: int = 0, end: int | None = None) -> list[Any]:
        run = self._text[
            self._offsets[first] : self._offsets[len(self) if end is None else min(end, len(self))]
        ]
        return orjson.loads(b"[%b]" % run[:-1])


@dataclass(frozen=True)
class Edits:
    columns: dict[str, JsonColumn]  # the ids, each of them once, and the fields that any of the items has
    times: dict[str, NDArray[np.float64]]  # for each field, in epoch seconds; 0 where an item lacks it
    file_time: float | None = None  # of the items file that these came from
    is_mapped: bool = False  # it lies in a file, and takes none of this process's own memory

    def __len__(self) -> int:
        return len(self.columns[ID])

    @classmethod
    def of(cls, writes: Writes) -> "Edits":
        columns, times = {ID: JsonColumn.of(writes)}, {}
        for field in dict.fromkeys(field for edit in writes.values() for field in edit):
            pairs = [edit.get(field, (None, 0)) for edit in writes.values()]
            columns[field] = JsonColumn.of(value for value, _ in pairs)
            times[field] = np.array([time for _, time in pairs], np.float64)
        return cls(columns, times)

    @classmethod
    def of_table(cls, table: ItemTable) -> "Edits":
        """An items file counts as written at its modification time, for the items and fields that it has."""
        fields = {LISTED: [None] * len(table)} | table.fields
        from_log = np.full(len(table), LONG_AGO)
        from_file = np.where(table.column(LISTED), max(table.file_time or 0, LONG_AGO), from_log)
        times = {field: from_file if field in (*table.file_fields, LISTED) else from_log for field in fields}
        columns = {field: JsonColumn.of(values) for field, values in ({ID: table.ids} | fields).items()}
        return cls(columns, times | (table.times or {}), table.file_time)

    def values(self, field: str) -> list[Any]:
        return self.columns[field].between() if field in self.columns else [None] * len(self)

    def table(self) -> ItemTable:
        fields = {field: self.values(field) for field in self.times}
        return ItemTable(self.values(ID), fields, file_time=self.file_time, times=self.times)

    def _buffers(self) -> list[bytes | memoryview]:
        """The safetensors layout, without a copy. Wider types come first, so that every array is aligned."""
        arrays: dict[str, np.ndarray] = {f"{field}.times": times for field, times in self.times.items()}
        arrays |= {f"{field}.offsets": column.offsets for field, column in self.columns.items()}
        arrays |= {f"{field}.text": column.text for field, column in self.columns.items()}
        about = {"format_version": FORMAT_VERSION, "fields": list(self.times), "file_time": self.file_time}
        header: dict[str, Any] = {"__metadata__": {"pasbr": orjson.dumps(about).decode()}}
        end = 0
        for key, array in arrays.items():
            span = [end, end := end + array.nbytes]
            header[key] = {"dtype": _DTYPES[array.dtype.type], "shape": array.shape, "data_offsets": span}
        text = orjson.dumps(header)
        text += b" " * (-len(text) % 8)
        return [
            len(text).to_bytes(8, "little"),
            text,
            *(np.ascontiguousarray(each).data for each in arrays.values()),
        ]

    def size_in_bytes(self) -> int:
        return sum(memoryview(buffer).nbytes for buffer in self._buffers())

    def to_bytes(self) -> bytes:
        return b"".join(self._buffers())

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(self._buffers())

    @classmethod
    def from_bytes(cls, buffer: bytes | mmap.mmap, name: object = "A batch of catalogue edits") -> "Edits":
        """Reads the safetensors layout in place, since the library would copy each array."""
        try:
            start = 8 + int.from_bytes(buffer[:8], "little")
            header = orjson.loads(buffer[8:start])
            about = orjson.loads(header["__metadata__"]["pasbr"])
            require_format(str(name), about["format_version"], FORMAT_VERSION)

            def array(key: str, dtype: Any) -> np.ndarray:
                return np.frombuffer(
                    buffer, dtype, header[key]["shape"][0], start + header[key]["data_offsets"][0]
                )

            columns = {
                field: JsonColumn(array(f"{field}.text", np.uint8), array(f"{field}.offsets", np.int64))
                for field in (ID, *about["fields"])
            }
            times = {field: array(f"{field}.times", np.float64) for field in about["fields"]}
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise PasbrError(f"{name} is damaged. Restore it from a backup, or delete it.") from error
        return cls(columns, times, about["file_time"], isinstance(buffer, mmap.mmap))

    @classmethod
    def open(cls, path: Path) -> "Edits":
        with path.open("rb") as file:
            # An empty file cannot be mapped.
            buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.peek(1) else b""
        return cls.from_bytes(buffer, path)
