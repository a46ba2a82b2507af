"""Opening a file as a table. The format is told from the content, not from the name."""

import itertools
from dataclasses import replace

from .choices import Choices
from .delimited import open_delimited
from .files import Source
from .limits import MAX_JSON_LINE_BYTES, MAX_LINE_BYTES
from .records import JSON_LINES, json_form, open_json, open_parquet
from .table import Table
from .text import Text, whole_lines
from .workbook import workbook_as_csv
from .workspace import Workspace

_SAMPLE_ROWS = 2_000
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_table(
    source: Source, choices: Choices, workspace: Workspace, *, short_rows_ok: bool = False
) -> Table:
    path = source.path
    if source.magic.startswith(b"PAR1"):
        table = open_parquet(path, choices, workspace)
    elif source.magic.startswith(_WORKBOOK_MAGIC):
        content, notes = workbook_as_csv(path, choices)
        table = open_delimited(path, iter([content]), choices, workspace, short_rows_ok=short_rows_ok)
        table = replace(table, format="workbook", typed=True, unit="row", notes=notes)
    else:
        table = _open_text(Text(source, choices), choices, workspace, short_rows_ok)
    filled = f"FROM ({table.query}) WHERE NOT {table.is_empty_row}"
    rows = workspace.db.execute(f"SELECT {', '.join(table.cells)} {filled} LIMIT {_SAMPLE_ROWS}").fetchall()
    table.sample = [[(row[column] or "").strip() for row in rows] for column in range(len(table.names))]
    return table


def _open_text(text: Text, choices: Choices, workspace: Workspace, short_rows_ok: bool) -> Table:
    blocks = text.blocks()
    head = next(blocks)
    blocks = itertools.chain([head], blocks)
    if form := json_form(head):
        blocks = whole_lines(text, blocks, MAX_JSON_LINE_BYTES) if form == JSON_LINES else blocks
        return open_json(text.path, blocks, form, choices, workspace)
    lines = whole_lines(text, blocks, MAX_LINE_BYTES)
    return open_delimited(text.path, lines, choices, workspace, short_rows_ok=short_rows_ok)
