"""What surrounds a training run: taking turns before it, and promoting and pruning after."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout
from rich.console import Console

from ..common.errors import PasbrError
from ..home.registry import Home
from ..home.training_logs import TrainingLogs
from ..model.bundle import REPORT_FILE, Manifest


@contextmanager
def training_lock(home: Home, console: Console) -> Iterator[None]:
    """One run at a time in a home. The system frees the turn of one that is killed."""
    home.models.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home.models / ".training")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        console.print("Another training run is under way in this home. Waiting for it to end.")
        lock.acquire()
    try:
        for draft in home.models.glob(".[0-9]*"):
            shutil.rmtree(draft)
        with home.locked("training"):
            yield
    finally:
        lock.release()


def _prune(home: Home) -> None:
    home.prune()
    manifests = home.manifests()
    if len(manifests) == len(home.versions()):  # or a version that cannot be read may need any copy
        TrainingLogs(home).keep_only([manifest.lineage.log for manifest in manifests if manifest.lineage])


def release(home: Home, manifest: Manifest, console: Console, *, override: bool) -> None:
    """Promote a new version if it may be. One that the gate refuses is a `PasbrError`. Needs the turn."""
    version, verdict = manifest.version, manifest.gate
    assert verdict is not None
    console.print(f"Report: {home.models / version / REPORT_FILE}", soft_wrap=True)
    reasons, by_hand = " ".join(verdict.reasons), f"`pasbr models promote {version}` makes it live."
    with home.lock():
        live, obstacle = home.live_version(), None
        if home.releases().pinned:
            obstacle = f"model {live} is pinned"
        elif live != verdict.against:
            obstacle = f"model {live} went live while it was being trained"
        if override or (verdict.passed and not obstacle):
            home.promote(version)
        _prune(home)
    if not verdict.passed and not override:
        raise PasbrError(f"Model {version} is kept but not promoted: it failed the gate. {reasons} {by_hand}")
    console.print(f"Gate {'passed' if verdict.passed else 'failed, and overridden'}. {reasons}")
    if obstacle and not override:
        console.print(f"Model {version} is kept but not promoted: {obstacle}. {by_hand}", soft_wrap=True)
    else:
        console.print(f"Model {version} is live.")
