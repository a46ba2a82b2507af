"""A home that is a cache of object storage: it fetches before each change, and commits after."""

import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from ...common.errors import PasbrError
from ...common.files import replacing, write_document
from ...common.objects.errors import StorageUnavailableError
from ...common.objects.stores import Objects
from ...common.periodic import Job
from ...model.bundle import Bundle
from ..registry import CACHE_MARK, Home, Part
from .archive import ArchiveMirror
from .lease import leased, read_index
from .mirror import Mirror
from .parts import CURRENT, RELEASES, RULES, CatalogueMirror, LogsMirror, ModelsMirror, SharedImpressions

logger = logging.getLogger("pasbr")
T = TypeVar("T")

FORMAT_VERSION = 1
MAX_WAIT_SECONDS, RETRY_SECONDS = 600, 2
MODEL_POLL_SECONDS, POLL_SECONDS = 0.5, 1.0  # the first for rules too, and the second for edits
RESULTS_SECONDS = 60


@dataclass(frozen=True)
class SharedHome(Home):
    objects: Objects

    @cached_property
    def bundles(self) -> ModelsMirror:
        return ModelsMirror(self.path, self.objects)

    @cached_property
    def catalogue(self) -> CatalogueMirror:
        return CatalogueMirror(self.path, self.objects)

    @cached_property
    def archive(self) -> ArchiveMirror:
        return ArchiveMirror(self.path, self.objects)

    @cached_property
    def logs(self) -> LogsMirror:
        return LogsMirror(self.path, self.objects)

    @cached_property
    def impressions(self) -> SharedImpressions:
        return SharedImpressions(self.path, self.objects)

    @cached_property
    def _mirrors(self) -> dict[str, Mirror]:
        # The archive comes before the catalogue, since format 1's edits move from the one to the other.
        return {mirror.part: mirror for mirror in (self.bundles, self.archive, self.catalogue, self.logs)}

    def join(self) -> None:
        """A home that has contents of its own moves them into the storage, which must have no model yet."""
        mark = self.path / CACHE_MARK
        if mark.exists():
            return
        folders = self.path / "events", self.path / "catalogue"
        for folder in (mark.parent, *folders):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A service that still runs on the folder archives before the move, or finds the mark and stops archiving.
        with super().lock(), FileLock(folders[0] / ".lock"), FileLock(folders[1] / ".lock"):
            if not mark.exists():
                if any(mirror.local_names() for mirror in self._mirrors.values()):
                    self._move_in()
                write_document(mark, FORMAT_VERSION, {})

    def _move_in(self) -> None:
        # The models are committed last, since no service starts before it has one.
        with self.bundles.adopting():
            if self.bundles.files and self.bundles.files.keys() != self.bundles.local_names():
                raise PasbrError(
                    f"{self.objects.url} holds a home already, and {self.path} has contents of its own. "
                    "Give --home an empty folder, or --storage an empty path."
                )
            logger.warning(
                "Moving %s into %s. The folder is a cache from now on.", self.path, self.objects.url
            )
            with self.archive.adopting(), self.catalogue.adopting(), self.logs.adopting():
                self.impressions.push()

    def refresh(self, *parts: Part) -> None:
        for part in parts or self._mirrors:
            (self.impressions if part == "results" else self._mirrors[part]).refresh()

    def fetch_all_versions(self) -> None:
        self.bundles.fetch(self.bundles.files)

    def prepare_to_serve(self) -> None:
        try:
            self.refresh()
        except StorageUnavailableError as error:
            if not self.live_version():
                raise
            logger.error("%s Starting with the model that was fetched before.", error)
        if not self.versions():
            self.open()  # which says that there is none

    def sync_jobs(self, seconds: float, *, serving: bool) -> list[Job]:
        jobs = [
            Job("Following the archive", self.archive.trim if serving else self.archive.refresh, seconds),
            Job("Following the copies of logs", self.logs.refresh, seconds),
        ]
        if serving:
            jobs += [
                Job("Following the models", self.bundles.refresh, MODEL_POLL_SECONDS),
                Job("Following catalogue edits", self.catalogue.refresh, POLL_SECONDS),
                Job("Sharing online results", self.impressions.push, seconds, runs_at_end=True),
                Job("Following the showings of new items", self.impressions.refresh, RESULTS_SECONDS),
            ]
        return jobs

    def delete_results(self, is_expired: Callable[[str], bool]) -> None:
        super().delete_results(is_expired)
        self.impressions.delete(is_expired)

    @cached_property
    def _training(self) -> threading.Event:
        return threading.Event()

    def _with_retries(self, step: Callable[[], T]) -> T:
        """A training run waits for a storage that is down, rather than lose its work."""
        deadline, has_said = time.monotonic() + MAX_WAIT_SECONDS, False
        while True:
            try:
                return step()
            except StorageUnavailableError as error:
                if not self._training.is_set() or time.monotonic() > deadline:
                    raise
                if not has_said:
                    logger.warning("%s Waiting for it, for up to %d seconds.", error, MAX_WAIT_SECONDS)
                has_said = True
                time.sleep(RETRY_SECONDS)

    @contextmanager
    def _locked(self, mirror: Mirror) -> Iterator[None]:
        with ExitStack() as stack:
            self._with_retries(lambda: stack.enter_context(mirror.locked()))
            yield

    @contextmanager
    def _training_lock(self) -> Iterator[None]:
        if (index := read_index(self.objects, "training")) and index.holder:
            logger.warning("Another training run is under way on this storage. Waiting for it to end.")
        with leased(self.objects, "training"):
            self.bundles.refresh()
            self._training.set()
            try:
                yield
            finally:
                self._training.clear()

    @contextmanager
    def locked(self, part: Part) -> Iterator[Any]:
        if part == "training":
            with self._training_lock():
                yield None
        else:
            with self._locked(mirror := self._mirrors[part]):
                if mirror is self.logs:
                    mirror.fetch(mirror.files)
                yield mirror

    @contextmanager
    def lock(self) -> Iterator[None]:
        before: dict[Path, bytes | None] = {}
        with super().lock(), self.bundles.lock:
            try:
                with self._locked(self.bundles):
                    paths = (self.path / name for name in (RULES, RELEASES, CURRENT))
                    before = {path: path.read_bytes() if path.exists() else None for path in paths}
                    yield
            except StorageUnavailableError:
                # Or this machine's workers would follow a change that no other machine knows of.
                for path, content in before.items():
                    if content is None:
                        path.unlink(missing_ok=True)
                        continue
                    with replacing(path) as draft:
                        draft.write_bytes(content)
                raise

    def open(self, version: str | None = None) -> Bundle:
        if version:
            with suppress(PasbrError):  # a bundle never changes, so one that is here needs no network
                return super().open(version)
        with self.bundles.reading():
            if not self.versions():
                raise PasbrError(f"There is no model in {self.objects.url}. Run `pasbr train LOG` first.")
            self.bundles.fetch_version(version)
            return super().open(version)

    @contextmanager
    def writing(self, version: str) -> Iterator[Path]:
        """The bundle is kept aside until the storage has it, since the cache drops what an upload left undone."""
        self.models.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{version}-", dir=self.models) as aside:
            yield Path(aside)
            self._with_retries(lambda: self._publish(version, Path(aside)))

    def _publish(self, version: str, bundle: Path) -> None:
        with self.lock():
            if version not in self.versions():
                with super().writing(version) as draft:
                    for path in bundle.iterdir():
                        shutil.copyfile(path, draft / path.name)
