"""The live model's items, brought up to date: with the shop's edits, and with the items that its clicks add."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...data.catalogue import Catalogue
from ...data.edits import LONG_AGO, Edits
from ...data.items import LISTED, MAX_ITEMS, ItemTable

# Without an items file, the clicks that the shop's own server sends tell of a new item. A typo must not add one.
MIN_SESSIONS = 3
LEAST_ROOM = 1_000  # for such items in one retraining; or as many as the catalogue has


def has_prices(items: ItemTable) -> bool:
    return any(price is not None for price in items.column("price"))


def with_edits(items: Edits, edits: Iterable[Edits]) -> ItemTable:
    """Rows stay where they are, and the items that the shop has added follow them."""
    catalogue = Catalogue(items, edits)
    return catalogue.table(np.flatnonzero(catalogue.known))


def without_removed(
    items: ItemTable, first_free_row: int, clicked: Iterable[str], before: float
) -> ItemTable:
    """Without the items that were deleted before a time. A log's copy refers to the rows up to `first_free_row`.

    Those that the archive has clicks on stay too, or `with_clicked` would put them back on sale.
    """
    times = items.times or {}
    is_gone = ~np.array(items.column(LISTED), bool) & (times.get(LISTED, before) < before)
    is_gone[:first_free_row] = False
    is_gone[[items.rows[item] for item in clicked if item in items.rows]] = False
    if not is_gone.any():
        return items
    rows = np.flatnonzero(~is_gone).tolist()
    fields = {field: [values[row] for row in rows] for field, values in items.fields.items()}
    ids, times = [items.ids[row] for row in rows], {field: each[rows] for field, each in times.items()}
    return replace(items, ids=ids, fields=fields, times=times)


def with_clicked(items: ItemTable, sessions_by_item: Mapping[str, int]) -> ItemTable:
    """Clicks with the admin key add bare ids at most, and none to a catalogue that came from an items file."""
    # `items import --replace` says of every item whether it is available.
    is_fed = 2 * sum(value is not None for value in items.fields.get("available", ())) > len(items)
    if items.file_time is not None or is_fed:
        return items
    new = [
        item for item, count in sessions_by_item.items() if count >= MIN_SESSIONS and item not in items.rows
    ]
    new.sort(key=lambda item: (-sessions_by_item[item], item))
    new = new[: min(max(LEAST_ROOM, len(items)), MAX_ITEMS - len(items))]
    fields = {field: [*values, *[None] * len(new)] for field, values in items.fields.items()}
    times = {field: np.append(each, [LONG_AGO] * len(new)) for field, each in (items.times or {}).items()}
    return replace(items, ids=[*items.ids, *new], fields=fields, times=times)
