"""A users file: the ids of one column, each once and in the file's order. DuckDB holds them, so any number fits."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import orjson

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH
from .columns import find_roles
from .formats import open_table
from .names import USERS_FILE_ALIASES, ColumnOptions
from .sources import Location, Source, local_copies
from .table import DESCRIPTIONS, Reason, Table
from .values import (
    GUARDED_ID,
    NULL_USER_IDS,
    are_whole_floats,
    refuse_nested_ids,
    refuse_rounded_ids,
    stripped_ids,
)
from .workspace import Workspace, open_workspace, read_errors

_ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Users:
    """To iterate over while the file is open."""

    count: int
    notes: list[str]
    _workspace: Workspace

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[str]:
        for first in range(0, self.count, _ROWS_AT_ONCE):
            query = f"FROM users WHERE rowid >= {first} AND rowid < {first + _ROWS_AT_ONCE}"
            yield from self._workspace.fetch(query)["id"].tolist()


@contextmanager
def open_users(location: Location, *, columns: Mapping[str, str] | None = None) -> Iterator[Users]:
    """The whole file is checked before the block starts."""
    options = ColumnOptions(USERS_FILE_ALIASES, columns or {})
    with open_workspace() as workspace:
        with local_copies([location]) as (path,), read_errors(path):
            users = _read(path, options, workspace)
        yield users


def _read(path: Path, options: ColumnOptions, workspace: Workspace) -> Users:
    with closing(Source(path)) as source:
        # Rows may lack their last cells, as an items file's may.
        table = open_table(source, options, workspace, is_items_file=True)
    if table.is_empty:
        raise PasbrError(f"{path} has no users.")
    (column,) = find_roles(table, options, {})["user"]
    # A row that is left out would be a customer without an e-mail, and a shifted one could be another's.
    damaged = [(row, Reason.MALFORMED) for row in table.shifted_rows if column]
    for reason in (Reason.MALFORMED, Reason.CUT_OFF):
        damaged += ((row, reason) for row in table.skipped_rows.get(reason, ()))
    if damaged:
        raise _damaged(table, *min(damaged))

    without_id, are_floats = _stage(table, column, workspace)
    user_id = "id[:-3]" if are_floats else "id"  # the slice includes its end
    workspace.db.execute(
        f"CREATE TABLE users AS SELECT {user_id} AS id FROM listed GROUP BY listed.id ORDER BY min(rowid)"
    )
    count, listed = (workspace.value(f"SELECT count(*) FROM {name}") for name in ("users", "listed"))
    if not count:
        raise PasbrError(
            f"The column {table.names[column]!r} of {path} has no ids. "
            f"Name the right one with {options.option('user', 'NAME')}."
        )
    left_out = {"without a user id": without_id, "that repeat a user": listed - count}
    notes = [f"{path.name}: rows {what} are left out ({rows:,})." for what, rows in left_out.items() if rows]
    return Users(count, table.notes + notes, workspace)


def _damaged(table: Table, row: int, reason: Reason) -> PasbrError:
    return PasbrError(
        f"{table.path}, {table.unit} {table.first_line + row}: {DESCRIPTIONS[reason]}. Repair or delete it."
    )


def _is_id(cell: str) -> bool:
    """Not a word for a guest, nor a rule or a fence that came along with pasted text."""
    return cell.lower() not in NULL_USER_IDS and any(map(str.isalnum, cell))


def _stage(table: Table, column: int, workspace: Workspace) -> tuple[int, bool]:
    """Fill the table `listed` with clean ids. Returns the rows that have none, and whether all are such as 7.0."""
    db, where = workspace.db, f"The column {table.names[column]!r} of {table.path}"
    db.execute(
        f"""CREATE TABLE cells AS SELECT coalesce(c{column}, '') AS cell, broken, continues,
            {table.is_empty_row} AS is_empty FROM ({table.query});
        CREATE TABLE listed (id VARCHAR)"""
    )
    if (first := workspace.value("SELECT min(rowid) FROM cells WHERE broken")) is not None:
        row = workspace.value(f"SELECT count(*) FROM cells WHERE rowid < {first} AND NOT continues")
        raise _damaged(table, row, Reason.MALFORMED)
    without_id, are_floats = 0, True
    for first in range(0, workspace.value("SELECT count(*) FROM cells"), _ROWS_AT_ONCE):
        within = f"rowid >= {first} AND rowid < {first + _ROWS_AT_ONCE} AND NOT is_empty"
        cells = stripped_ids(workspace.fetch(f"SELECT cell FROM cells WHERE {within}")["cell"].tolist())
        # Files that were joined repeat their header.
        cells = [cell for cell in cells if not table.has_header or cell != table.names[column]]
        ids = [cell[1:] if GUARDED_ID.match(cell) else cell for cell in cells if _is_id(cell)]
        for refuse in (refuse_rounded_ids, refuse_nested_ids):
            refuse(ids, where)
        if len(longest := max(ids, key=len, default="")) > MAX_NAME_LENGTH:
            raise PasbrError(
                f"{where} has an id longer than the limit of {MAX_NAME_LENGTH} characters: {longest[:60]!r}."
            )
        without_id, are_floats = without_id + len(cells) - len(ids), are_floats and are_whole_floats(ids)
        db.execute(
            """INSERT INTO listed SELECT unnest(from_json(?, '["VARCHAR"]'))""", [orjson.dumps(ids).decode()]
        )
    db.execute("DROP TABLE cells")
    return without_id, are_floats
