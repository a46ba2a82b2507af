"""How object storage fails."""

from ..errors import PasbrError


class StorageUnavailableError(PasbrError):
    """Trying again later may mend it."""


class ThrottledError(StorageUnavailableError):
    """The server is up, and kept asking for fewer requests."""


class RetriesExhaustedError(Exception):
    """Every attempt at one request failed. The message is the last one's error code."""

    def __init__(self, code: str, *, is_throttled: bool) -> None:
        super().__init__(code)
        self.is_throttled = is_throttled


class DamagedObjectError(PasbrError):
    """An object is missing, or is not what was uploaded."""
