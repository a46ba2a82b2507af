"""What a log says about its items: for each field, the latest value that is known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..items import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from .amounts import read_prices
from .events import Events
from .ids import clean_labels
from .workspace import Coded, pieces

_FIELDS: tuple[str, ...] = ("price", "category", "title")


def logged_fields(events: Events, items: Coded, times: NDArray[np.int64] | None) -> dict[str, list[Any]]:
    """One value for each of `items.values`."""
    fields: dict[str, list[Any]] = {}
    for field in filter(events.has, _FIELDS):
        cells = events.coded(field)
        values = _values(events, field, cells)
        usable = np.array([value is not None for value in values])[cells.codes] & events.ledger.kept
        rows = _latest_rows(items, usable, times)
        fields[field] = [
            values[code] if row >= 0 else None for row, code in zip(rows, cells.codes[rows], strict=True)
        ]
    return fields


def _values(events: Events, field: str, cells: Coded) -> list[Any]:
    if field == "price":
        return read_prices(
            cells.values, events.choices, events.typed(field), events.locator(cells), events.ledger.notes
        )
    if field == "category":
        events.check_lengths(cells, "item category", MAX_NAME_LENGTH)
    # A title is only a nicety here, so a long description is cut and not refused.
    return clean_labels([value[:MAX_TEXT_LENGTH] for value in cells.values])


def _latest_rows(
    items: Coded, usable: NDArray[np.bool_], times: NDArray[np.int64] | None
) -> NDArray[np.int64]:
    """Each item's latest usable row, or -1."""
    latest_time, latest_row = np.full((2, len(items.values)), -1, np.int64)
    for piece in pieces(len(usable)):
        codes, is_latest = items.codes[piece].astype(np.intp), usable[piece]
        if times is not None:
            # A later piece either brings a later time, and with it a later row, or leaves the item as it is.
            np.maximum.at(latest_time, codes, np.where(is_latest, times[piece], -1))
            is_latest = is_latest & (times[piece] == latest_time[codes])
        rows = np.flatnonzero(is_latest)
        np.maximum.at(latest_row, codes[rows], rows + piece.start)
    return latest_row
