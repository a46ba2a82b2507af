"""The cells of an items file, fetched by role. A damaged row stops the read, since it would change the shop."""

from functools import partial

from ...common.errors import PasbrError
from ..items import FIELDS, MAX_ITEMS, as_description
from .columns import Roles, has_stand_in_titles
from .platforms.products import ProductExport
from .table import Reason, Table
from .values import Locate
from .workspace import Workspace, literal

_JOINED = {"tags": ",", "options": " / "}  # these take all their columns, not the first that is filled
_PROSE_ROWS = 256  # fetched at once


def fetch_cells(
    table: Table, roles: Roles, platform: ProductExport, workspace: Workspace
) -> tuple[dict[str, list[str]], Locate]:
    """Each role's cells, and a function that says where a cell's row is."""
    if has_stand_in_titles(roles):
        roles = {role: columns for role, columns in roles.items() if role != "title"}
    names = {role: f"v{number}" for number, role in enumerate(roles)}  # a field may have any name
    cells = ", ".join(f"{_cell(role, columns, platform)} AS {names[role]}" for role, columns in roles.items())
    is_header = " AND ".join(f"c{column} = {literal(table.names[column])}" for column, *_ in roles.values())
    is_item = f"NOT {table.is_empty_row} AND ({table.has_header} AND {is_header}) IS NOT TRUE"
    workspace.db.execute(
        f"CREATE TABLE items AS SELECT {cells}, broken, continues, {is_item} is_item FROM ({table.query})"
    )
    if workspace.value("SELECT count(*) FROM items WHERE is_item") > MAX_ITEMS:
        raise PasbrError(f"{table.path} has more than the limit of {MAX_ITEMS:,} items.")
    kinds = workspace.fetch(
        "SELECT is_item, broken IS TRUE AS broken, continues IS TRUE AS nested FROM items"
    )
    lines = (~kinds["nested"]).cumsum() - 1 + table.first_line
    if kinds["broken"].any():
        where = f"{table.path}, {table.unit} {lines[kinds['broken'].argmax()]},"
        raise PasbrError(f"{where} is cut off or is not a JSON object.")
    _check_rows(table)
    if not kinds["is_item"].any():
        raise PasbrError(f"{table.path} has no items.")

    found = {}
    for role, name in names.items():
        query = f"SELECT {name} FROM items WHERE is_item"
        if role in FIELDS and FIELDS[role].kind == "prose":
            batches = iter(partial(workspace.db.execute(query).fetchmany, _PROSE_ROWS), [])
            found[role] = [as_description(cell) for batch in batches for (cell,) in batch]
        else:
            found[role] = workspace.fetch(query)[name].tolist()
    workspace.db.execute("DROP TABLE items")
    lines = lines[kinds["is_item"]]
    return found, lambda index: f"{table.path}, {table.unit} {lines[index]},"


def _cell(role: str, columns: tuple[int, ...], platform: ProductExport) -> str:
    if len(columns) == 1:
        cell = f"c{columns[0]}"
    else:
        missing = ", ".join(map(literal, ("", *(platform.no_categories if role == "category" else ()))))
        cells = ", ".join(f"CASE WHEN trim(c{n}) NOT IN ({missing}) THEN trim(c{n}) END" for n in columns)
        cell = f"concat_ws({literal(_JOINED[role])}, {cells})" if role in _JOINED else f"coalesce({cells})"
    if role == "description" and platform.escapes_line_breaks:
        cell = f"replace({cell}, '\\n', ' ')"
    return f"coalesce({cell}, '')"


def _check_rows(table: Table) -> None:
    def line(rows: list[int]) -> str:
        return f"{table.unit} {table.first_line + rows[0]}"

    width, skipped = table.line_width, table.skipped_rows
    if rows := table.shifted_rows:
        raise PasbrError(
            f"{table.path}, {line(rows)}, has fewer than {width} cells, so its values may stand in the wrong "
            "columns. Give it all its cells. If only empty ones at the end are missing, add "
            "--column items.short_rows=pad."
        )
    if rows := skipped.get(Reason.MALFORMED):
        raise PasbrError(
            f"{table.path}, {line(rows)}, has more than {width} cells. A cell that holds the separator needs quotes."
        )
    if rows := skipped.get(Reason.CUT_OFF):
        raise PasbrError(
            f"{table.path}, {line(rows)}, looks cut off. Export the file again or, if the line is whole, end it."
        )
    if rows := table.short_rows:
        table.notes.append(
            f"{table.path.name}: rows with fewer than {width} cells ({len(rows):,}, first in {line(rows)}) are "
            "taken to lack their last ones."
        )
    if rows := skipped.get(Reason.TOTALS):
        table.notes.append(
            f"{table.path.name}: totals or footer rows are left out ({len(rows):,}, first in {line(rows)})."
        )
