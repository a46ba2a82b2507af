"""A progress bar over the steps of a read."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_QUIET_SECONDS = 0.7  # a read that ends sooner shows nothing
_POLL_SECONDS = 0.2


class Steps:
    """Where a read stands. Each step has a share of the whole, and may say how far along it is."""

    def __init__(self) -> None:
        self.label = "Reading"
        self._done = 0.0
        self._share = 0.0
        self._fraction: Callable[[], float] = float

    def begin(self, label: str, share: float, fraction: Callable[[], float] = float) -> None:
        self.label, self._fraction = label, fraction
        self._done, self._share = self._done + self._share, share

    def completed(self) -> float:
        return self._done + self._share * min(max(self._fraction(), 0.0), 1.0)


@contextmanager
def show_progress(console: Console | None) -> Iterator[Steps]:
    steps, finished = Steps(), threading.Event()
    painter = threading.Thread(target=_paint, args=(steps, console, finished), daemon=True)
    painter.start()
    try:
        yield steps
    finally:
        finished.set()
        painter.join()


def _paint(steps: Steps, console: Console | None, finished: threading.Event) -> None:
    if console is None or finished.wait(_QUIET_SECONDS):
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=console, redirect_stdout=False) as bar:
        task, completed = bar.add_task(steps.label, total=1.0), 0.0
        while not finished.wait(_POLL_SECONDS):
            completed = max(completed, steps.completed())
            bar.update(task, description=steps.label, completed=completed)
        bar.update(task, description="Reading", completed=max(completed, steps.completed()))
