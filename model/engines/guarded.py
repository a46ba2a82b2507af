"""The guard around an engine on a GPU: a parity check before it serves, and a watch for CUDA errors after."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from ...data.filters import Eligible
from ..features import Encoding, ItemFeatures
from .parity import check_network, check_search
from .protocol import Engine

TRIAL_ITEMS = 256
# PyTorch and ONNX Runtime tell these apart from other errors only in their words.
CUDA_ERROR = re.compile(r"\b(CUDA|CUBLAS|CUDNN) (driver )?(error|failure)", re.IGNORECASE)
OUT_OF_MEMORY = re.compile(r"out of memory|ALLOC_FAILED")

# Each is told a CUDA error's first line. Most such errors fail every later call too, until the process ends.
cuda_error_handlers: list[Callable[[str], None]] = []


@contextmanager
def watching_for_cuda_errors() -> Iterator[None]:
    """A lack of memory is not one: it leaves the GPU usable."""
    try:
        yield
    except Exception as error:
        line = str(error).partition("\n")[0]
        if CUDA_ERROR.search(line) and not OUT_OF_MEMORY.search(line):
            for handler in cuda_error_handlers:
                handler(line)
        raise


class GuardedEngine:
    def __init__(self, engine: Engine, on_cpu: Callable[[], Engine], max_clicks: int) -> None:
        """`on_cpu` opens the same model on the CPU, for the length of the check."""
        self._engine, self._on_cpu, self._max_clicks = engine, on_cpu, max_clicks
        self._trial_items: ItemFeatures[np.ndarray] | None = None

    @watching_for_cuda_errors()
    def reserve(self, capacity: int) -> None:
        self._engine.reserve(capacity)

    @watching_for_cuda_errors()
    def embed(self, items: ItemFeatures[np.ndarray]) -> np.ndarray:
        if self._trial_items is None and (count := len(items.category)):
            rows = np.arange(0, count, -(-count // TRIAL_ITEMS))
            self._trial_items = ItemFeatures(*(column[rows] for column in items))
        return self._engine.embed(items)

    @watching_for_cuda_errors()
    def set_items(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        self._engine.set_items(rows, vectors)

    @watching_for_cuda_errors()
    def item_vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._engine.item_vectors(rows)

    @watching_for_cuda_errors()
    def prepare(self, sessions: np.ndarray, eligible: Eligible) -> None:
        """Raises `PasbrError` if the engine's answers are not the CPU's."""
        assert self._trial_items is not None
        check_network(self._engine, self._on_cpu(), self._trial_items, self._max_clicks)
        check_search(self._engine, sessions, eligible)  # first, since a prepared search may be approximate
        self._engine.prepare(sessions, eligible)

    @watching_for_cuda_errors()
    def encode(self, keys: np.ndarray, items: ItemFeatures[np.ndarray]) -> Encoding[np.ndarray]:
        return self._engine.encode(keys, items)

    @watching_for_cuda_errors()
    def search(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._engine.search(vectors, eligible, size)

    @watching_for_cuda_errors()
    def products(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._engine.products(vectors, rows)

    def head(self, columns: np.ndarray) -> np.ndarray:
        return self._engine.head(columns)  # which is on the CPU
