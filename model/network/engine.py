"""The PyTorch engine: the default on a GPU, where each step is replayed as a CUDA graph.

There, inputs are padded to a few sizes, so that a few graphs serve every batch. Training evaluates on it too.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from ...common.arrays import resized
from ...data.filters import Eligible
from ..bundle import HEAD_WEIGHTS_FILE, WEIGHTS_FILE, Bundle
from ..engines.protocol import BLOCK
from ..features import Encoding, ItemFeatures
from .cuda_graphs import CudaGraphRunner
from .head import HeadNetwork
from .network import Network

# The inner products that one search may hold: what fits a CPU's cache; on a GPU, 4 GB in half precision.
MAX_PRODUCTS = {"cuda": 2**31, "cpu": 2**22}
# And no more than this much of its memory, since a swap holds two models, and each its graphs' scratch memory.
MAX_GPU_SHARE = 1 / 16
MIN_SEARCHED_AT_ONCE = 8
# Both factors and the result are rounded to half precision, which keeps 11 bits.
HALF_PRECISION_ERROR = 2**-9


def load_network(bundle: Bundle) -> Network:
    network = Network(bundle.config, len(bundle.vocabulary.category_names))
    network.load_state_dict(load_file(bundle.path / WEIGHTS_FILE))
    return network.eval()


def load_head(bundle: Bundle) -> HeadNetwork | None:
    return HeadNetwork.load(bundle.signals, bundle.path / HEAD_WEIGHTS_FILE) if bundle.signals else None


def as_tensors(items: ItemFeatures[np.ndarray], device: torch.device | str = "cpu") -> ItemFeatures[Tensor]:
    return ItemFeatures(*(torch.as_tensor(feature, device=device) for feature in items))


def _bucket(size: int, smallest: int = 1) -> int:
    """The next power of two."""
    return max(smallest, 1 << (size - 1).bit_length())


def _padded(array: np.ndarray, *shape: int, fill: float = 0) -> Tensor:
    return torch.from_numpy(resized(array, shape, fill))


def _arrays(tensors: Iterable[Tensor], count: int) -> list[np.ndarray]:
    return [tensor[:count].cpu().numpy() for tensor in tensors]


def _max_products(table: Tensor) -> int:
    most = MAX_PRODUCTS[table.device.type]
    if not table.is_cuda:
        return most
    memory = torch.cuda.get_device_properties(table.device).total_memory
    return min(most, int(MAX_GPU_SHARE * memory) // table.element_size())


# The regions that are captured. As methods they would tie the engine into a cycle, and its memory on the GPU
# would wait for the garbage collector.


@torch.no_grad()
def _encode(network: Network, fixed_shapes: bool, keys: Tensor, *items: Tensor) -> Encoding[Tensor]:
    return network(keys, ItemFeatures(*items), fixed_shapes=fixed_shapes)


def _search(table: Tensor, vectors: Tensor, penalties: Tensor, *, size: int) -> tuple[Tensor, Tensor]:
    products = torch.addmm(penalties, vectors.to(table.dtype), table.T)
    # The best items all lie in the best blocks, and `topk` is far slower than a maximum.
    blocks = products.shape[1] // BLOCK
    chosen = products.view(-1, BLOCK, blocks).amax(1).topk(min(size, blocks), sorted=False).indices
    columns = (chosen.unsqueeze(2) + blocks * torch.arange(BLOCK, device=table.device)).flatten(1)
    best = products.gather(1, columns).topk(size, sorted=False)
    return columns.gather(1, best.indices), best.values.amin(1).float()


def _products(table: Tensor, vectors: Tensor, rows: Tensor) -> Tensor:
    found = table.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return vectors @ found.transpose(1, 2)


class TorchEngine:
    def __init__(
        self, network: Network, head: HeadNetwork | None = None, *, fixed_shapes: bool | None = None
    ) -> None:
        """It runs on the network's device, by default with fixed shapes on a GPU alone. The head stays on the CPU."""
        self._head = head
        self._network, self._device = network, next(network.parameters()).device
        self._fixed_shapes = self._device.type == "cuda" if fixed_shapes is None else fixed_shapes
        self._max_clicks = self._network.config.max_clicks
        self._vectors = torch.zeros(0, self._network.config.width, device=self._device)
        self._halves = self._vectors.to(torch.float16 if self._device.type == "cuda" else torch.float32)
        self._longest = 0.0
        self._penalties: WeakKeyDictionary[Eligible, Tensor] = WeakKeyDictionary()
        self._run_encode = CudaGraphRunner(partial(_encode, network, self._fixed_shapes), self._device)

    def reserve(self, capacity: int) -> None:
        self._vectors, self._halves = (
            torch.cat([column, column.new_zeros(capacity - len(column), *column.shape[1:])])
            for column in (self._vectors, self._halves)
        )
        # The earlier graphs point at the earlier table.
        self._run_products = CudaGraphRunner(partial(_products, self._vectors), self._device)
        self._run_search = CudaGraphRunner(partial(_search, self._halves), self._device)
        self._searched_at_once = max(
            MIN_SEARCHED_AT_ONCE, _bucket(_max_products(self._halves) // capacity + 1) // 2
        )

    @torch.no_grad()
    def embed(self, items: ItemFeatures[np.ndarray]) -> np.ndarray:
        return self._network.embed(as_tensors(items, self._device)).cpu().numpy()

    def set_items(self, rows: np.ndarray, vectors: np.ndarray) -> None:
        indices, moved = (torch.as_tensor(each, device=self._device) for each in (rows, vectors))
        self._vectors[indices], self._halves[indices] = moved, moved.to(self._halves.dtype)
        self._longest = max(self._longest, float(moved.norm(dim=1).max()))

    def item_vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._vectors[torch.as_tensor(rows, device=self._device)].cpu().numpy()

    def prepare(self, sessions: np.ndarray, eligible: Eligible) -> None:
        """It scans every item, whatever the sessions."""

    def encode(self, keys: np.ndarray, items: ItemFeatures[np.ndarray]) -> Encoding[np.ndarray]:
        if not self._fixed_shapes:
            return Encoding(*_arrays(self._run_encode(*map(torch.from_numpy, (keys, *items))), len(keys)))
        count, length = keys.shape
        shape = _bucket(count), min(_bucket(length, 4), self._max_clicks)
        padded_keys = _padded(keys, *shape, fill=-1)
        padded_keys[count:, 0] = 0  # every session needs a click
        padded_items = (_padded(feature, max(len(feature), shape[0] * shape[1])) for feature in items)
        encoding = Encoding(*_arrays(self._run_encode(padded_keys, *padded_items), count))
        return encoding._replace(bonus=encoding.bonus[:, :length], attention=encoding.attention[:, :length])

    def _penalty(self, eligible: Eligible) -> Tensor:
        if eligible not in self._penalties:
            mask = torch.as_tensor(eligible.mask, device=self._device)
            self._penalties[eligible] = torch.where(mask, 0.0, -torch.inf).to(self._halves.dtype)
        return self._penalties[eligible]

    def search(
        self, vectors: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        alike: defaultdict[Eligible, list[int]] = defaultdict(list)
        for index, allowed in enumerate(eligible):
            alike[allowed].append(index)
        rows, lowest = np.zeros((len(vectors), size), np.int64), np.zeros(len(vectors))
        for allowed, indexes in alike.items():
            for first in range(0, len(indexes), self._searched_at_once):
                some = indexes[first : first + self._searched_at_once]
                sessions = _padded(vectors[some], _bucket(len(some)))
                found = self._run_search(sessions, self._penalty(allowed), size=size)
                rows[some], lowest[some] = _arrays(found, len(some))
        return rows, lowest + HALF_PRECISION_ERROR * self._longest * np.linalg.norm(vectors, axis=1)

    def products(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        (count, width), each = rows.shape, vectors.shape[1]
        rows = rows % len(self._vectors)
        if self._fixed_shapes:
            inputs = (
                _padded(vectors, _bucket(count), _bucket(each)),
                _padded(rows, _bucket(count), _bucket(width, 128)),
            )
        else:
            inputs = torch.from_numpy(vectors), torch.from_numpy(rows)
        return self._run_products(*inputs)[:count, :each, :width].cpu().numpy()

    @torch.no_grad()
    def head(self, columns: np.ndarray) -> np.ndarray:
        assert self._head is not None
        return self._head(torch.from_numpy(columns)).numpy()
