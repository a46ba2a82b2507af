"""Parquet and JSON, flattened: a nested field becomes the column `parent.field`, and a list of items rows."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from ...common.errors import PasbrError
from .names import ColumnOptions
from .table import MAX_JSON_LINE_BYTES, Reason, Table, check_width
from .workspace import Workspace, literal, path_literal

_FLOATS = ("float", "double", "decimal")

JSON_LINES = "newline_delimited"
_JSON_STARTS = {
    "array": rb"\s*\[\s*\{",
    "unstructured": rb"\s*\{ *\n",
    JSON_LINES: rb'\s*((#|//|```).*\n)?\{\s*["}]',
}
_FIRST_RECORDS = 100_000
_ONE_RECORD_IN = 32
_MAX_DEPTH = 8  # what lies deeper is kept as text


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    type: DuckDBPyType

    @property
    def element(self) -> DuckDBPyType:
        return _children(self.type)["child"]


def flatten(query: str, fields: list[Field], options: ColumnOptions) -> tuple[list[str], str]:
    """Unnest a query that has `fields` and `broken`. Returns the column names and the query of a `Table`."""
    fields = [leaf for field in fields for leaf in _leaves(field)]
    query = f"SELECT {_select(fields)}, broken, false AS continues FROM ({query})"
    fields = _renumbered(fields)
    while (rows := _list_of_rows(fields, options)) is not None:
        # An empty list still gives one row, so that every record is accounted for.
        filled = f"CASE WHEN len({rows.sql}) > 0 THEN {rows.sql} ELSE [NULL] END"
        query = (
            f"SELECT *, unnest({filled}) AS element, generate_subscripts({filled}, 1) AS index FROM ({query})"
        )
        fields = [field for field in fields if field is not rows]
        fields += _leaves(Field(rows.name, "element", rows.element))
        query = f"SELECT {_select(fields)}, broken, continues OR index > 1 AS continues FROM ({query})"
        fields = _renumbered(fields)
    cells = ", ".join(f"nullif({_text(field)}, '') AS c{number}" for number, field in enumerate(fields))
    return [field.name for field in fields], f"SELECT {cells}, broken, continues FROM ({query})"


def _children(type: DuckDBPyType) -> dict[str, DuckDBPyType]:
    return {name: child for name, child in type.children if isinstance(child, DuckDBPyType)}


def _select(fields: list[Field]) -> str:
    return ", ".join(f"{field.sql} AS f{number}" for number, field in enumerate(fields))


def _renumbered(fields: list[Field]) -> list[Field]:
    return [Field(field.name, f"f{number}", field.type) for number, field in enumerate(fields)]


def _leaves(field: Field) -> list[Field]:
    if field.type.id == "struct":
        prefix = field.name + "." if field.name else ""
        children = (
            Field(prefix + name, f"struct_extract_at({field.sql}, {number + 1})", type)
            for number, (name, type) in enumerate(_children(field.type).items())
        )
        return [leaf for child in children for leaf in _leaves(child)]
    if field.name == "event_params" and _is_list_of_records(field) and "key" in _children(field.element):
        # Google Analytics keeps the session among a list of keys and values.
        entry = f"list_filter({field.sql}, lambda entry: entry.key = {literal('ga_session_id')})[1]"
        number = f"nullif(regexp_extract({entry}.value::VARCHAR, '\\d+'), '')"
        return [field, Field("event_params.ga_session_id", number, DuckDBPyType("VARCHAR"))]
    return [field]


def _is_list_of_records(field: Field) -> bool:
    return field.type.id == "list" and field.element.id == "struct"


def _holds_items(field: Field, options: ColumnOptions) -> bool:
    if _is_list_of_records(field):
        return any(_holds_items(leaf, options) for leaf in _leaves(Field(field.name, "", field.element)))
    return options.matches_role("item", field.name)


def _list_of_rows(fields: list[Field], options: ColumnOptions) -> Field | None:
    """The list to unnest next, or None once the item id is a column."""
    holders = [field for field in fields if _holds_items(field, options)]
    if any(field.type.id != "list" for field in holders):
        return None
    # Without a known name any list of records is opened, so that the message can list its fields.
    return next(iter(holders or filter(_is_list_of_records, fields)), None)


def _text(field: Field) -> str:
    if field.type.id == "list" and not _is_list_of_records(field):
        return f"array_to_string({field.sql}, '|')"
    if field.type.id in _FLOATS:
        # Whole numbers turn into floats in a data frame with gaps. Past these sizes a float has lost digits.
        exact = {"float": "16777216", "double": "1e15", "decimal": "1e38"}[field.type.id]
        lossy = f"printf('%.16E', {field.sql}::DOUBLE)"
        whole = f"regexp_replace({field.sql}::VARCHAR, '\\.0+$', '')"
        return f"""CASE WHEN isnan({field.sql}) THEN NULL WHEN abs({field.sql}) > {exact} THEN {lossy}
            ELSE {whole} END"""
    return f"{field.sql}::VARCHAR"


def open_parquet(path: Path, options: ColumnOptions, workspace: Workspace) -> Table:
    # The alias stands for a whole row, unless a column has the same name.
    records = f'read_parquet({path_literal(path)}, hive_partitioning = false) "(row)"'
    names, query = _flat(
        path, f'SELECT "(row)" AS record, false AS broken FROM {records}', options, workspace
    )
    return Table(path, "parquet", names, query, typed=True, unit="row")


def json_form(head: bytes) -> str | None:
    """DuckDB's name for the kind of JSON that starts like this, if it is JSON."""
    return next((form for form, start in _JSON_STARTS.items() if re.match(start, head)), None)


def open_json(
    path: Path, blocks: Iterator[bytes], form: str, options: ColumnOptions, workspace: Workspace
) -> Table:
    """Infer the schema from a sample of the records, and read every value as text."""
    scratch, block, has_lines = workspace.scratch_file(), b"", form == JSON_LINES
    with scratch.open("wb") as copy:
        for block in blocks:
            # DuckDB skips blank lines, which would shift the line numbers.
            copy.write(re.sub(rb"\n[ \t]*(?=\n)", b"\n{}", b"\n" + block)[1:] if has_lines else block)
    objects = f"""read_json_objects(
        {path_literal(scratch)}, format = '{form}', ignore_errors = {has_lines},
        maximum_object_size = {MAX_JSON_LINE_BYTES}, hive_partitioning = false)"""
    is_object = "starts_with(json::VARCHAR, '{')"
    # A field such as the price may first appear late, so records from all over the file are looked at.
    records = f"FROM {objects} WHERE {is_object}"
    sample = f"({records} LIMIT {_FIRST_RECORDS}) UNION ALL ({records} AND hash(json) % {_ONE_RECORD_IN} = 0)"
    shapes = workspace.db.execute(
        f"SELECT DISTINCT json_structure(json) FROM ({sample}) ORDER BY 1"
    ).fetchall()
    shape = functools.reduce(_merged, (json.loads(shape) for (shape,) in shapes), None)
    if not isinstance(shape, dict):
        raise PasbrError(f"{path} has no whole JSON object with fields.")
    record = f"json_transform(json, {literal(json.dumps(_all_text(shape, path)))})"
    query = f"SELECT {record} AS record, {is_object} IS NOT TRUE AS broken FROM {objects}"
    names, query = _flat(path, query, options, workspace)
    is_cut_off = has_lines and not block.endswith(b"\n") and not _is_json(block, workspace)
    return Table(
        path,
        "json",
        names,
        query,
        typed=True,
        unit="line" if has_lines else "record",
        skipped_rows={Reason.CUT_OFF: [-1]} if is_cut_off else {},
        scratch=scratch,
    )


def _is_json(line: bytes, workspace: Workspace) -> bool:
    return line.isspace() or workspace.value(f"SELECT json_valid({literal(line.decode())})")


def _merged(shape: Any, other: Any) -> Any:
    """Merge two JSON schemas. A record or a list wins over a scalar, which is most often a null."""
    if isinstance(shape, dict) and isinstance(other, dict):
        shape.update({key: _merged(shape.get(key), value) for key, value in other.items()})
    if isinstance(shape, list) and isinstance(other, list):
        return [_merged(shape[0], other[0])]
    return shape if isinstance(shape, dict | list) else other


def _all_text(shape: Any, path: Path, depth: int = 0) -> Any:
    """The same shape with every value as text, so that no id is ever turned into a number or a date."""
    if isinstance(shape, dict) and depth < _MAX_DEPTH:
        check_width(path, len(shape))
        if len({key.lower() for key in shape}) < len(shape):
            raise PasbrError(f"{path} has field names that differ only in letter case: {', '.join(shape)}.")
        return {key: _all_text(value, path, depth + 1) for key, value in shape.items() if key} or "VARCHAR"
    if isinstance(shape, list) and depth < _MAX_DEPTH:
        return [_all_text(shape[0], path, depth + 1)]
    return "VARCHAR"


def _flat(path: Path, query: str, options: ColumnOptions, workspace: Workspace) -> tuple[list[str], str]:
    names, query = flatten(query, [Field("", "record", workspace.db.sql(query).types[0])], options)
    check_width(path, len(names))
    return names, query
