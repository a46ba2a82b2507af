"""Catalogue edits of the last few seconds, kept in the home until its snapshot has them.

Without it, an edit acknowledged just before Redis went down would be unknown to the other workers and to one that
starts meanwhile, and lost if Redis came back empty.
"""

import secrets
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..common.files import read_document, write_document
from .edits import Edit, add_newer, read_edits
from .registry import Home

FORMAT_VERSION = 1
FOLDER_NAME = "recent-edits"
KEPT_SECONDS = 5  # longer than a worker takes to find that the store is down


class EditJournal:
    def __init__(self, home: Home) -> None:
        self._home, self._folder = home, home.path / FOLDER_NAME

    def add(self, edits: Mapping[str, Edit]) -> None:
        self._folder.mkdir(exist_ok=True)
        path = self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}.json"
        write_document(path, FORMAT_VERSION, {"edits": edits})

    def files(self) -> list[Path]:
        return list(self._folder.glob("[0-9]*.json"))

    def old_files(self) -> list[Path]:
        cutoff = time.time_ns() - KEPT_SECONDS * 10**9
        return [path for path in self.files() if int(path.name.partition("-")[0]) < cutoff]

    def read(self, paths: Iterable[Path]) -> dict[str, Edit]:
        merged: dict[str, Edit] = {}
        for path in paths:
            add_newer(merged, read_document(path, FORMAT_VERSION).get("edits", {}))
        return merged

    def with_snapshot(self) -> dict[str, Edit]:
        """Every edit that the home knows."""
        recent = self.read(self.files())  # first, since a file goes only once the snapshot has its edits
        merged = read_edits(self._home)
        add_newer(merged, recent)
        return merged
