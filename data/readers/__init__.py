"""The one reader of click logs and catalogues."""

from .catalogue import read_items
from .log_reader import read_log

__all__ = ["read_items", "read_log"]
