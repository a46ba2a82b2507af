"""Format detection by content, and spreadsheets, which are converted to CSV to share its header detection."""

import csv
import io
import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...common.errors import PasbrError
from .delimited import open_delimited
from .json_cells import open_json_cells
from .names import ColumnOptions
from .nesting import JSON_LINES, json_form, open_json, open_parquet
from .sources import Source, TextStream, whole_lines
from .table import MAX_JSON_LINE_BYTES, MAX_LINE_BYTES, Table
from .workspace import Workspace
from .xml_feeds import is_xml, open_xml

_SAMPLE_ROWS, _SAMPLE_LENGTH = 2_000, 500
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_EXACT_DIGITS = 15  # of a number in a spreadsheet


def open_table(
    source: Source, options: ColumnOptions, workspace: Workspace, *, is_items_file: bool = False
) -> Table:
    """Open a file of any format, and sample its first rows."""
    path = source.path
    if source.magic.startswith(b"PAR1"):
        table = open_parquet(path, options, workspace)
    elif source.magic.startswith(_WORKBOOK_MAGIC):
        content, notes = workbook_as_csv(path, options)
        table = open_delimited(path, iter([content]), options, workspace, is_items_file=is_items_file)
        table = replace(table, format="workbook", typed=True, unit="row", notes=notes)
    else:
        table = _open_text(TextStream(source, options), options, workspace, is_items_file)
    table = open_json_cells(with_sample(table, workspace), options, workspace)
    return table if table.sample else with_sample(table, workspace)


def with_sample(table: Table, workspace: Workspace) -> Table:
    filled = f"FROM ({table.query}) WHERE NOT {table.is_empty_row}"
    starts = ", ".join(f"left({cell}, {_SAMPLE_LENGTH})" for cell in table.cells)
    rows = workspace.db.execute(f"SELECT {starts} {filled} LIMIT {_SAMPLE_ROWS}").fetchall()
    return replace(table, sample=[[(row[n] or "").strip() for row in rows] for n in range(len(table.names))])


def _open_text(text: TextStream, options: ColumnOptions, workspace: Workspace, is_items_file: bool) -> Table:
    blocks = text.blocks()
    head = next(blocks)
    blocks = itertools.chain([head], blocks)
    if form := json_form(head):
        blocks = whole_lines(text, blocks, MAX_JSON_LINE_BYTES) if form == JSON_LINES else blocks
        return open_json(text.path, blocks, form, options, workspace)
    if is_xml(head):
        return open_xml(text.path, blocks, workspace)
    # A description may hold a whole image.
    lines = whole_lines(text, blocks, MAX_JSON_LINE_BYTES if is_items_file else MAX_LINE_BYTES)
    return open_delimited(text.path, lines, options, workspace, is_items_file=is_items_file)


def workbook_as_csv(path: Path, options: ColumnOptions) -> tuple[bytes, list[str]]:
    """Convert the first visible sheet that has the key column. Also returns a note if there are others."""
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            sheet.name: rows
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible and (rows := _rows(workbook, sheet.name))
        }
    except CalamineError as error:
        raise PasbrError(
            f"{path} is a zip archive or a damaged workbook. Unpack it, or save it again."
        ) from error
    with_items = (
        name
        for name, rows in sheets.items()
        if any(options.matches_role(options.key_role, str(cell)) for row in rows[:20] for cell in row)
    )
    name = next(with_items, next(iter(sheets), ""))
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        map(_text, row) for row in sheets.get(name, [])
    )
    notes = [f"Only the sheet {name!r} of {path.name} was read."] if len(sheets) > 1 else []
    return text.getvalue().replace("\r", "").encode(), notes


def _rows(workbook: CalamineWorkbook, sheet: str) -> list[list[Any]]:
    return workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # A longer number has lost digits, and is written so that it is refused as an id.
        return f"{cell:.0f}" if abs(cell) < 10**_EXACT_DIGITS else f"{cell:E}"
    return str(cell)
