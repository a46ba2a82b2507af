"""Reading the values of the staged rows, and dropping the rows that are not events."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...common.errors import PasbrError
from ..items import MAX_NAME_LENGTH
from .amounts import read_amounts
from .choices import Choices
from .event_types import Kind, kind_of
from .ids import clean_ids, doubts_about_ids, refuse_rounded_ids
from .ledger import RejectedRows
from .log_roles import Basis
from .reasons import TYPE_HINT, Reason
from .staging import Staging
from .workspace import Coded, Workspace


@dataclass(frozen=True)
class Events:
    """The staged table, with what is needed to interpret it."""

    workspace: Workspace
    staging: Staging
    ledger: RejectedRows
    choices: Choices

    @property
    def basis(self) -> Basis:
        return self.staging.files[0].roles.basis

    def has(self, column: str) -> bool:
        return column in self.staging.columns

    def array(self, expression: str, dtype: type[np.generic] = np.bool_) -> NDArray[Any]:
        return self.workspace.array("events", expression, dtype)

    def coded(self, column: str) -> Coded:
        """Values that only dropped rows have, such as a total, are blanked so that they decide nothing."""
        coded = self.workspace.coded("events", f'"{column}"')
        used = np.zeros(len(coded.values), np.bool_)
        used[coded.codes[self.ledger.kept]] = True
        return Coded(
            [value if is_used else "" for value, is_used in zip(coded.values, used, strict=True)], coded.codes
        )

    def locator(self, coded: Coded) -> Callable[[int], str]:
        return lambda code: self.ledger.locate(coded.codes == code)

    def check_lengths(self, coded: Coded, role: str, limit: int) -> None:
        for code, value in enumerate(coded.values):
            if len(value) > limit and len(value.strip()) > limit:
                raise PasbrError(
                    f"{self.locator(coded)(code)} has an {role} longer than the limit of {limit} characters."
                )

    def typed(self, role: str) -> bool:
        return all(file.table.typed for file in self.staging.files if role in file.roles.columns)


def read_item_ids(events: Events) -> Coded:
    """The sorted item ids, with "" for none, and each row's place among them."""
    cells = events.coded("item")
    events.check_lengths(cells, "item id", MAX_NAME_LENGTH)
    cleaned = clean_ids(cells.values)
    refuse_rounded_ids(cleaned, "The log's item column")
    ids = sorted({"", *cleaned})
    places = {id: place for place, id in enumerate(ids)}
    events.ledger.notes += doubts_about_ids(ids[1:])
    return Coded(ids, np.array([places[id] for id in cleaned], np.int32)[cells.codes])


def read_types(events: Events, no_item: NDArray[np.bool_]) -> NDArray[np.int8] | None:
    if not events.has("type"):
        return None
    cells, ledger = events.coded("type"), events.ledger
    kinds = np.array([kind_of(events.choices.event_type(value) or value) for value in cells.values], np.int8)[
        cells.codes
    ]
    ledger.drop(kinds == Kind.NOT_INTEREST.value, Reason.NOT_INTEREST)
    ledger.drop(no_item & (kinds >= Kind.PAGE.value), Reason.NOT_INTEREST)
    ledger.drop(kinds == Kind.UNKNOWN.value, Reason.UNKNOWN_TYPE)
    if len(unknown := np.unique(cells.codes[ledger.reasons == Reason.UNKNOWN_TYPE.value])):
        names = ", ".join(repr(cells.values[code][:40]) for code in unknown[:8])
        ledger.notes.append(f"Unknown event types: {names}. {TYPE_HINT}")
    kinds[kinds == Kind.PAGE.value] = Kind.VIEW.value
    return kinds


def read_quantities(events: Events) -> NDArray[np.float32] | None:
    if not events.has("quantity"):
        return None
    cells = events.coded("quantity")
    values = read_amounts(
        cells.values, events.choices, events.typed("quantity"), events.locator(cells)
    ).values
    events.ledger.drop((np.array(values) < 0)[cells.codes], Reason.RETURN)
    largest = float(np.finfo(np.float32).max)
    return np.array([value if 0 < value < largest else 1 for value in values], np.float32)[cells.codes]
