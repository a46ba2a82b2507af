"""Readers of click logs and items files.

A file is decoded (`sources`), opened as a table of text cells (`formats`, `delimited`, `nesting`,
`json_cells`, `xml_feeds`), and its columns are given roles: by a table in `platforms`, or by `names` and `columns`.

A log's tables (`exports`) are then loaded into DuckDB (`staging`), validated (`events`) and grouped (`sessions`);
`logs` runs these steps. An items file's cells (`item_cells`) are parsed (`products`, `variants`, `fields`,
`sales`) and become items (`items`), which `logged` joins with the log's. `users` reads a list of customers.
"""

from .feeds import read_feed
from .items import parse_items, read_items
from .logs import read_log
from .summary import with_samples
from .users import open_users

__all__ = ["open_users", "parse_items", "read_feed", "read_items", "read_log", "with_samples"]
