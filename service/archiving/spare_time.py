"""Work that runs only while no worker wants the core."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

POLL_SECONDS = 0.05


def _become_idle() -> None:
    """A mere low priority is not enough: Linux would leave that thread a core, and crowd the workers on the rest."""
    if sys.platform == "linux":
        with suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def in_spare_time(work: Callable[[], object], interrupt: Callable[[], None], patience: float) -> bool:
    """Whether the work got done. On a machine with no time to spare, it is interrupted after `patience` seconds."""
    # A thread of its own, since one without privileges cannot get its priority back.
    with ThreadPoolExecutor(1, "spare-time", _become_idle) as thread:
        running = thread.submit(work)
        if wait([running], patience).done:
            running.result()
            return True
        while not wait([running], POLL_SECONDS).done:
            interrupt()
        return running.exception() is None
