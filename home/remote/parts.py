"""The parts of a home that are shared. Each has an index and a lease of its own."""

import glob
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb

from ...common.database import connect
from ...common.errors import PasbrError
from ...model.bundle import MANIFEST_FILE, REPORT_FILE, read_manifest
from ..registry import Home
from .archive import SharedArchive
from .mirror import Mirror

CURRENT, RELEASES = "models/current", "models/releases.json"
DOCUMENTS = RELEASES, CURRENT, "served-from.json"
EDITS = "catalogue-edits.json"
UNUSED_SECONDS = 3600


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


class ArchiveMirror(Mirror):
    """The catalogue's edits change under the archive's lock, so they belong here."""

    part, patterns = "archive", ("events/clicks-*.parquet", EDITS)

    def _note(self, name: str) -> Any:
        """When a file's first and last clicks were received."""
        if name == EDITS:
            return None
        with connect(threads=1) as database:
            clicks = database.read_parquet(glob.escape(str(self._home / name)))
            return list(clicks.aggregate("min(received), max(received)").fetchall()[0])

    def _fetch_needed(self) -> None:
        self.fetch([EDITS])

    def _finish(self) -> None:
        """Sweeping lists the whole archive, so it is left to erasure, which retention does every hour."""
        self.commit()

    def open(self, folder: Path, database: duckdb.DuckDBPyConnection) -> SharedArchive:
        return SharedArchive(folder, database, self)

    def spans(self) -> dict[str, list[float]]:
        """Oldest file first."""
        return {name: self.files[name].note for name in sorted(self.files) if name != EDITS}

    def trim(self) -> None:
        """Keep a replica's disk from filling with files that it needed once."""
        with self.reading():
            cutoff = time.time() - UNUSED_SECONDS
            cached = self.local_names() & set(list(self.spans())[:-1])
            self._evict([name for name in cached if (self._home / name).stat().st_mtime < cutoff])
