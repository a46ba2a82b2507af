"""The item fields that a log carries, and their merge with those of an items file."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import (
    FIELDS,
    LISTED,
    MAX_ITEMS,
    MAX_NAME_LENGTH,
    MAX_TEXT_LENGTH,
    ItemTable,
    Kind,
    as_description,
    title_from,
)
from ..log import Log, Sessions
from .categories import category_names
from .columns import has_stand_in_titles
from .currencies import currencies, is_foreign, several_currencies
from .events import Events
from .fields import upper_levels, without_nan
from .items import ItemsFile, ParsedItems
from .names import LOGGED_FIELDS
from .values import Amounts, clean_labels, read_prices
from .workspace import Categorical, chunks

Mask = NDArray[np.bool_]

_MAX_RATE_SPREAD = 1.4  # more than one currency moves against the dollar within a log


def logged_fields(
    events: Events, items: Categorical, times: NDArray[np.int64] | None, items_file: ItemsFile | None
) -> dict[str, list[Any]]:
    """The latest known value of each field that the log has, for each of `items.values`."""

    def at(rows: NDArray[np.int64], cells: Categorical, values: list[Any]) -> list[Any]:
        return [values[code] if row >= 0 else None for row, code in zip(rows, cells.codes[rows], strict=True)]

    fields: dict[str, list[Any]] = {}
    has_file_prices = bool(items_file and "price" in items_file.rows.fields)
    if found := events.has("price") and _comparable_prices(events, has_file_prices):
        role, cells, amounts, usable = found
        rows = _latest_rows(items, usable, times)
        fields["price"] = at(rows, cells, without_nan(amounts.values))
        if events.has("regular_price") and role == "price":
            # A sale is over once a later price comes without a higher regular one.
            cells, amounts, _ = _prices(events, "regular_price")
            pairs = zip(at(rows, cells, amounts.values), fields["price"], strict=True)
            fields["regular_price"] = [was if was and was > now else None for was, now in pairs]
    for field in (*LOGGED_FIELDS, "category_name"):
        if events.has(field) and _kind(field) != "price":
            cells = events.categorical(field)
            values = _texts(events, field, cells)
            usable = np.array([value is not None for value in values])[cells.codes] & events.rejected.kept
            fields[field] = at(_latest_rows(items, usable, times), cells, values)
    if "category" in fields:
        fields["category"] = _named(fields["category"], fields.pop("category_name", None), items_file)
    if any(has_stand_in_titles(file.roles.columns) for file in events.staging.files):
        pairs = zip(fields.get("title") or [None] * len(items.values), fields["description"], strict=True)
        fields["title"] = [title or title_from(description) for title, description in pairs]
    return fields


def _kind(role: str) -> Kind:
    return FIELDS[role].kind if role in FIELDS else "text"


def _named(
    ids: list[str | None], cells: list[str | None] | None, items_file: ItemsFile | None
) -> list[str | None]:
    """Category ids by their names. An items file has the last word, or a category would be split in two."""
    names = category_names(ids, cells) if cells else {}
    if items_file:
        listed = set(items_file.rows.fields.get("category", ()))
        names = {id: name for id, name in names.items() if id not in listed} | items_file.rows.category_names
    return [id and names.get(id, id) for id in ids]


def _prices(events: Events, role: str) -> tuple[Categorical, Amounts, Mask]:
    """A column of prices, and the kept rows that have one."""
    cells, notes = events.categorical(role), events.rejected.notes
    is_typed = events.typed(role) or role == "usd_price"
    amounts = read_prices(role, cells.values, events.options, is_typed, events.locator(cells), notes)
    return cells, amounts, ~np.isnan(amounts.values)[cells.codes] & events.rejected.kept


def _comparable_prices(
    events: Events, has_file_prices: bool
) -> tuple[str, Categorical, Amounts, Mask] | None:
    """The role that has prices in one currency, and its `_prices`. None where the items file's must do."""
    options, notes = events.options, events.rejected.notes
    cells, amounts, usable = _prices(events, "price")
    marks = [Categorical(amounts.units, cells.codes)]
    if events.has("currency"):
        marks.append(events.categorical("currency"))
    if "only_currency" in options.given:
        for column in marks:
            usable &= ~np.array([is_foreign(mark, options) for mark in column.values])[column.codes]
        return "price", cells, amounts, usable

    found = currencies(mark for column in marks for mark in column.values)
    converted = _prices(events, "usd_price") if events.has("usd_price") else None
    if len(found) < 2 and not (converted and _rates_differ(cells, amounts, *converted)):
        return "price", cells, amounts, usable
    several = f"The log has prices in {', '.join(found[:8]) if len(found) > 1 else 'several currencies'}"
    if has_file_prices:
        notes.append(f"{several}, so only those of the items file are used.")
        return None
    if converted and converted[2].any():
        notes.append(f"{several}, so their values in US dollars are used.")
        return "usd_price", *converted
    raise several_currencies("The log", found, options)


def _rates_differ(
    cells: Categorical, local: Amounts, usd_cells: Categorical, usd: Amounts, usable: Mask
) -> bool:
    """Whether the exchange rates between two columns of prices show more than one currency."""
    lowest, highest = np.inf, 0.0
    tables = np.array(local.values), np.array(usd.values)
    for chunk in chunks(len(usable)):
        prices, dollars = tables[0][cells.codes[chunk]], tables[1][usd_cells.codes[chunk]]
        known = usable[chunk] & (prices > 0) & (dollars >= 1)  # cents are rounded too coarsely
        rates = prices[known] / dollars[known]
        lowest, highest = rates.min(initial=lowest), rates.max(initial=highest)
    return bool(highest > _MAX_RATE_SPREAD * lowest)


def _texts(events: Events, field: str, cells: Categorical) -> list[str | None]:
    kind = _kind(field)
    if kind == "prose":
        return clean_labels(list(map(as_description, cells.values)))
    if field == "category":
        cells = Categorical(list(map(upper_levels, cells.values)), cells.codes)
        events.check_lengths(cells, f"item {field}", MAX_NAME_LENGTH)
    # A long text in a log is cut, since it is not worth refusing the log for.
    limit = MAX_NAME_LENGTH if kind == "name" else MAX_TEXT_LENGTH
    return clean_labels([value.strip()[:limit] for value in cells.values])


def _latest_rows(items: Categorical, usable: Mask, times: NDArray[np.int64] | None) -> NDArray[np.int64]:
    """Each item's latest usable row, or -1."""
    latest_time, latest_row = np.full((2, len(items.values)), -1, np.int64)
    for chunk in chunks(len(usable)):
        codes, is_latest = items.codes[chunk].astype(np.intp), usable[chunk]
        if times is not None:
            # A later chunk either brings a later time, and with it a later row, or leaves the item as it is.
            np.maximum.at(latest_time, codes, np.where(is_latest, times[chunk], -1))
            is_latest = is_latest & (times[chunk] == latest_time[codes])
        rows = np.flatnonzero(is_latest)
        np.maximum.at(latest_row, codes[rows], rows + chunk.start)
    return latest_row


def merge_items(log: Log, parsed: ParsedItems) -> Log:
    """Outer-join the log's items with the file's. The file's values win, and the log fills its gaps."""
    listed, clicked_ids = parsed.items, log.items.ids
    if lines := parsed.ids_of_lines:
        clicked_ids = [id if id in listed.rows else lines.get(id, id) for id in clicked_ids]
    ids = sorted(dict.fromkeys([*clicked_ids, *listed.ids]))
    if len(ids) > MAX_ITEMS:
        raise PasbrError(f"The log and the items file have {len(ids):,} items; the limit is {MAX_ITEMS:,}.")
    row_of = {id: row for row, id in enumerate(ids)}
    clicked_rows, listed_rows = ([row_of[id] for id in each] for each in (clicked_ids, listed.ids))
    fields: dict[str, list[Any]] = {field: [None] * len(ids) for field in log.items.fields | listed.fields}
    for table, rows in ((log.items, clicked_rows), (listed, listed_rows)):
        for field, values in table.fields.items():
            is_stand_in = field == "title" and table.has_stand_in_titles
            for row, value in zip(rows, values, strict=True):
                if value is not None and not (is_stand_in and fields[field][row]):
                    fields[field][row] = value
    if "price" in listed.fields and "regular_price" in log.items.fields:
        # The log's regular price belongs with the log's price.
        for row, now, was in zip(
            listed_rows, listed.fields["price"], listed.column("regular_price"), strict=True
        ):
            if now is not None:
                fields["regular_price"][row] = was
    fields[LISTED] = np.isin(np.arange(len(ids)), listed_rows).tolist()
    return replace(
        log,
        sessions=Sessions(np.array(clicked_rows, np.int32)[log.sessions.items], log.sessions.offsets),
        items=ItemTable(ids, fields, listed.file_fields, listed.file_time),
    )
