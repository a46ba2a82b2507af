"""How the models, the catalogue's edits, the copies of logs and the reply counts are shared."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...common.errors import PasbrError
from ...common.files import read_document, replacing, signature, write_document
from ...common.objects.stores import Objects
from ...model.bundle import MANIFEST_FILE, REPORT_FILE, read_manifest
from .. import edits, impressions, served_from
from ..registry import CACHE_FOLDER, Home
from ..rules import FILE_NAME as RULES
from .mirror import FORMAT_VERSION, Mirror

CURRENT, RELEASES = "models/current", "models/releases.json"
DOCUMENTS = RULES, RELEASES, CURRENT, served_from.FILE_NAME


class ModelsMirror(Mirror):
    """A version that has a role is fetched whole, before the documents that name it. Of the others, enough to list."""

    part, patterns = "models", ("models/[0-9]*/*", *DOCUMENTS)

    def _note(self, name: str) -> Any:
        """The versions that a service needs on account of this file."""
        home = Home(self._home)
        if name == CURRENT:
            return [home.live_version()]
        if name == RELEASES:
            experiment = home.releases().experiment
            return [home.predecessor(), experiment and experiment.version]
        if name.endswith(MANIFEST_FILE):
            with suppress(PasbrError):
                manifest = read_manifest((self._home / name).parent)
                # The demo's storefront shows the catalogue of its first version.
                return [manifest.version] if manifest.demo else None
        return None

    def _deleted(self, gone: set[str]) -> set[str]:
        """A version goes whole, though only a part of it was fetched."""
        folders = {folder for name in gone if not (self._home / (folder := Path(name).parent)).exists()}
        return gone | {name for name in self.files if Path(name).parent in folders}

    def fetch_version(self, version: str | None) -> None:
        """A damaged file is left out. Its version is then refused like any damaged one, and can be rolled back."""
        self.fetch_sound([name for name in self.files if name.startswith(f"models/{version}/")])

    def _fetch_needed(self) -> None:
        for version in {version for entry in self.files.values() for version in entry.note or ()}:
            self.fetch_version(version)
        self.fetch_sound([name for name in self.files if name.endswith((MANIFEST_FILE, REPORT_FILE))])
        self.fetch(DOCUMENTS)

    def _evict(self, names: Iterable[str]) -> None:
        super()._evict(names)
        for folder in self._home.glob("models/[0-9]*"):
            if folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()


class LogsMirror(Mirror):
    part, patterns = "logs", ("logs/*.npz",)


class CatalogueMirror(Mirror):
    part, patterns = "catalogue", (f"{edits.FOLDER}/{edits.SEGMENT_PATTERN}",)

    def _fetch_needed(self) -> None:
        self.fetch(self.files)


class SharedImpressions:
    """Each file of reply counts has one writer, so these need no index and no lease."""

    def __init__(self, home: Path, objects: Objects) -> None:
        self._folder, self._objects = home / impressions.FOLDER, objects
        self._state_path = home / CACHE_FOLDER / f"{impressions.FOLDER}.json"
        self._lock = FileLock(self._state_path.with_suffix(".lock"))
        self._sent: dict[str, list[int] | None] = {}

    def _fetched(self) -> dict[str, str | None]:
        """The local files that other machines' workers write, with their stamps."""
        return read_document(self._state_path, FORMAT_VERSION).get("fetched", {})

    def _own(self) -> set[str]:
        return {path.name for path in self._folder.glob(impressions.PATTERN)} - self._fetched().keys()

    def _stored(self) -> dict[str, str]:
        found = self._objects.files(impressions.FOLDER).items()
        return {name: listed.stamp for name, listed in found if name[:1].isdigit() and "/" not in name}

    def push(self) -> None:
        with self._lock:
            for name in self._own():
                path, copy = self._folder / name, self._state_path.with_suffix(".upload")
                if (current := signature(path)) != self._sent.get(name):
                    # A worker may replace the file between the library's reading its size and its content.
                    copy.write_bytes(path.read_bytes())
                    self._objects.upload(copy, f"{impressions.FOLDER}/{name}")
                    self._sent[name] = current

    def refresh(self) -> None:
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
                        draft.write_bytes(self._objects.read(f"{impressions.FOLDER}/{name}"))
            write_document(self._state_path, FORMAT_VERSION, {"fetched": stored})

    def delete(self, is_expired: Callable[[str], bool]) -> None:
        self._objects.delete(f"{impressions.FOLDER}/{name}" for name in self._stored() if is_expired(name))
