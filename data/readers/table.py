"""A file of any format as rows of text cells."""

from dataclasses import dataclass, field
from pathlib import Path

from ...common.errors import PasbrError
from .limits import MAX_COLUMNS
from .reasons import Reason


@dataclass
class Table:
    path: Path
    format: str
    names: list[str]  # "1", "2", ... where the file has no header
    # Gives the text columns c0, c1, ...; `broken`, for a record that did not parse; and `continues`, for a
    # row that comes from the same line as the row before it.
    query: str
    header_line: int | None = 0  # 0 where the format names its fields; None in a file without a header
    typed: bool = False  # its numbers were written by a program, with a decimal point
    unit: str = "line"
    first_line: int = 1  # that of row 0
    # Rows that were found not to be data while the file was opened. The query gives them as empty rows.
    set_aside: dict[Reason, list[int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scratch: Path | None = None  # a copy that the query reads
    sample: list[list[str]] = field(default_factory=list)  # per column, the cells of the first rows

    @property
    def has_header(self) -> bool:
        return self.header_line is not None

    @property
    def cells(self) -> list[str]:
        return [f"c{column}" for column in range(len(self.names))]

    @property
    def is_empty_row(self) -> str:
        """An SQL condition."""
        return f"coalesce({', '.join(self.cells)}) IS NULL"

    def filled(self, column: int) -> list[str]:
        return [cell for cell in self.sample[column] if cell]


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise PasbrError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
