"""The PyTorch engine: the default on a GPU, where each step is replayed as a CUDA graph.

Inputs are padded to a few sizes, so that a few graphs serve every batch.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ...common.arrays import resized
from ...data.filters import Eligible
from ..bundle import Bundle
from ..engines.protocol import BLOCK
from ..features import Candidates, Encoding, ItemFeatures, Scores
from ..ranking.signals.neighbours import NEIGHBOURS
from .devices import CudaGraphRunner
from .trained import TrainedModel, as_tensors

# The inner products that one shortlist call may hold: 4 GB in half precision.
MAX_PRODUCTS = 2**31
# Both factors and the result are rounded to half precision, which keeps 11 bits.
HALF_PRECISION_ERROR = 2**-9


def _bucket(size: int, smallest: int = 1) -> int:
    """The next power of two."""
    return max(smallest, 1 << (size - 1).bit_length())


def _padded(array: np.ndarray, *shape: int, fill: float = 0) -> Tensor:
    return torch.from_numpy(resized(array, shape, fill))


def _arrays(tensors: Iterable[Tensor], count: int) -> list[np.ndarray]:
    return [tensor[:count].cpu().numpy() for tensor in tensors]


class TorchEngine:
    def __init__(self, bundle: Bundle, device: str) -> None:
        self._device = torch.device(device)
        self._network = TrainedModel.load(bundle).network.to(self._device).requires_grad_(False)
        self._max_clicks = self._network.config.max_clicks
        self._vectors = torch.zeros(0, self._network.config.width, device=self._device)
        self._halves = self._vectors.to(torch.float16 if device == "cuda" else torch.float32)
        self._categories = torch.zeros(0, dtype=torch.int64, device=self._device)
        self._ranks = torch.zeros(0, device=self._device)
        self._longest = 0.0
        self._penalties: WeakKeyDictionary[Eligible, Tensor] = WeakKeyDictionary()
        self._run_encode = CudaGraphRunner(self._encode, self._device)

    def reserve(self, capacity: int) -> None:
        self._vectors, self._halves, self._categories, self._ranks = (
            torch.cat([column, column.new_zeros(capacity - len(column), *column.shape[1:])])
            for column in (self._vectors, self._halves, self._categories, self._ranks)
        )
        # The earlier graphs point at the earlier table.
        self._run_score = CudaGraphRunner(self._score, self._device)
        self._run_shortlists: dict[int, CudaGraphRunner[tuple[Tensor, Tensor]]] = {}

    def embed(self, items: ItemFeatures[np.ndarray]) -> np.ndarray:
        return self._network.embed(as_tensors(items, self._device)).cpu().numpy()

    def set_items(self, rows: np.ndarray, items: ItemFeatures[np.ndarray]) -> None:
        features, places = as_tensors(items, self._device), torch.as_tensor(rows, device=self._device)
        vectors = self._network.embed(features)
        self._vectors[places], self._halves[places] = vectors, vectors.to(self._halves.dtype)
        self._categories[places], self._ranks[places] = features.category, features.rank
        self._longest = max(self._longest, float(vectors.norm(dim=1).max()))

    def item_vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors[torch.as_tensor(rows, device=self._device)].cpu().numpy()

    def prepare(self, sessions: np.ndarray, eligible: Eligible) -> None:
        """It scans every item, whatever the sessions."""

    def _encode(self, keys: Tensor, *items: Tensor) -> Encoding[Tensor]:
        return self._network(keys, ItemFeatures(*items), fixed_shapes=True)

    def encode(self, keys: np.ndarray, items: ItemFeatures[np.ndarray]) -> Encoding[np.ndarray]:
        count, length = keys.shape
        shape = _bucket(count), min(_bucket(length, 4), self._max_clicks)
        padded_keys = _padded(keys, *shape, fill=-1)
        padded_keys[count:, 0] = 0  # every session needs a click
        padded_items = (_padded(feature, max(len(feature), shape[0] * shape[1])) for feature in items)
        encoding = Encoding(*_arrays(self._run_encode(padded_keys, *padded_items), count))
        return encoding._replace(bonus=encoding.bonus[:, :length], attention=encoding.attention[:, :length])

    def _shortlist(self, size: int, vectors: Tensor, penalties: Tensor) -> tuple[Tensor, Tensor]:
        products = torch.addmm(penalties, vectors.to(self._halves.dtype), self._halves.T)
        # The best items all lie in the best blocks, and `topk` is far slower than a maximum.
        blocks = products.shape[1] // BLOCK
        chosen = products.view(-1, BLOCK, blocks).amax(1).topk(min(size, blocks), sorted=False).indices
        columns = (chosen.unsqueeze(2) + blocks * torch.arange(BLOCK, device=self._device)).flatten(1)
        best = products.gather(1, columns).topk(size, sorted=False)
        return columns.gather(1, best.indices), best.values.amin(1).float()

    def _penalty(self, eligible: Eligible) -> Tensor:
        if eligible not in self._penalties:
            mask = torch.as_tensor(eligible.mask, device=self._device)
            self._penalties[eligible] = torch.where(mask, 0.0, -torch.inf).to(self._halves.dtype)
        return self._penalties[eligible]

    def search(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        if size not in self._run_shortlists:
            self._run_shortlists[size] = CudaGraphRunner(partial(self._shortlist, size), self._device)
        alike: defaultdict[Eligible, list[int]] = defaultdict(list)
        for index, allowed in enumerate(eligible):
            alike[allowed].append(index)
        rows, lowest = np.zeros((len(vectors), size), np.int64), np.zeros(len(vectors))
        at_once = _bucket(MAX_PRODUCTS // len(self._halves) + 1) // 2
        for allowed, indexes in alike.items():
            for first in range(0, len(indexes), at_once):
                some = indexes[first : first + at_once]
                sessions = _padded(vectors[some], _bucket(len(some)))
                found = self._run_shortlists[size](sessions, self._penalty(allowed))
                rows[some], lowest[some] = _arrays(found, len(some))
        return rows, lowest + HALF_PRECISION_ERROR * self._longest * np.linalg.norm(vectors, axis=1)

    def _score(
        self, rows: Tensor, places: Tensor, price_weights: Tensor, *encoding: Tensor
    ) -> Scores[Tensor]:
        candidates = Candidates(self._vectors[rows], self._categories[rows], self._ranks[rows])
        return self._network.head(Encoding(*encoding), candidates, places, price_weights)

    def score(
        self, encoding: Encoding[np.ndarray], rows: np.ndarray, places: np.ndarray, price_weights: np.ndarray
    ) -> Scores[np.ndarray]:
        count, width = rows.shape
        sessions, bonuses = _bucket(count), self._max_clicks + NEIGHBOURS
        widened = {
            name: resized(getattr(encoding, name), (count, bonuses)) for name in ("bonus", "attention")
        }
        scores = self._run_score(
            _padded(rows, sessions, _bucket(width, 256)),
            _padded(places, sessions, bonuses, fill=-1),
            _padded(price_weights, sessions),
            *(_padded(part, sessions) for part in encoding._replace(**widened)),
        )
        return Scores(*_arrays((part[:, :width] for part in scores), count))
