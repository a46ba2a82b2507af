"""Ids and labels. They stay text: `007`, `7` and `NA` are three items."""

import re
import unicodedata
from collections.abc import Iterable

from ...common.errors import PasbrError

# What exports and buggy pages write for a missing value, in lower case. The shorter the list, the more
# likely that the word is a real id: only a user or an order is never called `NA`.
NO_VALUE = frozenset({"", "\\n", "(not set)"})
NO_SESSION = NO_VALUE | {"null", "undefined", "none", "nan"}
NOBODY = NO_SESSION | {"na", "n/a", "#n/a", "-", "-1", "guest", "anonymous", "unknown"}

_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s]\d{3})+")
_WHOLE_FLOAT = re.compile(r"\d+\.0")
_EXCEL_TEXT = re.compile(r'="(.*)"')
_PADDING = " \t\n\xa0\0"


def refuse_rounded_ids(cells: Iterable[str], where: str) -> None:
    if rounded := next(filter(_ROUNDED.fullmatch, cells), None):
        raise PasbrError(
            f"{where} has values such as {rounded}: long numbers that a spreadsheet or a float has "
            "rounded, so that different ones look the same. Export it again with this column as text."
        )


def clean_ids(cells: list[str]) -> list[str]:
    """Each cell's id, or "" for none."""
    ids = [cell.strip(_PADDING) for cell in cells]
    ids = ["" if id.lower() in NO_VALUE else _EXCEL_TEXT.sub(r"\1", id) if id[0] == "=" else id for id in ids]
    # A data frame writes a column of whole numbers that has gaps as 7.0, while the shop's pages send 7.
    if all(_WHOLE_FLOAT.fullmatch(id) for id in ids if id):
        return [id[:-2] for id in ids]
    return ids


def clean_labels(cells: list[str]) -> list[str | None]:
    """Categories, titles and the like. An accent is one character however it was typed."""
    return [unicodedata.normalize("NFC", label) or None for label in clean_ids(cells)]


def doubts_about_ids(ids: list[str]) -> list[str]:
    """Notes on ids that are kept as they are, though they may not be what the shop's pages send."""
    notes = []
    if odd := [id for id in ids if 2 < len(id) < 10 and id.lower() in NOBODY]:
        notes.append(f"{odd[0]!r} is read as an item id. If it stands for no item, empty those cells.")
    if 2 * len(grouped := list(filter(_GROUPED.fullmatch, ids))) > len(ids):
        notes.append(
            f"Item ids such as {grouped[0]!r} look like formatted numbers, and keep their separators."
        )
    return notes
