"""The one reader of click logs and catalogues."""

from .items import read_items
from .logs import read_log

__all__ = ["read_items", "read_log"]
