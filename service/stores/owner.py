"""How a store knows the home that it belongs to."""

import hashlib
from typing import NamedTuple

from ...home.served_from import read_served_from
from ..errors import StoreUnavailableError
from ..settings import ServiceSettings


class Owner(NamedTuple):
    shop: list[str]  # names that a home shares with its backups and other copies
    location: str  # tells it from those copies

    def is_same_shop(self, other: "Owner") -> bool:
        return not set(self.shop).isdisjoint(other.shop)

    def is_same_home(self, other: "Owner") -> bool:
        return self.location == other.location and self.is_same_shop(other)


class Ownership(NamedTuple):
    owner: Owner | None
    address: str | None  # by which the owner first knew the store
    is_served: bool  # a service has renewed its claim within the last few seconds
    format_version: int | None  # None for a store that was never used, or was emptied


class ForeignStoreError(StoreUnavailableError):
    """The store belongs to another home."""


def owner_for(settings: ServiceSettings) -> Owner:
    """Replicas have the same storage URL or the same folder, and no copy of the home has."""
    if settings.storage:
        # By its URL alone, since a replica must be able to start while the storage is down.
        location = hashlib.sha256(settings.storage.rstrip("/").encode()).hexdigest()[:16]
    else:
        # The inode is the same under any mount point and after a rename.
        location = str((settings.home / "models").stat().st_ino)
    return Owner(read_served_from(settings.home).shop, location)
