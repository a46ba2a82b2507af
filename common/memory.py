"""Settings of the allocator and the garbage collector, and a cache that is bounded in bytes."""

import ctypes
import gc
import platform
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
SLOT_BYTES = 100  # a dictionary's own share of an entry, with a small key


class BoundedCache(dict[Key, Value]):
    """A cache that empties itself when it is full, so that a hit is a plain dictionary look-up.

    It holds `max_bytes` at most, or else one entry that is larger than that.
    """

    def __init__(self, max_bytes: int) -> None:
        super().__init__()
        self._max_bytes, self._bytes = max_bytes, 0

    def put(self, key: Key, value: Value, size: int) -> Value:
        """`size` is the bytes that the key and the value keep alive."""
        size += SLOT_BYTES
        if self._bytes + size > self._max_bytes:
            self.clear()
        self._bytes += size
        self[key] = value
        return value

    def clear(self) -> None:
        super().clear()
        self._bytes = 0


def reuse_freed_memory(megabytes: int) -> None:
    """Have glibc keep this much freed memory, and not hand it back to the kernel.

    By default each batch's score matrices are mapped afresh, and their page faults cost more than the maths.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, megabytes * 2**20 // 2)
        libc.mallopt(M_TRIM_THRESHOLD, megabytes * 2**20)


def return_freed_memory() -> None:
    """Hand back the holes that loading leaves between what stays: a tenth of a large catalogue's memory."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """At Python's own thresholds, reading a large JSON document spends most of its time in the collector."""
    gc.set_threshold(50_000, 20, 100)
