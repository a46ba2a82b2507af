"""A file of any format as rows of text cells, with the size limits and the reasons for dropping a row."""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from pathlib import Path

from ...common.errors import PasbrError

MAX_LINE_BYTES = 1 << 20
MAX_JSON_LINE_BYTES = 16 << 20  # one line may hold a whole session
LONG_TEXT = (
    1 << 14
)  # a longer description is reduced before DuckDB sees it, which holds thousands of rows at once
MAX_COLUMNS = 1_000


class Reason(IntEnum):
    """Why a row is dropped. The names, in lower case, are the keys of a summary's `dropped`."""

    KEPT = 0
    EMPTY = auto()  # not counted as a row at all
    # Rows that should have been events. A large share of these stops the read.
    MALFORMED = auto()
    NO_ITEM = auto()
    NO_SESSION = auto()
    BAD_TIME = auto()
    BAD_POSITION = auto()
    UNKNOWN_TYPE = auto()
    # Rows that were understood, and are left out on purpose.
    CUT_OFF = auto()
    TOTALS = auto()
    REPEATED_HEADER = auto()
    NOT_INTEREST = auto()
    RETURN = auto()
    CANCELLED = auto()
    DUPLICATE = auto()
    SAME_CLICK = auto()
    CRAWLER = auto()

    @property
    def key(self) -> str:
        return self.name.lower()

    @property
    def unusable(self) -> bool:
        return Reason.MALFORMED <= self <= Reason.UNKNOWN_TYPE


DESCRIPTIONS = {
    Reason.MALFORMED: "too many or too few cells, or a broken record",
    Reason.NO_ITEM: "no item id",
    Reason.NO_SESSION: "no session, user or basket id",
    Reason.BAD_TIME: "time missing or unreadable",
    Reason.BAD_POSITION: "position missing or not a number",
    Reason.UNKNOWN_TYPE: "unknown event type",
    Reason.CUT_OFF: "last line cut off",
    Reason.TOTALS: "totals or footer row",
    Reason.REPEATED_HEADER: "header repeated",
    Reason.NOT_INTEREST: "not interest in an item (removals, refunds, other pages)",
    Reason.RETURN: "returns (negative quantity)",
    Reason.CANCELLED: "cancelled, refunded or failed orders",
    Reason.DUPLICATE: "exact duplicate",
    Reason.SAME_CLICK: "click in a list, counted by the view that it led to",
    Reason.CRAWLER: "crawler (a session or user far busier than the rest)",
}


@dataclass
class Table:
    """An opened file: its column names, an SQL query for its rows, and a sample of them."""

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
    skipped_rows: dict[Reason, list[int]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scratch: Path | None = None  # a copy that the query reads
    sample: list[list[str]] = field(default_factory=list)  # per column, the cells of the first rows
    has_lists: bool = False  # one line may give several rows
    # Columns that a platform's table adds after the file's own, each with the columns that it reads.
    derived: dict[int, tuple[int, ...]] = field(default_factory=dict)
    line_width: int = 0  # the cells of a line of CSV
    # In an items file: the rows that lack their last cells, and those that may lack others.
    short_rows: list[int] = field(default_factory=list)
    shifted_rows: list[int] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.sample[0] or self.shifted_rows or Reason.MALFORMED in self.skipped_rows)

    @property
    def own_columns(self) -> list[tuple[int, str]]:
        return [(column, name) for column, name in enumerate(self.names) if column not in self.derived]

    @property
    def has_header(self) -> bool:
        return self.header_line is not None

    @property
    def cells(self) -> list[str]:
        return [f"c{column}" for column in range(len(self.names))]

    @property
    def is_empty_row(self) -> str:
        """An SQL condition."""
        return f"coalesce({', '.join(self.cells[: len(self.own_columns)])}) IS NULL"

    def filled(self, column: int) -> list[str]:
        """The non-empty cells of a column in the sample."""
        return [cell for cell in self.sample[column] if cell]


def check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise PasbrError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
