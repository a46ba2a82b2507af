"""One version of a model on disk: an immutable folder whose manifest holds a hash of every file."""

import hashlib
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel

from ..common.errors import PasbrError
from ..data.items import ItemTable
from .config import ModelConfig
from .vocabulary import Catalogue

FORMAT_VERSION = 1

MANIFEST_FILE = "manifest.json"
CATALOGUE_FILE = "catalogue.json"
WEIGHTS_FILE = "network.safetensors"
# Plain arrays, so that workers can map one copy into memory.
ID_EMBEDDINGS_FILE = "own-vectors.npy"
NEIGHBOURS_FILE = "neighbours.npy"
POPULARITY_FILE = "popularity.npy"
EMBED_FILE, ENCODER_FILE, HEAD_FILE = "embed.onnx", "encoder.onnx", "head.onnx"
REPORT_FILE = "report.html"


class Record(BaseModel):
    """One metric of a validation run. The last two are the lower ends of intervals."""

    mean: float
    at_least: float
    least_lead: float  # over popularity


class Lineage(BaseModel):
    """What a version has learned from, and so what is new to it. Times are epoch seconds."""

    # These three are settled by `pasbr train`, and retraining hands them on.
    log: str  # the name of the log's copy in the home
    logged: float
    records: dict[str, Record]
    # It has seen the clicks that were archived up to `until`. Those up to `since` are another shop's.
    since: float
    until: float
    parent: str | None = None  # the version whose weights it started from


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


def write_items(
    folder: Path, items: ItemTable, own: NDArray[np.float32], popularity: np.ndarray, neighbours: np.ndarray
) -> None:
    document = {field.name: getattr(items, field.name) for field in fields(items)}
    (folder / CATALOGUE_FILE).write_bytes(orjson.dumps(document))
    np.save(folder / ID_EMBEDDINGS_FILE, own)
    np.save(folder / POPULARITY_FILE, popularity)
    np.save(folder / NEIGHBOURS_FILE, neighbours)


def seal(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, after every other file."""
    files = {path.name: _hash(path) for path in sorted(folder.iterdir())}
    sealed = manifest.model_copy(update={"files": files})
    (folder / MANIFEST_FILE).write_text(sealed.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    try:
        document = orjson.loads((folder / MANIFEST_FILE).read_bytes())
        if document["format_version"] != FORMAT_VERSION:
            raise PasbrError(
                f"Model {folder.name} has bundle format {document['format_version']}, and this release of "
                f"pasbr reads format {FORMAT_VERSION}. Upgrade pasbr."
            )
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

    @cached_property
    def catalogue(self) -> Catalogue:
        document = orjson.loads((self.path / CATALOGUE_FILE).read_bytes())
        return Catalogue(ItemTable(**document | {"file_fields": tuple(document["file_fields"])}))

    def id_embeddings(self) -> NDArray[np.float32]:
        # Copy-on-write, since PyTorch wants arrays that it could write to.
        return np.asarray(np.load(self.path / ID_EMBEDDINGS_FILE, mmap_mode="c"))

    def neighbours(self) -> np.ndarray:
        return np.asarray(np.load(self.path / NEIGHBOURS_FILE, mmap_mode="r"))

    def popularity(self) -> NDArray[np.float32]:
        """For each item, the sessions that clicked it, with the recent ones counting most."""
        return np.load(self.path / POPULARITY_FILE)
