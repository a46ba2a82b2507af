"""Parquet and JSON, flattened: a nested field becomes the column `parent.field`, and a list of items rows."""

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from duckdb.sqltypes import DuckDBPyType

from ...common.errors import PasbrError
from .names import ColumnOptions, normalise
from .platforms.events import SNOWPLOW_PRODUCTS
from .platforms.header import unversioned
from .table import MAX_JSON_LINE_BYTES, Reason, Table, check_width
from .workspace import Workspace, literal, path_literal

_FLOATS = ("float", "double", "decimal")
_TEXT = DuckDBPyType("VARCHAR")
_PARAMETERS = {"ga_session_id": r"\d+", "currency": r"\b[A-Z]{3}\b"}
# Beside a single item's id, only these lists hold an event's own items. Others may be recommendations.
_ORDER_LINES = ("products", "items", "lineitems", "productids", "itemids")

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
    """Unnest a query with `fields`, `broken` and `continues`. Returns a `Table`'s column names and query."""
    fields = [leaf for field in fields for leaf in _leaves(field)]
    query = f"SELECT {_select(fields)}, broken, continues FROM ({query})"
    fields = _renumbered(fields)
    while (rows := _list_of_rows(fields, options)) is not None:
        singles = _single_items(fields, options)
        is_open = " AND ".join(
            [f"len({rows.sql}) > 0", *(f"nullif({_text(f)}, '') IS NULL" for f in singles)]
        )
        # An empty list still gives one row, so that every record is accounted for.
        filled = f"CASE WHEN {is_open} THEN {rows.sql} ELSE [NULL] END"
        query = (
            f"SELECT *, unnest({filled}) AS element, generate_subscripts({filled}, 1) AS index FROM ({query})"
        )
        fields = [field for field in fields if field is not rows]
        leaves = _leaves(Field(rows.name, "element", rows.element))
        fields = _overlaid(fields, leaves, rows.name, singles[0], options) if singles else fields + leaves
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
        if list(_children(field.type)) == [field.name]:  # BigQuery wraps a cell's list in the column's name
            prefix = ""
        children = (
            Field(prefix + name, f"struct_extract_at({field.sql}, {number + 1})", type)
            for number, (name, type) in enumerate(_children(field.type).items())
        )
        return [leaf for child in children for leaf in _leaves(child)]
    if field.name == "event_params" and _is_list_of_records(field) and "key" in _children(field.element):
        return [field, *(_parameter(field, key, pattern) for key, pattern in _PARAMETERS.items())]
    if field.name.lower().startswith("contexts_") and _is_list_of_records(field) and not _is_products(field):
        # Snowplow keeps each entity in a list, though an event has one of a kind.
        return _leaves(Field(field.name, f"{field.sql}[1]", field.element))
    return [field]


def _parameter(field: Field, key: str, pattern: str) -> Field:
    """Google Analytics has a list of keys and values, in which each value is a record with a field for each type."""
    entry = f"list_filter({field.sql}, lambda entry: entry.key = {literal(key)})[1]"
    value = f"nullif(regexp_extract(to_json({entry})->>'value', {literal(pattern)}), '')"
    return Field(f"{field.name}.{key}", value, _TEXT)


def _is_products(field: Field) -> bool:
    return unversioned(field.name).lower() == SNOWPLOW_PRODUCTS


def _is_list_of_records(field: Field) -> bool:
    return field.type.id == "list" and field.element.id == "struct"


def holds_items(field: Field, options: ColumnOptions) -> bool:
    if _is_products(field):
        return True
    if _is_list_of_records(field) or field.type.id == "struct":
        inner = Field(field.name, "", field.element) if field.type.id == "list" else field
        return any(holds_items(leaf, options) for leaf in _leaves(inner))
    return options.matches_role("item", field.name)


def _single_items(fields: list[Field], options: ColumnOptions) -> list[Field]:
    return [field for field in fields if field.type.id != "list" and holds_items(field, options)]


def _overlaid(
    fields: list[Field], leaves: list[Field], list_name: str, single: Field, options: ColumnOptions
) -> list[Field]:
    """Where some events have one item and others a list, a listed item's fields take the single one's columns."""
    parent, dot, _ = single.name.rpartition(".")
    twins = {normalise(field.name): field for field in fields if field.type.id != "list"}
    pairs = [
        (twins.get(normalise(parent + dot + leaf.name.removeprefix(list_name))), leaf) for leaf in leaves
    ]
    ids = [leaf for leaf in leaves if replace(options, given={}).matches_role("item", leaf.name)]
    if ids and not any(twin is single for twin, _ in pairs):
        pairs.append((single, ids[0]))
    merged = {
        twin.name: f"CASE WHEN element IS NULL THEN {_text(twin)} ELSE {_text(leaf)} END"
        for twin, leaf in pairs
        if twin
    }
    own = [Field(each.name, merged[each.name], _TEXT) if each.name in merged else each for each in fields]
    return own + [leaf for twin, leaf in pairs if not twin and not any(leaf is id for id in ids)]


def _list_of_rows(fields: list[Field], options: ColumnOptions) -> Field | None:
    """The list to unnest next, or None once the item id is a column."""
    if _single_items(fields, options):
        lists = (
            f for f in fields if f.type.id == "list" and normalise(f.name.split(".")[-1]) in _ORDER_LINES
        )
        return next((field for field in lists if holds_items(field, replace(options, given={}))), None)
    holders = [field for field in fields if holds_items(field, options)]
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
        path,
        f'SELECT "(row)" AS record, false AS broken, false AS continues FROM {records}',
        options,
        workspace,
    )
    return Table(path, "parquet", names, query, typed=True, unit="row", has_lists=True)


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
    (shape,) = infer_shapes(f"FROM {objects} WHERE {is_object}", ["json"], workspace)
    if not isinstance(shape, dict):
        raise PasbrError(f"{path} has no whole JSON object with fields.")
    record = transformed("json", shape, path)
    query = f"SELECT {record} AS record, {is_object} IS NOT TRUE AS broken, false AS continues FROM {objects}"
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
        has_lists=True,
    )


def infer_shapes(query: str, cells: list[str], workspace: Workspace) -> list[Any]:
    """The merged JSON schema of each of a query's `cells`."""
    if not cells:
        return []
    # A field such as the price may first appear late, so records from all over the file are looked at.
    rows = f"SELECT {', '.join(cells)} FROM ({query})"
    sample = f"({rows} LIMIT {_FIRST_RECORDS}) UNION ALL ({rows} WHERE hash({', '.join(cells)}) % {_ONE_RECORD_IN} = 0)"
    shapes = ", ".join(f"list(DISTINCT try(json_structure({cell}))::VARCHAR)" for cell in cells)
    return [
        functools.reduce(_merged, map(json.loads, sorted(filter(None, found or ()))), None)
        for found in workspace.db.execute(f"SELECT {shapes} FROM ({sample})").fetchall()[0]
    ]


def transformed(cell: str, shape: Any, path: Path) -> str:
    """SQL that parses JSON of this shape."""
    return f"json_transform({cell}, {literal(json.dumps(_all_text(shape, path)))})"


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
