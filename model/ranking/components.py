"""The seams of the pipeline. A new source or signal subclasses one of these, and is named in strategies.py."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from ...common.arrays import resized
from ...common.row_files import Rows
from ...data.log import Sessions
from ..config import ModelConfig
from .batch import Batch
from .item_index import ItemIndex

if TYPE_CHECKING:
    from .head import Head


class Candidates(NamedTuple):
    rows: np.ndarray  # [queries, candidates] catalogue rows, padded with -1
    # For each query, whether a larger `size` would give more. None if not, for any of them.
    has_more: Sequence[bool] | None = None
    # [queries] the highest score of an item that was left out. None if it scores below all of `rows`.
    upper_bounds: np.ndarray | None = None
    values: np.ndarray | None = None  # those of a sparse signal, as `rows`

    @classmethod
    def of_lists(
        cls, rows: Sequence[np.ndarray], size: int, values: Sequence[np.ndarray] | None = None
    ) -> "Candidates":
        """From each query's best items in order, of which the first `size` are kept."""
        shape = len(rows), min(size, max(map(len, rows)))
        found = cls(
            np.full(shape, -1), [len(each) > size for each in rows], None, np.zeros(shape) if values else None
        )
        for matrix, lists in ((found.rows, rows), (found.values, values)):
            if matrix is not None and lists:
                for line, each in zip(matrix, lists, strict=True):
                    line[: len(each)] = each[:size]
        return found


class Component:
    """There is one of each class for a loaded model."""

    def __init__(self, index: ItemIndex) -> None:
        self.index, self.catalogue = index, index.catalogue


class Source(Component):
    """Names the items that are worth scoring. The pipeline drops those that a request's filters do not pass."""

    reaches_all: ClassVar[bool] = False  # whether a large enough `size` gives every eligible item

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        """About `size` for each query. While the rules leave a reply short, it is asked again for more."""
        raise NotImplementedError


class Weight(NamedTuple):
    """How training fits a signal's weight in the model's head."""

    default: float  # before fitting, and for a log that is too small to hold sessions out
    low: float = -10
    high: float = 10
    kept: float = 1  # the share of the fitted weight that is served
    setting: str = ""  # its key for `--set`, if that is not the signal's name


class Signal(Component):
    """One named number for each query and candidate."""

    name: ClassVar[str]
    weight: ClassVar[Weight]  # needed only in the model's head
    # Its lowest and highest value for an item that no source names. With these, a reply is exact.
    value_range: ClassVar[tuple[float, float]]

    @staticmethod
    def count(sessions: Sessions, item_count: int, config: ModelConfig) -> np.ndarray | None:
        """A table by item row, which training stores in the bundle for `self.table`."""
        return None

    @property
    def table(self) -> Rows:
        return self.index.model.tables[self.name]

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        """For `[queries, candidates]` rows. Any finite value will do for -1."""
        raise NotImplementedError


class ItemSignal(Signal):
    """A signal that depends on the item alone. The search for candidates takes it into account."""

    value_range = 0, 0

    def __init__(self, index: ItemIndex) -> None:
        super().__init__(index)
        self.column, self.revision = np.zeros(0, np.float32), 0

    def of_items(self, rows: np.ndarray) -> np.ndarray:
        """Asked when a model is loaded, and again for items that the shop adds or changes."""
        raise NotImplementedError

    def refresh(self, rows: np.ndarray) -> None:
        values = self.of_items(rows).astype(np.float32)
        has_grown = len(self.column) != self.catalogue.capacity
        if has_grown:
            self.column = resized(self.column, [self.catalogue.capacity])
        self.revision += has_grown or not np.array_equal(self.column[rows], values)
        self.column[rows] = values

    def values(self, batch: Batch, rows: np.ndarray) -> np.ndarray:
        return self.column.take(rows)


class SparseSignal(Signal, Source):
    """A signal that is 0 for all but a few items. It is their source too, and `candidates` gives its values."""

    value_range = 0, 0
