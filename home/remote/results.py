"""The workers' counts of replies. Each file has one writer, so these need no lease."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ...common.files import read_document, replacing, write_document
from ...common.objects.stores import Objects
from ..registry import CACHE_FOLDER
from .mirror import signature

FORMAT_VERSION = 1
FOLDER = "results"


class SharedImpressions:
    def __init__(self, home: Path, objects: Objects) -> None:
        self._folder, self._objects = home / FOLDER, objects
        self._state_path = home / CACHE_FOLDER / f"{FOLDER}.json"
        self._lock = FileLock(self._state_path.with_suffix(".lock"))
        self._sent: dict[str, list[int] | None] = {}

    def _fetched(self) -> dict[str, str | None]:
        """The local files that other machines' workers write, with their stamps."""
        return read_document(self._state_path, FORMAT_VERSION).get("fetched", {})

    def _own(self) -> set[str]:
        return {path.name for path in self._folder.glob("[0-9]*.json")} - self._fetched().keys()

    def _stored(self) -> dict[str, str]:
        found = self._objects.files(FOLDER).items()
        return {name: listed.stamp for name, listed in found if name[:1].isdigit() and "/" not in name}

    def push(self) -> None:
        with self._lock:
            for name in self._own():
                path, copy = self._folder / name, self._state_path.with_suffix(".upload")
                if (current := signature(path)) != self._sent.get(name):
                    # A worker may replace the file between the library's reading its size and its content.
                    copy.write_bytes(path.read_bytes())
                    self._objects.upload(copy, f"{FOLDER}/{name}")
                    self._sent[name] = current

    def pull(self) -> None:
        with self._lock:
            own, known = self._own(), self._fetched()
            stored = {name: stamp for name, stamp in self._stored().items() if name not in own}
            for name in known.keys() - stored.keys():
                (self._folder / name).unlink(missing_ok=True)
            # Noted first, so that after a kill none is taken for our own and sent back out of date.
            write_document(
                self._state_path, FORMAT_VERSION, {"fetched": {name: known.get(name) for name in stored}}
            )
            self._folder.mkdir(exist_ok=True)
            for name, stamp in stored.items():
                if known.get(name) != stamp:
                    with suppress(FileNotFoundError), replacing(self._folder / name) as draft:
                        draft.write_bytes(self._objects.read(f"{FOLDER}/{name}"))
            write_document(self._state_path, FORMAT_VERSION, {"fetched": stored})

    def delete(self, is_expired: Callable[[str], bool]) -> None:
        self._objects.delete(f"{FOLDER}/{name}" for name in self._stored() if is_expired(name))
