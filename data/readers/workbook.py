"""Spreadsheets, by way of CSV, so that titles, headers and totals are found as they are there."""

import csv
import io
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ...common.errors import PasbrError
from .choices import Choices

_EXACT_DIGITS = 15  # of a number in a spreadsheet


def workbook_as_csv(path: Path, choices: Choices) -> tuple[bytes, list[str]]:
    """The first visible sheet that has a column of item ids, and a note where there are other sheets."""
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
        if any(choices.could_fill("item", str(cell)) for row in rows[:20] for cell in row)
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
