"""Counting replies, and marking each so that a click on it can be credited. No store is involved.

Replies are counted for *bundles* of sessions. That is enough for intervals over sessions, and keeps nothing of
a visitor, who may not have consented.
"""

import asyncio
import hashlib
import secrets
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from ...common.files import read_document, write_document
from ...home.registry import Home

FORMAT_VERSION = 1
BUCKETS = 256
DAY_SECONDS = 86400
# Anyone can make up placements. Beyond this many in a worker's day, they count as one.
MAX_ARMS = 200
OTHER_PLACEMENTS = "(other)"
# A `recommendation_id` is hexadecimal: the tag of its arm and day, two digits of bundle, and a random part.
TAG_LENGTH, ID_LENGTH = 12, 28


class Arm(NamedTuple):
    experiment: str | None  # when it started, if the session was drawn in one
    version: str
    placement: str | None


class Counts(NamedTuple):
    tag: str
    replies: list[int]  # for each bundle


def _folder(home: Home) -> Path:
    return home.path / "results"


class ImpressionCounter:
    """One worker's counts. It keeps a file of its own for each day, so nothing is ever counted twice."""

    def __init__(self, home: Home) -> None:
        self._folder, self._worker = _folder(home), secrets.token_hex(6)
        self._day = int(time.time() // DAY_SECONDS)
        self._arms: dict[tuple[str | None, str, str | None], Counts] = {}
        self._is_saved = True
        self._thread = ThreadPoolExecutor(1, "tally")  # one, so that saves land in order

    def count(
        self, reply: dict[str, Any], experiment: str | None, version: str, placement: str | None
    ) -> None:
        counts = self._arms.get((experiment, version, placement)) or self._add(experiment, version, placement)
        random = reply["recommendation_id"][: ID_LENGTH - TAG_LENGTH - 2]
        bundle = zlib.crc32((reply["session_id"] or random).encode()) % BUCKETS
        counts.replies[bundle] += 1
        self._is_saved = False
        reply["recommendation_id"] = f"{counts.tag}{bundle:02x}{random}"

    def _add(self, experiment: str | None, version: str, placement: str | None) -> Counts:
        arm = experiment, version, placement if len(self._arms) < MAX_ARMS else OTHER_PLACEMENTS
        if arm not in self._arms:
            tag = hashlib.blake2b(repr((self._day, arm)).encode(), digest_size=TAG_LENGTH // 2).hexdigest()
            self._arms[arm] = Counts(tag, [0] * BUCKETS)
        return self._arms[arm]

    async def save(self) -> None:
        """Write the day's counts if they have changed, and turn the day."""
        path = self._folder / f"{self._day}-{self._worker}.json"
        arms = [[*arm, counts.tag, counts.replies.copy()] for arm, counts in self._arms.items()]
        was_saved, self._is_saved = self._is_saved, True
        if (today := int(time.time() // DAY_SECONDS)) > self._day:
            self._day, self._arms = today, {}
        if not was_saved:
            await asyncio.shield(asyncio.wrap_future(self._thread.submit(_write, path, arms)))


def _write(path: Path, arms: list[list[Any]]) -> None:
    path.parent.mkdir(exist_ok=True)
    write_document(path, FORMAT_VERSION, {"arms": arms})


def _end_of_day(name: str) -> float:
    return (int(name.partition("-")[0]) + 1) * DAY_SECONDS


def _days(home: Home) -> Iterator[tuple[float, Path]]:
    """Each file, with the end of its day."""
    for path in _folder(home).glob("[0-9]*-*.json"):
        yield _end_of_day(path.name), path


def read_impressions(home: Home, since: float) -> Iterator[tuple[Arm, Counts]]:
    for end, path in _days(home):
        if end > since:
            for *arm, tag, replies in read_document(path, FORMAT_VERSION).get("arms", ()):
                yield Arm(*arm), Counts(tag, replies)


def expire_impressions(home: Home, cutoff: float) -> None:
    """A day goes once its first clicks have, or its rates would sink."""
    from ...home.remote.home import SharedHome  # and DuckDB with it, which a worker does without

    first_kept = min(cutoff, time.time() - 2 * DAY_SECONDS) + DAY_SECONDS
    for end, path in _days(home):
        if end < first_kept:
            path.unlink(missing_ok=True)
    if isinstance(home, SharedHome):
        home.impressions.delete(lambda name: _end_of_day(name) < first_kept)
