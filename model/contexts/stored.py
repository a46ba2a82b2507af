"""The stored format of contexts: patterns and aggregates, and nothing about any one user."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from ...common.arrays import Indexes
from ...common.errors import PasbrError

FORMAT_VERSION = 1
DOCUMENT_FILE, ARRAYS_FILE = "contexts.json", "contexts.safetensors"

Numbers, Floats = NDArray[np.int32], NDArray[np.float32]


class PatternTable(NamedTuple):
    """The contexts and the frequent single items, heaviest first."""

    steps: Numbers
    frequency: Floats
    weight: Floats
    sequences: Numbers  # how many contain it
    community: Numbers  # one of the lowest level, or -1


class Continuations(NamedTuple):
    """For each pattern, the patterns that it is a prefix of and that have one item more, strongest first."""

    offsets: Indexes
    patterns: Numbers
    items: Numbers
    strengths: Floats


class Communities(NamedTuple):
    """A forest whose parents come after their children, with each community's items, commonest first."""

    parents: Numbers  # -1 at the top
    offsets: Indexes
    items: Numbers
    shares: Floats


class ItemFigures(NamedTuple):
    trends: Floats  # an item's share of the latest events over its share of all


class Segments(NamedTuple):
    """For each value of a dimension, how often the patterns occur in it, with time weights whose mean is 1."""

    shares: Floats  # of all events
    offsets: Indexes
    patterns: Numbers  # ascending within a segment
    counts: Floats
    totals: Floats  # for each pattern, in the whole log


@dataclass(frozen=True)
class Contexts:
    patterns: PatternTable
    continuations: Continuations
    communities: Communities
    items: ItemFigures
    segments: Segments
    segment_names: list[str]  # NAME:VALUE
    element_size: float  # the mean number of items in an order; 1 in a log of clicks
    summary: dict[str, Any]

    @classmethod
    def empty(cls) -> "Contexts":
        none, zero, offsets = np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(1, np.int64)
        return cls(
            PatternTable(none.reshape(0, 1), zero, zero, none, none),
            Continuations(offsets, none, none, zero),
            Communities(none, offsets, none, zero),
            ItemFigures(zero),
            Segments(zero, offsets, none, zero, zero),
            segment_names=[],
            element_size=1.0,
            summary={},
        )

    def save(self, folder: Path) -> None:
        document: dict[str, Any] = {"format_version": FORMAT_VERSION}
        arrays = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in TABLES:
                arrays |= {f"{field.name}.{name}": array for name, array in value._asdict().items()}
            else:
                document[field.name] = value
        (folder / DOCUMENT_FILE).write_bytes(orjson.dumps(document))
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        (folder / ARRAYS_FILE).write_bytes(save(contiguous))

    @classmethod
    def load(cls, folder: Path) -> "Contexts | None":
        """None for a bundle that has none."""
        if not (folder / DOCUMENT_FILE).exists():
            return None
        document = orjson.loads((folder / DOCUMENT_FILE).read_bytes())
        if (version := document.pop("format_version")) != FORMAT_VERSION:
            raise PasbrError(
                f"Model {folder.name} has contexts of format {version}, and this release of pasbr reads "
                f"format {FORMAT_VERSION}. Upgrade pasbr."
            )
        arrays = load_file(folder / ARRAYS_FILE)
        for name, table in TABLES.items():
            document[name] = table(*(arrays[f"{name}.{column}"] for column in table._fields))
        return cls(**document)


TABLES: dict[str, Any] = {
    "patterns": PatternTable,
    "continuations": Continuations,
    "communities": Communities,
    "items": ItemFigures,
    "segments": Segments,
}
