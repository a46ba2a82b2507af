"""Progress on the terminal."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ...common.progress import Reporter


class _PolledProgress(Progress):
    """Asks each task how far it is whenever Rich draws."""

    def get_renderables(self) -> Iterable[RenderableType]:
        for task in self.tasks:
            if fraction := task.fields["fraction"]:
                task.completed = max(task.completed, min(fraction(), 1.0))
        return super().get_renderables()


class TerminalReporter(Reporter):
    """Bars show on a terminal only, and go when their work is done."""

    def __init__(self, console: Console) -> None:
        self._console, self._lock = console, threading.Lock()
        columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
        self._progress = _PolledProgress(
            *columns,
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
            disable=not console.is_terminal,
        )

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)

    def show_figures(self, figures: Mapping[str, Any]) -> None:
        from .assessment import print_assessment

        print_assessment(figures, self._console)

    @contextmanager
    def task(self, label: str, fraction: Callable[[], float] | None = None) -> Iterator[None]:
        with self._lock:
            task = self._progress.add_task(label, total=1.0 if fraction else None, fraction=fraction)
            self._progress.start()
        try:
            yield
        finally:
            with self._lock:
                self._progress.remove_task(task)
                if not self._progress.tasks and self._console.is_terminal:
                    self._progress.stop()
