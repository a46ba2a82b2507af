"""uvicorn's supervisor of worker processes, which also waits for each to start and reports one that cannot."""

import signal
import time
from collections.abc import Callable
from typing import Any

from uvicorn import Config
from uvicorn.supervisors.multiprocess import Multiprocess, Process

from ..common.errors import PasbrError

START_SECONDS = 600
# uvicorn gives up at once on an application that fails to start. It would retry any other early death for ever.
MAX_FAILED_STARTS = 3


class Supervisor(Multiprocess):
    def __init__(self, config: Config, sockets: list[Any], on_ready: Callable[[], None]) -> None:
        super().__init__(config, sockets)
        self._on_ready = on_ready
        self._failed_starts = 0
        self._failure: str | None = None

    def run(self) -> None:
        """Serve until a signal asks to stop. Raises `PasbrError` if it ends for want of a worker."""
        super().run()
        if self._failure:
            raise PasbrError(self._failure)

    def init_processes(self) -> None:
        super().init_processes()
        if all(map(self._wait_for_start, self.processes)):
            self._on_ready()
        else:
            self._give_up("A worker did not start.")

    def keep_subprocess_alive(self) -> None:
        if self.should_exit.is_set():
            return
        before = list(self.processes)
        super().keep_subprocess_alive()
        if replacements := [process for process in self.processes if process not in before]:
            failed = [process for process in replacements if not self._wait_for_start(process)]
            self._failed_starts = self._failed_starts + 1 if failed else 0
            for process in failed:
                process.kill()
                process.join()
        if self.should_exit.is_set() or self._failed_starts >= MAX_FAILED_STARTS:
            self._give_up("A worker died, and its replacement did not start. The log above says why.")

    def _is_asked_to_stop(self) -> bool:
        return signal.SIGINT in self.signal_queue or signal.SIGTERM in self.signal_queue

    def _wait_for_start(self, process: Process) -> bool:
        deadline = time.monotonic() + START_SECONDS
        while not process.wait_until_ready(1):
            if process.exitcode is not None or self._is_asked_to_stop() or time.monotonic() > deadline:
                return False
        return True

    def _give_up(self, reason: str) -> None:
        if not self._is_asked_to_stop():
            self._failure = reason
        self.should_exit.set()
