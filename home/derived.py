"""Files that a service derives from the archive for its workers. They are a cache: never shared, never backed up.

A file's name says what it was made under. So after a rollback or an erasure, workers no longer find it.
"""

import hashlib
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
from filelock import FileLock

from ..common.files import replacing
from ..data.histories import Histories
from ..data.live_counts import LiveCounts
from ..model.bundle import Lineage
from .registry import Home, Releases

FORMAT_VERSION = 1
FOLDER = ".derived"


def derived_path(home: Home, kind: str, *conditions: object) -> Path:
    stamp = hashlib.sha256(repr((FORMAT_VERSION, conditions)).encode()).hexdigest()[:16]
    return home.path / FOLDER / f"{kind}-{stamp}"


def served_versions(home: Home, releases: Releases) -> list[str]:
    served = home.live_version(), releases.experiment and releases.experiment.version
    return [version for version in home.versions() if version in served]


def counts_path(home: Home, releases: Releases, version: str) -> Path:
    return derived_path(home, "counts", version, releases.counts_since, releases.erased)


class HistoryPaths(NamedTuple):
    logged: Path
    served: Path
    recent: Path  # what has been served since


def history_paths(home: Home, releases: Releases, lineage: Lineage) -> HistoryPaths:
    logged = derived_path(home, "histories-logged", lineage.log, lineage.logged, releases.erased)
    served = (
        derived_path(home, f"histories-{kind}", lineage.since, releases.erased)
        for kind in ("served", "recent")
    )
    return HistoryPaths(logged, *served)


def keep_only(home: Home, kind: str, paths: Collection[Path]) -> None:
    for path in set((home.path / FOLDER).glob(f"{kind}-*")) - set(paths):
        path.unlink(missing_ok=True)


def remove_derived(home: Home) -> None:
    shutil.rmtree(home.path / FOLDER, ignore_errors=True)


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """Replicas may share the folder."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(path.parent / ".lock"), replacing(path, ".draft") as draft:
        yield draft


def _write(path: Path, arrays: Mapping[str, np.ndarray], ids: Sequence[str]) -> None:
    """As one record of a NumPy file, whose fields can be mapped into memory one by one."""
    arrays = {**arrays, "ids": np.frombuffer(orjson.dumps(ids), np.uint8)}
    layout = np.dtype([(name, each.dtype, each.shape) for name, each in arrays.items()], align=True)
    with _writing(path) as draft, draft.open("wb") as file:
        np.save(file, np.array([tuple(arrays.values())], layout))


def _read(path: Path) -> tuple[dict[str, Any], list[str]]:
    record = np.asarray(np.load(path, mmap_mode="r"))
    arrays = {name: record[name][0] for name in record.dtype.names or ()}
    return arrays, orjson.loads(arrays.pop("ids").tobytes())


def write_counts(path: Path, counts: LiveCounts, ids: Sequence[str]) -> None:
    """`ids` are those of its items."""
    _write(path, counts._asdict(), ids)


def read_counts(path: Path) -> tuple[LiveCounts, list[str]]:
    arrays, ids = _read(path)
    return LiveCounts(**arrays), ids


class StoredHistories(NamedTuple):
    histories: Histories
    until: float = 0  # the archive's last batch in them
    retention: float = np.inf  # the seconds after which an event has expired


def write_histories(path: Path, stored: StoredHistories, ids: Sequence[str]) -> None:
    """Their items are indices into `ids`; or, without any, a model's rows."""
    _write(path, stored.histories._asdict() | {"about": np.array(stored[1:], np.float64)}, ids)


def read_histories(path: Path) -> tuple[StoredHistories, list[str]]:
    arrays, ids = _read(path)
    about = arrays.pop("about").tolist()
    return StoredHistories(Histories(**arrays), *about), ids
