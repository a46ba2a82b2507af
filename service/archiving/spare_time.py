"""Work that runs only while no worker wants the core."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

PATIENCE_SECONDS, POLL_SECONDS = 3.0, 0.05


def _become_idle() -> None:
    """A mere low priority is not enough: Linux would leave that thread a core, and crowd the workers on the rest."""
    if sys.platform == "linux":
        with suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


class SpareTime:
    def __init__(self, *, is_left: bool) -> None:
        self.is_left = is_left

    def run(self, work: Callable[[], int], interrupt: Callable[[], None]) -> int:
        """On a machine with no time to spare, `work` is interrupted and done again at the caller's priority."""
        if not self.is_left:
            return work()
        # A thread of its own, since one without privileges cannot get its priority back.
        with ThreadPoolExecutor(1, "spare-time", _become_idle) as thread:
            running = thread.submit(work)
            self.is_left = bool(wait([running], PATIENCE_SECONDS).done)
            while not wait([running], POLL_SECONDS).done:
                interrupt()
        return running.result() if self.is_left or not running.exception() else work()
