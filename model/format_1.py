"""Reading a bundle of format 1 as one of today's. Bundles never change on disk, so this happens at each load.

Format 1 had no head. Its four weights were settings: the trend and the novelty were folded into the last column of
the ID embeddings, and the repeat shift into the encoder.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson

from ..common.row_files import Rows, open_rows
from ..data.edits import Edits
from ..data.items import ItemTable
from .config import ModelConfig
from .features import Encoding

ITEMS_FILE, EMBEDDINGS_FILE = "catalogue.json", "own-vectors.npy"
LAST_COLUMN_WEIGHT = 5.0  # which ended each session's vector


def migrated_manifest(document: dict[str, Any]) -> dict[str, Any]:
    model, training = document["model"], document["training"]
    head = {
        "trend": training.pop("trend"),
        "repeat": model.pop("repeat_shift"),
        "novelty": training.pop("novelty"),
    }
    if model["architecture"] != "default":
        head = dict.fromkeys(head, 0.0)
    model["learned_head"] = False
    if document.get("lineage"):
        document["lineage"]["records_ignore_groups"] = True
    return document | {"head": head | {"neighbours": model.pop("neighbour_weight")}}


def read_items(folder: Path) -> Edits:
    return Edits.of_table(ItemTable(**orjson.loads((folder / ITEMS_FILE).read_bytes())))


class _WithoutLastColumn:
    def __init__(self, table: Rows) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    def take(self, indices: np.ndarray, /, *, axis: Literal[0], mode: Literal["clip"]) -> np.ndarray:
        rows = self._table.take(indices, axis=axis, mode=mode)
        rows[:, -1] = 0
        return rows


def id_embeddings(folder: Path, config: ModelConfig) -> Rows:
    table = open_rows(folder / EMBEDDINGS_FILE)
    return _WithoutLastColumn(table) if config.architecture == "default" else table


def trends(folder: Path, weights: Mapping[str, float]) -> np.ndarray:
    embeddings = np.load(folder / EMBEDDINGS_FILE, mmap_mode="r")
    if not weights["trend"]:
        return np.zeros(len(embeddings), np.float32)
    scores = LAST_COLUMN_WEIGHT * embeddings[:, -1] + weights["novelty"] * embeddings.any(axis=1)
    return np.array(scores / weights["trend"], np.float32)


def unfold(encoding: Encoding[np.ndarray], config: ModelConfig, weights: Mapping[str, float]) -> None:
    """Take out of what its exported encoder gave all that the head now adds."""
    if config.architecture == "default":
        encoding.vector[:, -1] = 0
        encoding.bonus[:] -= weights["repeat"]
