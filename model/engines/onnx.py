"""The ONNX Runtime engine: the default on a CPU, where it needs no PyTorch."""

import logging
from collections.abc import Sequence
from importlib.metadata import distributions
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime

from ...common.arrays import resized
from ...common.errors import PasbrError
from ...data.filters import Eligible
from .. import format_1
from ..bundle import EMBED_FILE, ENCODER_FILE, HEAD_FILE, Bundle
from ..features import Encoding, ItemFeatures
from .onnx_session import CPU, CUDA, Graph
from .packed_table import PackedTable
from .protocol import FIRST_CANDIDATES

if TYPE_CHECKING:
    from .clusters import Clusters

logger = logging.getLogger("pasbr")

# From here the item table is kept in half precision, which moves a score by a thousandth or so.
MIN_HALVED_ITEMS = 500_000
MIN_CLUSTERED_ITEMS = 150_000
# With a narrower filter, too few of the best of all items would pass it.
MIN_ELIGIBLE_SHARE = 0.4
SESSIONS_AT_ONCE = 32


def has_cuda_provider(*, required: bool) -> bool:
    if CUDA in onnxruntime.get_available_providers():
        return True
    # Both packages install the same module, and installing pasbr brings the CPU's back.
    is_overwritten = any(distributions(name="onnxruntime-gpu"))
    cause = "onnxruntime has overwritten onnxruntime-gpu" if is_overwritten else "it needs onnxruntime-gpu"
    advice = "Run `pip uninstall -y onnxruntime onnxruntime-gpu`, then `pip install onnxruntime-gpu`."
    if required:
        raise PasbrError(f"--device cuda cannot be used with --engine onnx: {cause}. {advice}")
    logger.warning("The onnx engine runs on the CPU: %s. %s", cause, advice)
    return False


class OnnxEngine:
    """On a GPU the network runs there; the search stays on the CPU, which has its integer kernel."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self._format_1 = (bundle.config, bundle.weights) if bundle.is_format_1 else None
        provider = CUDA if device == "cuda" else CPU
        if provider == CUDA:
            onnxruntime.preload_dlls()  # the CUDA libraries that came with PyTorch
        self._embed = Graph(bundle.path / EMBED_FILE, provider)
        self._encoder = Graph(bundle.path / ENCODER_FILE, provider, len(Encoding._fields))
        # It is too small to be worth a trip to a GPU.
        self._head = Graph(bundle.path / HEAD_FILE) if bundle.signals else None
        precision = np.float16 if len(bundle.packed_items) >= MIN_HALVED_ITEMS else np.float32
        self._vectors = np.zeros((0, bundle.manifest.model.width), precision)
        self._packed, self._count = PackedTable(), 0
        self._clusters: Clusters | None = None

    def reserve(self, capacity: int) -> None:
        self._vectors = resized(self._vectors, [capacity])

    def embed(self, items: ItemFeatures[np.ndarray]) -> np.ndarray:
        return self._embed(*items)[0]

    def set_items(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        vectors = vectors.astype(self._vectors.dtype, copy=False)
        # Most price changes stay within a level, and leave the vector as it is.
        changed = rows[np.abs(vectors.astype(np.float32) - self.item_vectors(rows)).max(axis=1) > 1e-6]
        self._vectors[rows] = vectors
        self._count = max(self._count, int(rows.max()) + 1)
        self._packed.mark_stale(changed)
        if self._clusters and not self._clusters.follow(self._vectors[: self._count], changed):
            self._clusters = None

    def prepare(self, sessions: np.ndarray, eligible: Eligible) -> None:
        if eligible.count < max(MIN_CLUSTERED_ITEMS, MIN_ELIGIBLE_SHARE * self._count):
            return
        from .clusters import TRIAL_ITEMS, Clusters  # Faiss is large, and most shops have no use for it

        parts = np.array_split(sessions, -(-len(sessions) // SESSIONS_AT_ONCE))
        scanned = [self._scan(part, [eligible] * len(part), TRIAL_ITEMS)[0] for part in parts]
        clusters = Clusters(self._vectors[: self._count])
        if clusters.tune(sessions, self.item_vectors(np.vstack(scanned))):
            clusters.fill(self._vectors[: self._count])
            self._clusters = clusters

    def item_vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors.take(rows, axis=0).astype(np.float32, copy=False)

    def encode(self, keys: np.ndarray, items: ItemFeatures[np.ndarray]) -> Encoding[np.ndarray]:
        encoding = Encoding(*self._encoder(keys, *items))
        if self._format_1:
            format_1.unfold(encoding, *self._format_1)
        return encoding

    def _scan(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._packed.search(self._vectors, vectors, eligible, size)

    def search(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The clusters are tuned for the first search. A request that needs more gets a scan."""
        if not self._clusters or size > FIRST_CANDIDATES:
            return self._scan(vectors, eligible, size)
        is_wide = np.array([allowed.count >= MIN_ELIGIBLE_SHARE * self._count for allowed in eligible])
        rows, upper_bounds = np.zeros((len(vectors), size), np.intp), np.zeros(len(vectors))
        for chosen, search in ((is_wide, self._clusters.search), (~is_wide, self._scan)):
            if chosen.any():
                rows[chosen], upper_bounds[chosen] = search(
                    vectors[chosen], [*compress(eligible, chosen)], size
                )
        return rows, upper_bounds

    def products(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return vectors @ self.item_vectors(rows).transpose(0, 2, 1)

    def head(self, columns: np.ndarray) -> np.ndarray:
        assert self._head is not None
        return self._head(columns)[0]
