"""The shop's live edits of its catalogue, and the snapshot of them that the service keeps in the home."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..common.files import read_document, write_document
from ..data.items import ItemTable
from .registry import Home

FORMAT_VERSION = 1

# For each field of an item that was ever edited: the newest value, and when it was written.
Edit = dict[str, tuple[Any, float]]


def file_is_newer(items: ItemTable, row: int, field: str, written: float) -> bool:
    """Whether the items file that a model was trained with overrules an edit."""
    if items.file_time is None or items.file_time <= written or row >= len(items):
        return False
    was_in_file = "listed" not in items.fields or items.fields["listed"][row] is not False
    return was_in_file and field in (*items.file_fields, "listed")


def newer_fields(edit: Edit, known: Edit) -> Edit:
    return {field: write for field, write in edit.items() if field not in known or known[field][1] < write[1]}


def add_newer(merged: dict[str, Edit], edits: Mapping[str, Edit]) -> bool:
    """Take into `merged` the writes that are newer than its own, and say whether there were any."""
    has_changed = False
    for item_id, edit in edits.items():
        if newer := newer_fields(edit, merged.get(item_id, {})):
            merged[item_id], has_changed = merged.get(item_id, {}) | newer, True
    return has_changed


def _path(home: Home) -> Path:
    return home.path / "catalogue-edits.json"


def read_edits(home: Home) -> dict[str, Edit]:
    """An edit's pairs are lists here."""
    return read_document(_path(home), FORMAT_VERSION).get("edits", {})


def merge_edits(home: Home, edits: Mapping[str, Edit]) -> None:
    """Add to the snapshot, under the archive's lock. Nothing leaves it, so it outlives an emptied store."""
    merged = read_edits(home)
    if add_newer(merged, edits):
        write_document(_path(home), FORMAT_VERSION, {"edits": merged})
