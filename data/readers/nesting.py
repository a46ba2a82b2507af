"""Nested records as flat rows: a field becomes the column `parent.field`; a list of items becomes rows."""

from dataclasses import dataclass

from duckdb.sqltypes import DuckDBPyType

from .choices import Choices
from .workspace import literal

_FLOATS = ("float", "double", "decimal")


@dataclass(frozen=True)
class Field:
    name: str
    sql: str
    type: DuckDBPyType

    @property
    def element(self) -> DuckDBPyType:
        return _children(self.type)["child"]


def flatten(query: str, fields: list[Field], choices: Choices) -> tuple[list[str], str]:
    """The names and the query of a `Table`, given a query that has `fields` and `broken`."""
    fields = [leaf for field in fields for leaf in _leaves(field)]
    query = f"SELECT {_select(fields)}, broken, false AS continues FROM ({query})"
    fields = _renumbered(fields)
    while (rows := _list_of_rows(fields, choices)) is not None:
        # An empty list still gives one row, so that every record is accounted for.
        filled = f"CASE WHEN len({rows.sql}) > 0 THEN {rows.sql} ELSE [NULL] END"
        query = (
            f"SELECT *, unnest({filled}) AS element, generate_subscripts({filled}, 1) AS place FROM ({query})"
        )
        fields = [field for field in fields if field is not rows]
        fields += _leaves(Field(rows.name, "element", rows.element))
        query = f"SELECT {_select(fields)}, broken, continues OR place > 1 AS continues FROM ({query})"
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


def _holds_items(field: Field, choices: Choices) -> bool:
    if _is_list_of_records(field):
        return any(_holds_items(leaf, choices) for leaf in _leaves(Field(field.name, "", field.element)))
    return choices.could_fill("item", field.name)


def _list_of_rows(fields: list[Field], choices: Choices) -> Field | None:
    holders = [field for field in fields if _holds_items(field, choices)]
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
