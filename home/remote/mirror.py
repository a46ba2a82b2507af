"""A write-through cache: the local files of one part of the home, kept in line with its index.

The storage is the truth: a local change counts once it is committed, and is undone otherwise.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...common.errors import PasbrError
from ...common.files import flush, read_document, signature, write_document
from ...common.objects.errors import DamagedObjectError
from ...common.objects.stores import Objects
from ..registry import CACHE_FOLDER
from .lease import Entry, Index, Lease, leased, new_token, read_index

FORMAT_VERSION = 1
DAMAGED_RETRY_SECONDS = 60


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Mirror:
    """A part says which files are its own, and which of them every user of it needs. Others are fetched on demand."""

    part: str
    patterns: Sequence[str]

    def __init__(self, home: Path, objects: Objects) -> None:
        self._home, self._objects = home, objects
        self._state_path = home / CACHE_FOLDER / f"{self.part}.json"
        self._draft = self._state_path.with_suffix(".download")
        # Keeps out the other threads and processes that use this cache.
        self.lock = FileLock(self._state_path.with_suffix(".lock"))
        self._lease: Lease | None = None
        self._is_server_checked = False
        self._damaged: dict[str, float] = {}
        self._saved: dict[str, Any] = {}
        self._identity: str | None = None
        self._cached: dict[str, list[Any]] = {}  # for each local file, its object's key and its signature
        self.files: dict[str, Entry] = {}

    def _fetch_needed(self) -> None:
        """What is always kept current."""

    def _note(self, name: str) -> Any:
        return None

    def _deleted(self, gone: set[str]) -> set[str]:
        """What leaves the storage along with the cached files that were deleted."""
        return gone

    def local_names(self) -> set[str]:
        paths = (path for pattern in self.patterns for path in self._home.glob(pattern))
        return {path.relative_to(self._home).as_posix() for path in paths}

    def _is_current(self, name: str) -> bool:
        entry = self.files.get(name)
        return entry is not None and self._cached.get(name) == [entry.key, signature(self._home / name)]

    def _load(self, index: Index | None) -> None:
        self._saved = read_document(self._state_path, FORMAT_VERSION)
        self._identity = index.identity if index else None
        if self._saved.get("files") and self._saved["identity"] != self._identity:
            raise PasbrError(
                f"{self._home} is a cache of another storage than {self._objects.url}, or that has been emptied. "
                "Check the URL, or start with an empty home."
            )
        self._cached = dict(self._saved.get("files", {}))
        self.files = index.files if index else {}

    def _save(self) -> None:
        state = {"identity": self._identity, "files": dict(self._cached)}
        if state != self._saved:
            write_document(self._state_path, FORMAT_VERSION, state)
            self._saved = state

    def fetch(self, names: Iterable[str]) -> None:
        """In order. Each file appears whole, once its hash is checked."""
        try:
            for name in names:
                if name in self.files and not self._is_current(name):
                    self._download(name, self.files[name])
        finally:
            self._draft.unlink(missing_ok=True)
            self._save()

    def fetch_sound(self, names: Iterable[str]) -> list[str]:
        """Fetch the files that are not damaged, and name the others."""
        damaged = []
        for name in names:
            if not self._is_current(name):
                try:
                    self.fetch([name])
                except DamagedObjectError:
                    damaged.append(name)
        return damaged

    def refetch(self, name: str) -> list[str]:
        """Like `fetch_sound`, for a file that was damaged in the cache."""
        self._evict([name])
        return self.fetch_sound([name])

    def discard(self, names: Iterable[str]) -> None:
        """Have the next commit delete files that were never fetched."""
        self._cached |= {name: [] for name in names}

    def _download(self, name: str, entry: Entry) -> None:
        if time.monotonic() >= self._damaged.get(entry.key, 0):
            with suppress(FileNotFoundError):
                self._objects.download(entry.key, self._draft)
                if _hash(self._draft) == entry.sha256:
                    path = self._home / name
                    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                    flush(self._draft)
                    self._draft.replace(path)
                    self._cached[name] = [entry.key, signature(path)]
                    return
            self._damaged[entry.key] = time.monotonic() + DAMAGED_RETRY_SECONDS
        raise DamagedObjectError(f"{name} is missing or damaged in the storage, at {self.url_of(name)}.")

    def url_of(self, name: str) -> str:
        return f"{self._objects.url}/{self.files[name].key}"

    def _evict(self, names: Iterable[str]) -> None:
        for name in names:
            (self._home / name).unlink(missing_ok=True)
            self._cached.pop(name, None)
        self._save()

    def _align(self, index: Index | None) -> None:
        self._load(index)
        self._fetch_needed()
        self._evict([name for name in {*self.local_names(), *self._cached} if not self._is_current(name)])
        # What a kill left half written may hold a visitor who has been forgotten since.
        for pattern in map(Path, self.patterns):
            for draft in self._home.glob(str(pattern.with_name(f".{pattern.name}.draft"))):
                draft.unlink()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Bring the cache up to date, without waiting for other machines."""
        with self.lock:
            if not self._lease:
                self._follow()
            yield

    def _follow(self) -> None:
        index = read_index(self._objects, self.part)
        while True:
            try:
                return self._align(index)
            except DamagedObjectError:
                index = read_index(self._objects, self.part)
                if index is None or index.files == self.files:  # or else the object was just replaced
                    raise

    def refresh(self) -> None:
        with self.reading():
            pass

    @contextmanager
    def _holding(self) -> Iterator[Lease]:
        with self.lock, leased(self._objects, self.part) as lease:
            if not self._is_server_checked:
                lease.require_conditional_writes()
                self._is_server_checked = True
            self._lease = lease
            try:
                yield lease
            finally:
                self._lease = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the part against all machines. What the block changes is committed if it ends well."""
        with self.lock:
            if self._lease:  # this thread's own, since it has the lock
                yield
                return
            with self._holding() as lease:
                self._align(lease.index)
                yield
                self._finish()

    def _finish(self) -> None:
        self.commit()
        self.sweep()

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """Lock the part, and commit the local files as they are."""
        with self._holding() as lease:
            self._load(lease.index)
            yield
            self.commit()

    def commit(self) -> None:
        """Once this returns, the storage has every local change. Until then, it has none."""
        assert self._lease is not None
        local = self.local_names()
        deleted = self._deleted(self._cached.keys() - local)
        files = {name: entry for name, entry in self.files.items() if name not in deleted}
        cached = {name: known for name, known in self._cached.items() if name in local}
        for name in sorted(local):
            if not self._is_current(name):
                path, key = self._home / name, f"{self.part}/objects/{new_token()}-{Path(name).name}"
                files[name] = Entry(key=key, sha256=_hash(path), note=self._note(name))
                self._objects.upload(path, key)
                cached[name] = [key, signature(path)]
        if files != self.files:
            self._lease.write(files=files)
            replaced = [entry.key for name, entry in self.files.items() if files.get(name) != entry]
            self.files, self._cached = files, cached
            self._save()
            self._objects.delete(replaced)

    def sweep(self) -> None:
        """Delete the objects that a kill left behind."""
        assert self._lease is not None
        found = {f"{self.part}/objects/{name}" for name in self._objects.files(f"{self.part}/objects")}
        if strays := found - {entry.key for entry in self.files.values()}:
            self._lease.write()  # still ours after the listing, so none of them is a successor's
            self._objects.delete(strays)
