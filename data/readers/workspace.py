"""A DuckDB database and a scratch folder that last for one read."""

import glob
import itertools
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...common.database import connect
from ...common.errors import PasbrError
from ...common.files import scratch_folder
from ..items import MAX_ITEMS

_MEMORY_MB = 750  # DuckDB spills what is over this to the scratch folder
_THREADS = 6  # each needs about 100 MB of that memory
_CHUNK_ROWS = 1 << 22


def literal(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "") + "'"


def path_literal(path: Path) -> str:
    """DuckDB reads every path as a pattern, so `[`, `*` and `?` are escaped."""
    return literal(glob.escape(str(path.absolute())))


def trimmed(cell: str) -> str:
    """SQL's `trim`, skipped where there is nothing to do, since it is slow."""
    return f"CASE WHEN prefix({cell}, ' ') OR suffix({cell}, ' ') THEN trim({cell}) ELSE {cell} END"


def chunks(length: int, divisor: int = 1) -> Iterator[slice]:
    """Slices over a long array, so that temporary arrays stay small."""
    step = max(_CHUNK_ROWS // divisor, 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


@dataclass(frozen=True)
class Categorical:
    """A dictionary-encoded text column, so that each distinct value is parsed once."""

    values: list[str]
    codes: NDArray[Any]  # per row, an index into `values`


class Workspace:
    def __init__(self, db: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self.db = db
        self._folder = folder
        self._numbers = itertools.count()

    def scratch_file(self) -> Path:
        return self._folder / f"copy-{next(self._numbers)}"

    def value(self, query: str) -> Any:
        return self.db.execute(query).fetchall()[0][0]

    def fetch(self, query: str) -> dict[str, NDArray[Any]]:
        return {name: np.asarray(column) for name, column in self.db.sql(query).fetchnumpy().items()}

    def array(self, table: str, expression: str, dtype: DTypeLike) -> NDArray[Any]:
        """`expression`, which is never NULL, for every row of `table` in the order of insertion."""
        result = np.empty(self.value(f"SELECT count(*) FROM {table}"), dtype)
        for chunk in chunks(len(result)):
            result[chunk] = self.fetch(
                f"SELECT {expression} AS v FROM {table} WHERE {_within(table, chunk)}"
            )["v"]
        return result

    def categorical(self, table: str, column: str) -> Categorical:
        """Dictionary-encode a column. An empty cell is the value "", and the values are sorted."""
        text = f"coalesce({column}, '')"
        self.db.execute(
            f"CREATE OR REPLACE TABLE known AS SELECT DISTINCT {text} AS v FROM {table} ORDER BY v"
        )
        count = self.value("SELECT count(*) FROM known WHERE v <> ''")
        if count > MAX_ITEMS:
            raise PasbrError(
                f"The {column} column has {count:,} different values; the limit is {MAX_ITEMS:,}."
            )
        codes = np.empty(self.value(f"SELECT count(*) FROM {table}"), np.min_scalar_type(count))
        for chunk in chunks(len(codes)):
            found = self.fetch(
                f"""SELECT {table}.rowid::INTEGER AS index, known.rowid::INTEGER AS code
                FROM {table} JOIN known ON {text} = known.v WHERE {_within(table, chunk)}"""
            )
            codes[found["index"]] = found["code"]
        return Categorical(self.fetch("FROM known")["v"].tolist(), codes)


def _within(table: str, chunk: slice) -> str:
    return f"{table}.rowid >= {chunk.start} AND {table}.rowid < {chunk.stop}"


@contextmanager
def open_workspace() -> Iterator[Workspace]:
    with scratch_folder("pasbr-") as folder:
        settings: dict[str, Any] = {
            "memory_limit": f"{_MEMORY_MB}MB",
            "temp_directory": str(Path(folder, "spill")),
            "allocator_bulk_deallocation_flush_threshold": "32MB",  # hand freed memory back, for NumPy
        }
        with connect(**settings) as db:
            workspace = Workspace(db, Path(folder))
            threads = min(_THREADS, workspace.value("SELECT current_setting('threads')"))
            db.execute(f"SET threads = {threads}; SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")
            db.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
            with _interruptible(db):
                yield workspace


@contextmanager
def _interruptible(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Interrupt the running query on Ctrl-C, since DuckDB alone waits for its other threads to finish the scan.

    It takes a signal handler: the wait is over before an `except` or a `finally` runs.
    """
    previous = signal.getsignal(signal.SIGINT)
    if (
        threading.current_thread() is not threading.main_thread()
        or previous is not signal.default_int_handler
    ):
        yield
        return

    def stop(*_: object) -> None:
        db.interrupt()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def read_errors(what: Path | str) -> Iterator[None]:
    """Turns the failures of the file system and of DuckDB into a message about `what`."""
    try:
        yield
    except OSError as error:
        raise PasbrError(f"Cannot read {what}: {error.strerror or error}.") from error
    except RecursionError as error:
        raise PasbrError(f"Cannot read {what}: its records are nested too deeply.") from error
    except RuntimeError as error:
        # DuckDB reports Ctrl-C during a query this way.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except (duckdb.Error, UnicodeError) as error:
        # The file that DuckDB names is a scratch copy.
        cause = re.sub(r' in file ".*?"', "", str(error).partition("\n")[0])
        raise PasbrError(f"Cannot read {what}: {cause}") from error
