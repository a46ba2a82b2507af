"""The live model's catalogue, brought up to date. Rows stay where they are, and new items follow them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...data.items import MAX_ITEMS, ItemTable
from ...home.edits import Edit, file_is_newer

# Without an items file, the clicks that the shop's own server sends tell of a new item. A typo must not add one.
MIN_SESSIONS = 3
LEAST_ROOM = 1_000  # for such items in one retraining; or as many as the catalogue has


def _with_rows(items: ItemTable, new_ids: Sequence[str]) -> ItemTable:
    fields = {field: [*values, *[None] * len(new_ids)] for field, values in items.fields.items()}
    return replace(items, ids=[*items.ids, *new_ids], fields=fields)


def has_prices(items: ItemTable) -> bool:
    return any(price is not None for price in items.column("price"))


def with_edits(items: ItemTable, edits: Mapping[str, Edit]) -> ItemTable:
    """The table that serves the same as this one does, when the edits are laid over each."""
    known = set(items.ids)
    edited = _with_rows(
        items, [item for item, edit in edits.items() if item not in known and "listed" in edit]
    )
    for row, item_id in enumerate(edited.ids):
        for field, (value, written) in edits.get(item_id, {}).items():
            # In the table, `listed` also says that an item was in the file, which then overrules older edits.
            # So a deletion stays an edit.
            is_deletion = field == "listed" and not value and items.file_time is not None and row < len(items)
            if not is_deletion and not file_is_newer(items, row, field, written):
                if field not in edited.fields:
                    edited.fields[field] = [None] * len(edited)
                edited.fields[field][row] = value
    return edited


def with_clicked(items: ItemTable, sessions_by_item: Mapping[str, int]) -> ItemTable:
    """Clicks with the admin key add bare ids at most, and none to a catalogue that came from an items file."""
    # `items import --replace` says of every item whether it is available.
    is_fed = 2 * sum(value is not None for value in items.fields.get("available", ())) > len(items)
    if items.file_time is not None or is_fed:
        return items
    known = set(items.ids)
    new = [item for item, count in sessions_by_item.items() if count >= MIN_SESSIONS and item not in known]
    new.sort(key=lambda item: (-sessions_by_item[item], item))
    return _with_rows(items, new[: min(max(LEAST_ROOM, len(items)), MAX_ITEMS - len(items))])
