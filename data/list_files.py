"""Files of recommendation lists, as CSV or Parquet. Rows are streamed to a draft, which is renamed when whole."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ..common.database import connect
from ..common.errors import PasbrError
from ..common.files import flush, scratch_folder
from .feed import FORMULA
from .readers.workspace import literal, path_literal

COLUMNS = {"source_id": "VARCHAR", "position": "INTEGER", "item_id": "VARCHAR", "score": "DOUBLE"}
Row = tuple[str, int, str, float]

_MEMORY_MB = 256


def _as_text(id_: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{id_}" if FORMULA.match(id_) else id_


class ListFile:
    """Any process may `encode` rows, for the one that is `writing`."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".parquet"):
            raise PasbrError(f"The name of {path} should end in .csv or .parquet, which sets its format.")
        self.path, self._is_csv = path.resolve(), path.suffix.lower() == ".csv"
        if not self.path.parent.is_dir():
            raise PasbrError(f"There is no folder {path.parent} to write {path.name} in.")
        if self.path.exists() and not self.path.is_file():
            raise PasbrError(f"{path} is not a file. Name a file to write.")

    def encode(self, rows: Iterable[Row]) -> bytes:
        if self._is_csv:
            rows = (
                (_as_text(source), position, _as_text(item), score) for source, position, item, score in rows
            )
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return text.getvalue().encode()

    @contextmanager
    def writing(self) -> Iterator[Callable[[bytes], object]]:
        """Gives the function that appends encoded rows. A failure or a kill leaves the earlier file, if any."""
        with scratch_folder(".pasbr-", self.path.parent) as folder:
            with (draft := folder / "lists.csv").open("wb") as file:
                file.write(f"{','.join(COLUMNS)}\n".encode())
                yield file.write
            if not self._is_csv:
                draft = self._as_parquet(draft)
            flush(draft)
            draft.replace(self.path)
            flush(self.path.parent)

    def _as_parquet(self, rows: Path) -> Path:
        draft = rows.with_suffix(".parquet")
        # One thread keeps the rows' order without holding them.
        with connect(
            threads=1, memory_limit=f"{_MEMORY_MB}MB", temp_directory=str(rows.parent / "spill")
        ) as db:
            try:
                db.execute(
                    f"""SET enable_progress_bar = false;
                    COPY (FROM read_csv(
                        {path_literal(rows)}, auto_detect = false, header = true, columns = {COLUMNS}, delim = ',',
                        quote = '"', escape = '"', new_line = '\\n', parallel = false, hive_partitioning = false
                    )) TO {literal(str(draft))} (FORMAT parquet)"""
                )
            except duckdb.IOException as error:
                raise PasbrError(f"Cannot write {self.path}: {error}") from error
        return draft
