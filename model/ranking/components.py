"""The seams of the pipeline. A new source or signal subclasses one of these, and is named in strategies.py."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from ...common.arrays import resized
from ...data.items import ItemTable
from ...data.log import Sessions
from ..config import ModelConfig
from .batch import Batch
from .item_index import ItemIndex
from .variants import SharedRows

if TYPE_CHECKING:
    from .head import Head

Tables = dict[str, np.ndarray]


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

    name: ClassVar[str]
    counts_lone_purchases: ClassVar[bool] = False  # whether `count` also gets the orders of one line
    reads_live_counts: ClassVar[bool] = False  # whether `refresh` is also called with the rows of new ones

    def __init__(self, index: ItemIndex) -> None:
        self.index, self.catalogue = index, index.catalogue

    @staticmethod
    def count(sessions: Sessions, items: ItemTable, config: ModelConfig) -> Tables:
        """What training stores in the bundle. The table that has the component's `name` is `self.table`."""
        return {}

    @cached_property
    def table(self) -> SharedRows:
        """Indexed by any catalogue rows."""
        return SharedRows(self.index.model.tables[self.name], self.index.variants)

    def refresh(self, rows: np.ndarray) -> None:
        """Called with every row when a model is loaded, and then with those that the shop adds or changes."""


class Source(Component):
    """Names the items that are worth scoring. The pipeline drops those that a request's filters do not pass."""

    reaches_all: ClassVar[bool] = False  # whether a large enough `size` gives every eligible item
    is_shortlisted: ClassVar[bool] = (
        False  # whether a learned head sees its items whatever the linear head says
    )

    def candidates(self, batch: Batch, head: "Head", size: int) -> Candidates:
        """About `size` for each query. While the rules leave a reply short, it is asked again for more."""
        raise NotImplementedError


class Weight(NamedTuple):
    """A signal's weight in the model's linear head. The learned head starts from it."""

    default: float
    low: float = -10
    setting: str = ""  # its key for `--set`, if that is not the signal's name


class Signal(Component):
    """One named number for each query and candidate."""

    weight: ClassVar[Weight]  # needed only in the model's head
    # Its lowest and highest value for an item that no source names. With these, a reply is exact.
    value_range: ClassVar[tuple[float, float]]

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


class SignalGroup(Component):
    """Signals that share their work, and that only the learned head reads. They need no bounds."""

    names: ClassVar[tuple[str, ...]]
    # The head's direct weights on them before it has learned anything; 0 for those that are not named.
    priors: ClassVar[Mapping[str, float]] = {}

    def columns(self, batch: Batch, rows: np.ndarray) -> Sequence[np.ndarray]:
        """One for each name, in any shape that broadcasts to the `[queries, candidates]` rows; or none, for zeros."""
        raise NotImplementedError
