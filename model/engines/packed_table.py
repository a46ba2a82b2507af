"""The CPU's search: inner products with the whole catalogue in 8-bit integers."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ...common.arrays import along_rows, best_columns, indices_in_lists
from ...data.filters import MASKED, Eligible
from .onnx_session import open_session
from .protocol import BLOCK, ERROR_DEVIATIONS

TILE_ROWS = 65_536
# Edited rows are scored from their float vectors, until a tile has this many and is packed again.
MAX_STALE_ROWS = 1024
# Packing holds up requests, and a feed would undo it at once. So it waits until this many tiles' worth of
# stale rows have been scored, which takes about as long as it does.
PACKING_COST = 8
# Sessions get 7 bits, since with 8 the sums of processors without VNNI can saturate.
SESSION_RANGE, ITEM_RANGE = 63, 127
LOWEST = -2e9  # under every real product, and over every masked one


class Tile:
    """Some rows of the table, as the constant of an ONNX graph, which ONNX Runtime packs for its kernel."""

    def __init__(self, vectors: np.ndarray) -> None:
        vectors = vectors.astype(np.float32, copy=False)
        self.size = len(vectors)
        self.stale: set[int] = set()
        self.stale_scored = 0
        self.step = max(float(vectors.max()), -float(vectors.min()), 1e-12) / ITEM_RANGE
        self.longest = float(np.einsum("ij,ij->i", vectors, vectors).max()) ** 0.5
        scaled = vectors / self.step
        table = np.rint(scaled, out=scaled).astype(np.int8)
        graph = helper.make_graph(
            [helper.make_node("MatMulInteger", ["sessions", "table", "zero"], ["products"])],
            "search",
            [helper.make_tensor_value_info("sessions", TensorProto.UINT8, [None, vectors.shape[1]])],
            [helper.make_tensor_value_info("products", TensorProto.INT32, [None, self.size])],
            [
                numpy_helper.from_array(table.T, "table"),
                numpy_helper.from_array(np.array(SESSION_RANGE, np.uint8), "zero"),
            ],
        )
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
        # Through a file, since a session keeps for good the bytes that it is made from.
        with NamedTemporaryFile(suffix=".onnx") as file:
            Path(file.name).write_bytes(model.SerializeToString())
            self._session = open_session(Path(file.name))

    @property
    def is_worn(self) -> bool:
        return len(self.stale) > MAX_STALE_ROWS and self.stale_scored > PACKING_COST * self.size

    def products(self, sessions: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"sessions": sessions})[0])


def _block_maxima(products: np.ndarray) -> np.ndarray:
    """A block is every n-th column, which lets the maximum run on whole vectors."""
    return products.reshape(len(products), BLOCK, -1).max(axis=1)


def _offsets_in_block(width: int) -> np.ndarray:
    return np.arange(0, width, width // BLOCK)


def _best(products: np.ndarray, caps: Sequence[np.ndarray], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of the `size` best eligible items, which must lie in the `size` best blocks."""
    for row, cap in zip(products, caps, strict=True):
        np.minimum(row, cap, out=row)
    maxima = _block_maxima(products)
    blocks = best_columns(maxima, min(size, maxima.shape[1]))
    columns = (blocks[:, None, :] + _offsets_in_block(products.shape[1])[:, None]).reshape(len(blocks), -1)
    return _highest(columns, along_rows(products, columns), size)


def _above(
    products: np.ndarray, caps: Sequence[np.ndarray], floors: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `_best`, where only values above the floors matter. After a tile or two, few blocks have any."""
    (count, width), maxima = products.shape, _block_maxima(products)
    sessions, blocks = np.divmod(np.flatnonzero(maxima > floors[:, None]), maxima.shape[1])
    # One session with a narrow filter has a low floor, and all the others would be padded to its finds.
    if np.bincount(sessions).max(initial=0) > 2 * size:
        return _best(products, caps, size)
    slots = (sessions * width + blocks)[:, None] + _offsets_in_block(width)
    sessions, found = np.divmod(slots[products.take(slots) > floors[sessions, None]], width)
    places = indices_in_lists(np.bincount(sessions))
    columns = np.zeros((count, places.max(initial=-1) + 1), np.intp)
    values = np.full(columns.shape, MASKED, np.int32)
    columns[sessions, places], values[sessions, places] = found, products[sessions, found]
    return columns, np.minimum(values, [cap.take(row) for cap, row in zip(caps, columns, strict=True)])


def _highest(labels: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    if values.shape[1] <= size:
        return labels, values
    kept = best_columns(values, size)
    return along_rows(labels, kept), along_rows(values, kept)


class PackedTable:
    def __init__(self) -> None:
        self._tiles: dict[int, Tile] = {}

    def mark_stale(self, rows: np.ndarray) -> None:
        for first, tile in self._tiles.items():
            tile.stale.update(rows[(rows >= first) & (rows < first + tile.size)].tolist())

    def _tile(self, first: int, vectors: np.ndarray) -> Tile:
        tile, rows = self._tiles.get(first), vectors[first : first + TILE_ROWS]
        if tile is None or tile.size != len(rows) or tile.is_worn:
            tile = self._tiles[first] = Tile(rows)
        return tile

    def search(
        self, vectors: np.ndarray, sessions: np.ndarray, eligible: Sequence[Eligible], size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        steps = np.maximum(np.abs(sessions).max(axis=1, keepdims=True), 1e-12) / SESSION_RANGE
        scaled = sessions / steps
        rounded = np.rint(scaled + SESSION_RANGE).astype(np.uint8)
        tiles = {first: self._tile(first, vectors) for first in range(0, len(vectors), TILE_ROWS)}
        found: list[tuple[np.ndarray, np.ndarray]] = []
        floors = np.full(len(sessions), -np.inf)
        for number, (first, tile) in enumerate(tiles.items(), 1):
            products = tile.products(rounded)
            if tile.stale:
                stale = np.fromiter(tile.stale, np.intp)
                tile.stale_scored += len(stale) if len(stale) > MAX_STALE_ROWS else 0
                products[:, stale - first] = np.clip(scaled @ vectors[stale].T / tile.step, -1e9, 1e9)
            caps = [allowed.caps[first : first + tile.size] for allowed in eligible]
            if number == 1:
                columns, values = _best(products, caps, size)
            else:
                in_steps = np.clip(floors / tile.step, LOWEST, -LOWEST).astype(np.int32)
                columns, values = _above(products, caps, in_steps, size)
            found.append((columns + first, np.where(values < LOWEST, -np.inf, values * tile.step)))
            # The floors rise little until as many tiles again have been seen.
            if number.bit_count() == 1 or number == len(tiles):
                if number > 1:
                    rows, values = map(np.hstack, zip(*found, strict=True))
                    found = [_highest(rows, values, size)]
                if found[0][1].shape[1] == size:
                    floors = found[0][1].min(axis=1)

        step, longest = (
            max(tile.step for tile in tiles.values()),
            max(tile.longest for tile in tiles.values()),
        )
        # Rounding to whole steps has a variance of a twelfth, on both sides of the product.
        deviations = np.sqrt((step**2 * np.einsum("ij,ij->i", scaled, scaled) + longest**2) / 12)
        return found[0][0], (floors + ERROR_DEVIATIONS * deviations) * steps[:, 0]
