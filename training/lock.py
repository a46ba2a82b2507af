"""The training lock: one run at a time in a home. It needs no PyTorch, so an idle retraining costs little."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from ..common.progress import Reporter
from ..home.registry import Home


@contextmanager
def training_lock(home: Home, reporter: Reporter) -> Iterator[None]:
    """The system frees the lock of a run that is killed, and the next one clears its draft."""
    home.models.mkdir(parents=True, exist_ok=True)
    lock = FileLock(home.models / ".training")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        reporter.say("Another training run is under way in this home. Waiting for it to end.")
        lock.acquire()
    try:
        for draft in home.models.glob(".[0-9]*"):
            shutil.rmtree(draft)
        with home.locked("training"):
            yield
    finally:
        lock.release()
