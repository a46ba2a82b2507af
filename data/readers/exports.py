"""A tracker's or an order export's table in `platforms`, applied: its roles become further columns, in SQL."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from .columns import LogRoles, Roles, find_log_roles
from .formats import with_sample
from .json_cells import flattened, typed_fields
from .names import ColumnOptions
from .platforms.events import LOG_EXPORTS, LogExport
from .platforms.header import FILLED, Header, Rule
from .table import Table
from .values import clean_ids
from .workspace import Workspace, literal

_PLACEHOLDERS = ("NULL", "null", "undefined", "\\N", "(not set)")
_LINE_KEYS = ("name", "sku", "variation_id", "product_id", "quantity", "sub_total", "total")
_MAX_SHARE_WITHOUT_ID = 1 / 3


def read_as_log(
    table: Table, options: ColumnOptions, workspace: Workspace, known_ids: Collection[str]
) -> tuple[Table, LogRoles]:
    """Find a log's roles: by its platform, if it is known. `known_ids` are those of the items file."""
    header = Header(table.names)
    platform = header.recognise(LOG_EXPORTS) if table.has_header else None
    if platform is None:
        return table, find_log_roles(table, options)
    if lines := [n for n in header.find(platform.packed_lines) if table.names[n][-1].isdecimal()]:
        lines.sort(key=lambda column: (len(table.names[column]), table.names[column]))
        table = with_sample(_unpacked(table, lines, options, workspace), workspace)
        header = Header(table.names)
    sources = {role: found for role, names in platform.columns.items() if (found := header.find(names))}
    if "item" not in options.given:
        sources["item"] = _item_columns(table, sources, known_ids)
    cells = _cells(table, platform, header, sources)
    cells = {role: cell for role, cell in cells.items() if role not in options.given}
    if "price" in options.given:
        cells.pop("usd_price", None)

    first = len(table.names)
    added = "".join(f", {sql} AS c{n}" for n, (sql, _) in enumerate(cells.values(), first))
    names = [" or ".join(table.names[n] for n in found) or "all purchases" for _, found in cells.values()]
    table = replace(
        table,
        names=[*table.names, *names],
        query=f"SELECT *{added} FROM ({table.query})",
        derived={n: found for n, (_, found) in enumerate(cells.values(), first)},
    )
    table = with_sample(table, workspace)
    roles = find_log_roles(table, options, platform, {role: (n,) for n, role in enumerate(cells, first)})
    users = sources.get("user", ())
    is_alone = len(users) == 1 and "user" in cells
    others = [*roles.other_users, *users, *sources.get("other_user", ())]
    return table, replace(roles, other_users=sorted({*others} - ({*users} if is_alone else set())))


def _item_columns(table: Table, sources: Roles, known_ids: Collection[str]) -> tuple[int, ...]:
    """The platform's columns for the item, led by the one of which the items file knows most values."""
    columns = sources.get("item", ())
    if known_ids and (candidates := (*columns, *sources.get("other_id", ()))):
        best = max(candidates, key=lambda n: sum(id in known_ids for id in clean_ids(table.sample[n])))
        columns = tuple(dict.fromkeys((best, *columns)))
    if names := sources.get("item_name"):
        # Few lines without an id are tips and fees. Many mean a shop without SKUs.
        lines = len(table.sample[names[0]])
        without_id = lines - (len(table.filled(columns[0])) if columns else 0)
        if known_ids or without_id > _MAX_SHARE_WITHOUT_ID * lines:
            columns += names
            if not known_ids:
                table.notes.append(
                    "Lines without a SKU go by their names. Add the product export with --items to give them ids."
                )
    return columns


def _cells(
    table: Table, platform: LogExport, header: Header, sources: Roles
) -> dict[str, tuple[str, tuple[int, ...]]]:
    """For each role, its SQL and the columns that it reads."""
    helpers = ("other_id", "item_name", "other_user", "subcategory", "line_total")
    # An order export writes 0 for a guest, and for the variation of a simple product.
    zero = ("0",) if platform.is_orders else ()
    cells = {
        role: (_first_filled(found, zero if role in ("item", "user") else ()), found)
        for role, found in sources.items()
        if found and role not in helpers
    }
    if "item" in cells and platform.is_orders:  # an apostrophe keeps a spreadsheet from making it a number
        cells["item"] = rf"regexp_replace({cells['item'][0]}, '^''(\d)', '\1')", sources["item"]
    if "category" in cells and (lower := sources.get("subcategory")):
        levels = ", ".join([cells["category"][0], *(_first_filled((column,)) for column in lower)])
        cells["category"] = f"nullif(concat_ws(' > ', {levels}), '')", (*sources["category"], *lower)
    if "price" not in cells and "usd_price" in cells:
        cells["price"] = cells.pop("usd_price")
    if "price" not in cells and "quantity" in cells and (totals := sources.get("line_total")):
        total, quantity = (f"try_cast({_first_filled(n)} AS DOUBLE)" for n in (totals, sources["quantity"]))
        cells["price"] = f"printf('%.4f', {total} / nullif({quantity}, 0))", totals
    if platform.is_orders:
        cells["type"] = f"CASE WHEN NOT {table.is_empty_row} THEN 'purchase' END", ()
    if "type" in cells and (ignored := _condition(header, platform.ignored)):
        cells["type"] = f"CASE WHEN {ignored} THEN 'ignore' ELSE {cells['type'][0]} END", cells["type"][1]
    if cancelled := _condition(header, platform.cancelled):
        cells["cancelled"] = f"CASE WHEN {cancelled} THEN 'yes' END", tuple(header.rule(platform.cancelled))
    return cells


def _first_filled(columns: Sequence[int], placeholders: Sequence[str] = ()) -> str:
    missing = ", ".join(map(literal, ("", " ", *_PLACEHOLDERS, *placeholders)))
    return f"coalesce({', '.join(f'CASE WHEN c{n} NOT IN ({missing}) THEN c{n} END' for n in columns)})"


def _condition(header: Header, rule: Rule) -> str:
    return " OR ".join(
        f"{_first_filled([column])} IS NOT NULL"
        if FILLED in words
        else f"lower(regexp_replace(c{column}, '[\\W_]+', '', 'g')) IN ({', '.join(map(literal, words))})"
        for column, words in header.rule(rule).items()
    )


def _unpacked(table: Table, lines: list[int], options: ColumnOptions, workspace: Workspace) -> Table:
    """One row for each of an order's lines, with the columns `line_items.KEY`."""
    values = ", ".join(
        f"'{key}': trim(regexp_extract(line, {literal(rf'(?:^|[|]) *_?{re.escape(key)}:([^|]*)')}, 1))"
        for key in _LINE_KEYS
    )
    filled = f"list_filter([{', '.join(f'c{column}' for column in lines)}], lambda line: trim(line) <> '')"
    cells = [(name, f"c{column}") for column, name in enumerate(table.names) if column not in lines]
    cells.append(("line_items", f"list_transform({filled}, lambda line: {{{values}}})"))
    return flattened(table, typed_fields(table, cells, workspace), options)
