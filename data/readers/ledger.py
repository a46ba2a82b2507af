"""What became of each row of the log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from .limits import MAX_UNUSABLE_SHARE
from .reasons import DESCRIPTIONS, TYPE_HINT, Reason
from .roles import role_names
from .staging import FATAL_DEFECTS, StagedFile, Staging
from .workspace import Workspace, pieces

_EXAMPLES = 3
_ROLE_AT_FAULT = {
    Reason.NO_ITEM: "item",
    Reason.BAD_TIME: "time",
    Reason.BAD_POSITION: "position",
    Reason.UNKNOWN_TYPE: "type",
}


class RejectedRows:
    def __init__(self, staging: Staging, workspace: Workspace) -> None:
        self.files = staging.files
        self.notes = staging.notes
        self.reasons = workspace.array("events", "defect", np.int8)
        self._continues = None
        if "continues" in staging.columns:
            self._continues = workspace.array("events", "continues IS TRUE", np.bool_)
        for file in self.files:
            for reason, rows in file.table.set_aside.items():
                self.reasons[file.rows][rows] = reason.value
        for defect, message in FATAL_DEFECTS.items():
            if (found := self.reasons == defect).any():
                raise PasbrError(f"{self.locate(found)} {message}")

    @property
    def kept(self) -> NDArray[np.bool_]:
        return self.reasons == Reason.KEPT.value

    def drop(self, rows: NDArray[np.bool_], reason: Reason) -> None:
        """A row keeps the first reason that is found for it."""
        self.reasons[rows & self.kept] = reason.value

    def count(self, reason: Reason, rows: slice = slice(None)) -> int:
        return int(np.count_nonzero(self.reasons[rows] == reason.value))

    def dropped(self) -> dict[Reason, int]:
        return {reason: count for reason in DESCRIPTIONS if (count := self.count(reason))}

    def examples(self, reason: Reason) -> list[dict[str, Any]]:
        places = map(self._place, _first_rows(self.reasons == reason.value))
        return [{"file": file.table.path.name, file.table.unit: line} for file, line in places]

    def locate(self, rows: NDArray[np.bool_]) -> str:
        """Where the first of `rows` is, to start a message with."""
        file, line = self._place(int(rows.argmax()))
        return f"{file.table.path}, {file.table.unit} {line},"

    def refuse_if_unusable(self) -> None:
        """Each file is judged alone too, so that a big good file cannot hide a misread one."""
        for file in [*(file for file in self.files if file.rows.stop - file.rows.start >= 100), None]:
            rows = file.rows if file else slice(0, len(self.reasons))
            counts = {reason: self.count(reason, rows) for reason in Reason}
            unusable = {reason: count for reason, count in counts.items() if reason.unusable and count}
            total = sum(counts.values()) - counts[Reason.EMPTY]
            if sum(unusable.values()) > MAX_UNUSABLE_SHARE * total:
                lines = [self._explain(reason, count, rows) for reason, count in unusable.items()]
                where = file.table.path if file else "the log"
                headline = f"{sum(unusable.values()):,} of the {total:,} rows of {where} are unusable:"
                raise PasbrError("\n".join([headline, *lines]))

    def _explain(self, reason: Reason, count: int, rows: slice) -> str:
        row = rows.start + int((self.reasons[rows] == reason.value).argmax())
        file, line = self._place(row)
        where = f"{file.table.path.name}, {file.table.unit} {line}"
        text = f"  {DESCRIPTIONS[reason].capitalize()}: {count:,}, first in {where}."
        role = file.roles.basis if reason == Reason.NO_SESSION else _ROLE_AT_FAULT.get(reason)
        if role not in file.roles.columns:
            hint = f" A row has {len(file.table.names)} cells, and one that holds the separator needs quotes."
            return text + hint if file.table.format == "csv" else text
        text += f" The {role} is read from {role_names(file.table, file.roles.columns)[role]!r}"
        if role != "item" and (cells := list(dict.fromkeys(file.table.filled(file.roles.columns[role][0])))):
            text += f", which has {', '.join(repr(cell[:40]) for cell in cells[:5])}"
        without = "" if role == "item" else f", or do without it: --column {role}=none"
        hint = f" {TYPE_HINT}" if role == "type" else ""
        return f"{text}.{hint} Name another column with --column {role}=NAME{without}."

    def _place(self, row: int) -> tuple[StagedFile, int]:
        file = next(file for file in self.files if row < file.rows.stop)
        line = file.table.first_line + row - file.rows.start
        if self._continues is not None:
            line -= int(np.count_nonzero(self._continues[file.rows.start : row + 1]))
        return file, line


def _first_rows(rows: NDArray[np.bool_]) -> list[int]:
    found = (np.flatnonzero(rows[piece])[:_EXAMPLES] + piece.start for piece in pieces(len(rows)))
    return np.concatenate(list(found))[:_EXAMPLES].tolist()
