"""One version of a model on disk: an immutable folder whose manifest holds a hash of every file."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import load_file

from ..common.errors import PasbrError
from ..common.files import require_format
from ..common.row_files import Rows, open_rows
from ..data.edits import Edits
from ..data.items import ItemTable
from . import format_1
from .config import ModelConfig
from .contexts.stored import Contexts
from .features import SLOPES_KEY, Reranker
from .vocabulary import Vocabulary

FORMAT_VERSION = 2

MANIFEST_FILE = "manifest.json"
ITEMS_FILE = "items.safetensors"
WEIGHTS_FILE, HEAD_WEIGHTS_FILE = "network.safetensors", "head.safetensors"
# Plain arrays, so that workers can map one copy into memory. Each signal's table is `<its name>.npy`.
ID_EMBEDDINGS_FILE = "id-embeddings.npy"
EMBED_FILE, ENCODER_FILE, HEAD_FILE = "embed.onnx", "encoder.onnx", "head.onnx"
REPORT_FILE = "report.html"
_NOT_SIGNALS = ID_EMBEDDINGS_FILE, format_1.EMBEDDINGS_FILE


class HeadFiles(NamedTuple):
    weights: str
    graph: str


def head_files(name: str) -> HeadFiles:
    """The head of the next click has no name."""
    return HeadFiles(*(f"{name}-{each}" if name else each for each in (HEAD_WEIGHTS_FILE, HEAD_FILE)))


class Record(BaseModel):
    """One metric of a validation run. The last two are the lower ends of intervals."""

    mean: float
    at_least: float
    least_lead: float  # over popularity


class Lineage(BaseModel):
    """What a version has learned from, and so what is new to it. Times are epoch seconds."""

    # These are settled by `pasbr train`, and retraining hands them on.
    log: str  # the name of the log's copy in the home
    logged: float
    records: dict[str, Record]
    records_ignore_groups: bool = False  # they are of lists with several items of a group, as in format 1
    # It has seen the clicks that were archived up to `until`. Those up to `since` are another shop's.
    since: float
    until: float
    # Where `pasbr train` had no log: the samples of the last run that began with random weights.
    restarted_with: int | None = None
    parent: str | None = None  # the version whose weights it started from

    @property
    def from_feed(self) -> bool:
        return self.restarted_with is not None


class Verdict(BaseModel):
    passed: bool
    reasons: list[str]  # why not; or, if it passed, on what grounds
    against: str | None = None  # the version that was live
    figures: dict[str, Any] = {}


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str
    created: datetime
    demo: bool = False
    model: ModelConfig
    head: dict[str, float]  # the linear head's weight on each signal, by its name
    signals: list[str] = []  # what the learned head reads, in order; none where there is no such head
    order_heads: dict[str, list[str]] = {}  # the same for each head that learns from orders, by its name
    training: dict[str, Any]
    # The settings that the user gave, which no rule may change. None in a manifest that records neither this
    # nor whether the categories' vectors were centred.
    chosen: list[str] | None = None
    centred: bool = False
    data: dict[str, Any]
    metrics: dict[str, Any]
    contexts: dict[str, Any] = {}
    lineage: Lineage | None = None
    gate: Verdict | None = None
    files: dict[str, str] = {}  # name to SHA-256


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_tables(
    folder: Path, items: ItemTable, id_embeddings: NDArray[np.float32], tables: Mapping[str, np.ndarray]
) -> None:
    Edits.of_table(items).save(folder / ITEMS_FILE)
    np.save(folder / ID_EMBEDDINGS_FILE, id_embeddings)
    for name, table in tables.items():
        np.save(folder / f"{name}.npy", table)


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, after every other file."""
    files = {path.name: _hash(path) for path in sorted(folder.iterdir())}
    sealed = manifest.model_copy(update={"files": files})
    (folder / MANIFEST_FILE).write_text(sealed.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    try:
        document = orjson.loads((folder / MANIFEST_FILE).read_bytes())
        if require_format(f"Model {folder.name}", document["format_version"], FORMAT_VERSION) == 1:
            document = format_1.migrated_manifest(document)
        return Manifest.model_validate(document)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PasbrError(f"Model {folder.name} is damaged: its manifest cannot be read.") from error


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, folder: Path) -> "Bundle":
        """Checks every hash, so that weights are never paired with another version's items."""
        manifest = read_manifest(folder)
        for name, expected in manifest.files.items():
            if not (folder / name).is_file() or _hash(folder / name) != expected:
                raise PasbrError(f"Model {folder.name} is damaged: {name} is missing or has changed.")
        return cls(folder, manifest)

    @property
    def config(self) -> ModelConfig:
        return self.manifest.model

    @property
    def weights(self) -> Mapping[str, float]:
        return self.manifest.head

    @property
    def signals(self) -> Sequence[str]:
        return self.manifest.signals

    @cached_property
    def order_heads(self) -> Mapping[str, Reranker]:
        """On the CPU, since they are too small to be worth a trip to a GPU."""
        from .engines.onnx_session import Graph

        def reranker(name: str, signals: list[str]) -> Reranker:
            graph = Graph(self.path / head_files(name).graph)
            return Reranker(signals, lambda columns: graph(columns)[0])

        return {name: reranker(name, signals) for name, signals in self.manifest.order_heads.items()}

    @cached_property
    def price_slopes(self) -> np.ndarray | None:
        slopes = load_file(self.path / WEIGHTS_FILE).get(SLOPES_KEY)
        if slopes is None or not self.signals:
            return slopes
        return slopes * load_file(self.path / HEAD_WEIGHTS_FILE)["price_factors"]

    @property
    def is_format_1(self) -> bool:
        return self.manifest.format_version == 1

    @cached_property
    def packed_items(self) -> Edits:
        """The first layer of a `Catalogue`."""
        return format_1.read_items(self.path) if self.is_format_1 else Edits.open(self.path / ITEMS_FILE)

    @cached_property
    def items(self) -> ItemTable:
        return self.packed_items.table()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        categories, prices = map(self.packed_items.values, ("category", "price"))
        return Vocabulary(categories, prices, follows_paths=self.config.learned_head)

    @cached_property
    def id_embeddings(self) -> Rows:
        if self.is_format_1:
            return format_1.id_embeddings(self.path, self.config)
        return open_rows(self.path / ID_EMBEDDINGS_FILE)

    @cached_property
    def tables(self) -> Mapping[str, Rows]:
        """What training counted for the signals, by their names."""
        paths = (path for path in self.path.glob("*.npy") if path.name not in _NOT_SIGNALS)
        tables = {path.stem: open_rows(path) for path in paths}
        return tables | {"trend": format_1.trends(self.path, self.weights)} if self.is_format_1 else tables

    @cached_property
    def contexts(self) -> Contexts:
        return Contexts.load(self.path) or Contexts.empty()
