"""The home directory, where training and the service meet, and its registry of model versions."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel

from ..common.errors import PasbrError
from ..common.files import flush, read_document, replacing, write_document
from ..common.periodic import Job
from ..model.bundle import Bundle, Manifest, read_manifest

FORMAT_VERSION = 1  # of releases.json
# In place of a version: the control that ignores the session, and the one that leaves the widgets to the shop.
POPULAR, EXTERNAL = CONTROLS = "popular", "external"
KEPT_VERSIONS = 10
# Where a home that is a cache of object storage keeps its own state.
CACHE_FOLDER = ".storage"
CACHE_MARK = f"{CACHE_FOLDER}/joined.json"

Part = Literal["models", "catalogue", "archive", "logs", "results", "training"]


class Experiment(BaseModel):
    version: str
    share: float
    started: datetime
    ended: datetime | None = None

    @cached_property
    def name(self) -> str:
        return self.started.isoformat(timespec="milliseconds")


class Releases(BaseModel):
    """What a home remembers of its versions, beside which one is live."""

    former: list[str] = []  # the versions that were live before, oldest first
    rolled_back: list[str] = []
    pinned: bool = False
    experiment: Experiment | None = None
    last_experiment: Experiment | None = None  # of those that have ended
    # Epoch seconds.
    counts_since: float = 0  # the last rollback, before which no click is counted live
    erased: float = 0  # the last `forget`, before which nothing that was derived from clicks may be used

    def end_experiment(self) -> None:
        if self.experiment:
            self.experiment.ended = datetime.now(UTC)
            self.last_experiment, self.experiment = self.experiment, None


def new_version(now: datetime) -> str:
    return f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


@dataclass(frozen=True)
class Home:
    """A home on one file system. `remote.SharedHome` has the same interface, for a cache of object storage."""

    path: Path

    @property
    def models(self) -> Path:
        return self.path / "models"

    def checkpoints(self, command: str) -> Path:
        return self.path / "checkpoints" / command

    def manifests(self) -> list[Manifest]:
        """Every version whose manifest can be read, oldest first."""
        manifests = []
        for version in self.versions():
            with suppress(PasbrError):
                manifests.append(read_manifest(self.models / version))
        return sorted(manifests, key=lambda manifest: manifest.created)

    def versions(self) -> list[str]:
        return sorted(folder.name for folder in self.models.glob("[0-9]*") if folder.is_dir())

    def live_version(self) -> str | None:
        try:
            return (self.models / "current").read_text(encoding="utf-8").strip()
        except FileNotFoundError:
            return None

    def open(self, version: str | None = None) -> Bundle:
        """A version's bundle; by default the live one's."""
        version = self.live_version() if version is None else version
        if version is None:
            raise PasbrError(f"There is no model in {self.path}. Run `pasbr train LOG` first.")
        if version not in self.versions():
            raise PasbrError(f"There is no model {version} in {self.path}. See `pasbr models list`.")
        return Bundle.open(self.models / version)

    def releases(self) -> Releases:
        return Releases(**read_document(self.models / "releases.json", FORMAT_VERSION))

    def predecessor(self) -> str | None:
        """The version that a rollback would return to."""
        releases = self.releases()
        usable = set(self.versions()) - {self.live_version(), *releases.rolled_back}
        return next((version for version in reversed(releases.former) if version in usable), None)

    def require_unshared(self) -> None:
        if (self.path / CACHE_MARK).exists():
            raise PasbrError(
                f"{self.path} is a cache of object storage. Add --storage URL, or give another --home."
            )

    def locked(self, part: Part) -> AbstractContextManager[Any]:
        """Exclude the machines that share the object storage. On one file system, file locks are enough."""
        self.require_unshared()
        return nullcontext()

    def refresh(self, *parts: Part) -> None:
        """Bring a cache up to date: by default, in all that a service needs or that may have been erased."""

    def fetch_all_versions(self) -> None:
        """Under `lock`. A cache otherwise has only the versions that it needs."""

    def prepare_to_serve(self) -> None:
        """Fetch what workers need, unless the storage is down and the cache has it from before."""

    def sync_jobs(self, seconds: float, *, serving: bool) -> list[Job]:
        """The jobs that keep a cache up to date. Any long run needs them, to follow erasures."""
        return []

    def delete_results(self, is_expired: Callable[[str], bool]) -> None:
        """Delete files of reply counts by their names."""
        for path in self.path.glob("results/[0-9]*.json"):
            if is_expired(path.name):
                path.unlink(missing_ok=True)

    def lock(self) -> AbstractContextManager[Any]:
        """Held while versions change their roles. A thread that holds it may take it again."""
        return FileLock(self.models / ".lock", is_singleton=True)

    @contextmanager
    def _changing(self) -> Iterator[Releases]:
        with self.lock():
            releases = self.releases()
            yield releases
            write_document(self.models / "releases.json", FORMAT_VERSION, releases.model_dump())

    def _make_live(self, version: str) -> None:
        with self._changing() as releases:
            if releases.experiment and releases.experiment.version == version:
                releases.end_experiment()
        with replacing(self.models / "current") as draft:
            draft.write_text(version + "\n", encoding="utf-8")

    def promote(self, version: str) -> None:
        with self.lock():
            self.open(version)
            with self._changing() as releases:
                if live := self.live_version():
                    releases.former = [*(each for each in releases.former if each != live), live]
                releases.rolled_back = [each for each in releases.rolled_back if each != version]
            self._make_live(version)

    def roll_back(self, source: str | None = None, target: str | None = None) -> str:
        """Return to the predecessor, and say which that is. Only `promote` brings the other back.

        It is refused unless the live version is `source` and its predecessor `target`, where those are given.
        """
        with self.lock():
            live, version = self.live_version(), self.predecessor()
            if source not in (None, live) or target not in (None, version):
                raise PasbrError(
                    f"Nothing was rolled back, since the versions have changed: {live} is live now, and its "
                    f"predecessor is {version or 'none'}."
                )
            if live is None or version is None:
                raise PasbrError("There is no earlier live version to roll back to. See `pasbr models list`.")
            self.open(version)
            with self._changing() as releases:
                releases.rolled_back.append(live)
                releases.counts_since = time.time()
            self._make_live(version)
        return version

    def pin(self, pinned: bool) -> None:
        self.open()
        with self._changing() as releases:
            releases.pinned = pinned

    def note_erasure(self) -> None:
        with self._changing() as releases:
            releases.erased = time.time()

    def start_experiment(self, version: str, share: float) -> None:
        if not 0 < share < 1:
            raise PasbrError("The share of an experiment lies between 0 and 1, as in --share 0.1.")
        with self._changing() as releases:
            self.open(None if version in CONTROLS else version)
            if version == self.live_version():
                raise PasbrError(
                    f"Model {version} is the live one. Compare it with another, or with popular or external."
                )
            releases.end_experiment()
            releases.experiment = Experiment(version=version, share=share, started=datetime.now(UTC))

    def stop_experiment(self) -> None:
        with self._changing() as releases:
            releases.end_experiment()

    def prune(self) -> list[str]:
        """Delete all but the newest versions and those that have a role, and say which went."""
        with self._changing() as releases:
            needed = {self.live_version(), self.predecessor()}
            needed.add(releases.experiment.version if releases.experiment else None)
            pruned = [version for version in self.versions()[:-KEPT_VERSIONS] if version not in needed]
            for version in pruned:
                # Renamed first, so that a kill leaves no half of a version.
                shutil.rmtree((self.models / version).rename(self.models / f".{version}"))
            releases.former = [version for version in releases.former if version not in pruned]
            releases.rolled_back = [version for version in releases.rolled_back if version not in pruned]
        return pruned

    @contextmanager
    def writing(self, version: str) -> Iterator[Path]:
        """A folder for a new bundle, which takes the version's name only once it is whole."""
        draft = self.models / f".{version}"
        draft.mkdir(parents=True)
        try:
            yield draft
            for path in (*draft.iterdir(), draft):
                flush(path)
            draft.rename(self.models / version)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def list_versions(home: Home) -> list[dict[str, Any]]:
    """The versions with their roles, oldest first. One whose manifest cannot be read has only its roles."""
    live, predecessor, releases = home.live_version(), home.predecessor(), home.releases()
    shares = {releases.experiment.version: releases.experiment.share} if releases.experiment else {}
    manifests = {manifest.version: manifest for manifest in home.manifests()}
    listing = []
    for version in [*(version for version in home.versions() if version not in manifests), *manifests]:
        entry: dict[str, Any] = {
            "version": version,
            "live": version == live,
            "pinned": version == live and releases.pinned,
            "predecessor": version == predecessor,
            "rolled_back": version != live and version in releases.rolled_back,
            "experiment_share": shares.get(version),
            "readable": version in manifests,
        }
        if manifest := manifests.get(version):
            entry |= manifest.model_dump(mode="json", include={"created", "demo", "gate"})
            entry["parent"] = manifest.lineage.parent if manifest.lineage else None
            entry["validation"] = manifest.metrics.get("validation")
        listing.append(entry)
    return listing
