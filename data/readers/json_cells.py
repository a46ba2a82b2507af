"""Cells that hold JSON, as a warehouse's CSV export has them, are opened into columns and rows."""

import re
from dataclasses import replace

from .names import ColumnOptions
from .nesting import Field, flatten, holds_items, infer_shapes, transformed
from .table import Table, check_width
from .values import NULL_SESSION_IDS
from .workspace import Workspace

_JSON = re.compile(r'\[\s*[\[\]{"\d]|\{\s*["}]')
_MIN_SHARE = 0.9


def open_json_cells(table: Table, options: ColumnOptions, workspace: Workspace) -> Table:
    """Unchanged unless the item, or Google Analytics' session, is to be found in such a cell."""
    columns = [column for column in range(len(table.names)) if _is_json(table.sample[column])]
    with_items = {n for n, name in enumerate(table.names) if columns and options.matches_role("item", name)}
    if with_items and not any(n in with_items or table.names[n] == "event_params" for n in columns):
        return table
    shapes = infer_shapes(table.query, [f"c{column}" for column in columns], workspace)
    nested = {
        column: transformed(f"CASE WHEN json_valid(c{column}) THEN c{column} END", shape, table.path)
        for column, shape in zip(columns, shapes, strict=True)
        if isinstance(shape, dict | list)
    }
    if not nested:
        return table
    cells = [(name, nested.get(column, f"c{column}")) for column, name in enumerate(table.names)]
    fields = typed_fields(table, cells, workspace)
    damaged = (
        f"regexp_matches(c{column}, '^\\s*[\\[{{]') AND NOT json_valid(c{column})"
        for column in nested
        if holds_items(fields[column], options)
    )
    broken = f"({' OR '.join(['broken', *damaged])}) IS TRUE AS broken"
    return flattened(
        replace(table, query=f"SELECT * REPLACE ({broken}) FROM ({table.query})"), fields, options
    )


def _is_json(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell.lower() not in NULL_SESSION_IDS]
    return bool(filled) and sum(_JSON.match(cell) is not None for cell in filled) >= _MIN_SHARE * len(filled)


def typed_fields(table: Table, cells: list[tuple[str, str]], workspace: Workspace) -> list[Field]:
    """From names, each with an SQL expression over the table's rows."""
    types = workspace.db.sql(f"SELECT {', '.join(sql for _, sql in cells)} FROM ({table.query})").types
    return [Field(name, sql, type) for (name, sql), type in zip(cells, types, strict=True)]


def flattened(table: Table, fields: list[Field], options: ColumnOptions) -> Table:
    """The table with these columns in place of its own, and without a sample."""
    names, query = flatten(table.query, fields, options)
    check_width(table.path, len(names))
    return replace(table, names=names, query=query, has_lists=True, sample=[])
