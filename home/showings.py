"""How often each new item has been shown to try it out. Each worker has a file a day, beside its reply counts."""

import secrets
import time
from collections import Counter
from pathlib import Path

from ..common.errors import PasbrError
from ..common.files import read_document, write_document
from .impressions import DAY_SECONDS, FOLDER
from .registry import Home

FORMAT_VERSION = 1
SUFFIX = "-trials.json"


class Showings:
    """One worker's counts, and what it has read of all the others'."""

    def __init__(self, home: Home) -> None:
        self._folder, self._worker = home.path / FOLDER, secrets.token_hex(6)
        self._files: dict[Path, tuple[int, dict[str, int]]] = {}  # with the times that they were written

    def exchange(self, new: Counter[str]) -> Counter[str] | None:
        """Save these, and return everybody's totals if they have changed."""
        if new:
            own = self._folder / f"{int(time.time() // DAY_SECONDS)}-{self._worker}{SUFFIX}"
            self._folder.mkdir(exist_ok=True)
            write_document(own, FORMAT_VERSION, {"showings": new + Counter(_read(own))})
        times = {path: path.stat().st_mtime_ns for path in self._folder.glob(f"[0-9]*{SUFFIX}")}
        known = {path: each for path, each in self._files.items() if times.get(path) == each[0]}
        if len(known) == len(times) == len(self._files):
            return None
        self._files = {path: known.get(path) or (written, _read(path)) for path, written in times.items()}
        totals = Counter[str]()
        for _, counts in self._files.values():
            totals.update(counts)
        return totals


def _read(path: Path) -> dict[str, int]:
    """A damaged file only gives some items a few more showings, which is no reason to stop a worker."""
    try:
        return read_document(path, FORMAT_VERSION).get("showings", {})
    except PasbrError:
        return {}
