"""A cache that is bounded in bytes."""

from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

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
