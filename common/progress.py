"""How long work reports on itself. It prints nothing: the command line passes in a reporter that does."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any


class Reporter:
    """The silent one. Several threads may use a reporter at once."""

    def say(self, line: str) -> None:
        pass

    def show_figures(self, figures: Mapping[str, Any]) -> None:
        """What a training run has measured."""

    @contextmanager
    def task(self, label: str, fraction: Callable[[], float] | None = None) -> Iterator[None]:
        """Work that lasts as long as the block. `fraction`, from 0 to 1, may be asked from another thread."""
        yield


SILENT = Reporter()
