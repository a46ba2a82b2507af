"""Readers of click logs and items files.

A file is decoded (`sources`), opened as a table of text cells (`formats`, `delimited`, `nesting`), and its
columns are given roles (`names`, `columns`). A log's tables are then loaded into DuckDB (`staging`), validated
(`events`) and grouped (`sessions`). `logs` runs these steps, and `items` reads an items file.
"""

from .items import parse_items, read_items
from .logs import read_log

__all__ = ["parse_items", "read_items", "read_log"]
