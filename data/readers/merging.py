"""One item table from the items that were clicked and those of the items file."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...common.errors import PasbrError
from ..items import MAX_ITEMS, ItemTable
from ..log import Log, Sessions


def with_catalogue(log: Log, catalogue: ItemTable) -> Log:
    """The file's values win, and the log fills in what the file lacks."""
    ids = sorted(dict.fromkeys([*log.items.ids, *catalogue.ids]))
    if len(ids) > MAX_ITEMS:
        raise PasbrError(f"The log and the items file have {len(ids):,} items; the limit is {MAX_ITEMS:,}.")
    row_of = {id: row for row, id in enumerate(ids)}
    clicked_rows, listed_rows = ([row_of[id] for id in table.ids] for table in (log.items, catalogue))
    fields: dict[str, list[Any]] = {field: [None] * len(ids) for field in log.items.fields | catalogue.fields}
    for table, rows in ((log.items, clicked_rows), (catalogue, listed_rows)):
        for field, values in table.fields.items():
            for row, value in zip(rows, values, strict=True):
                if value is not None:
                    fields[field][row] = value
    fields["listed"] = np.isin(np.arange(len(ids)), listed_rows).tolist()
    return replace(
        log,
        sessions=Sessions(np.array(clicked_rows, np.int32)[log.sessions.items], log.sessions.offsets),
        items=ItemTable(ids, fields, catalogue.file_fields, catalogue.file_time),
    )
