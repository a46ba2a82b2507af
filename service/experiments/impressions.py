"""Counting replies, and marking each so that a click on it can be credited. No store is involved.

Replies are counted by hash buckets of sessions. That is enough for intervals over sessions, and keeps nothing of
a visitor, who may not have consented.
"""

import asyncio
import hashlib
import secrets
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...home.impressions import DAY_SECONDS, Arm, Counts, write_impressions
from ...home.registry import Home

BUCKETS = 256
# Anyone can make up placements. Beyond this many in a worker's day, they count as one.
MAX_ARMS = 200
OTHER_PLACEMENTS = "(other)"
# A `recommendation_id` is hexadecimal: the tag of its arm and day, two digits of bucket, and a random part.
TAG_LENGTH, ID_LENGTH = 12, 28


class ImpressionCounter:
    """One worker's counts of the current day."""

    def __init__(self, home: Home) -> None:
        self._home, self._worker = home, secrets.token_hex(6)
        self._day = int(time.time() // DAY_SECONDS)
        self._arms: dict[tuple[str | None, str, str | None], Counts] = {}
        self._is_saved = True
        self._thread = ThreadPoolExecutor(1, "impressions")  # one, so that saves land in order

    def count(
        self, reply: dict[str, Any], experiment: str | None, version: str, placement: str | None
    ) -> None:
        counts = self._arms.get((experiment, version, placement)) or self._add(experiment, version, placement)
        random = reply["recommendation_id"][: ID_LENGTH - TAG_LENGTH - 2]
        bucket = zlib.crc32((reply["session_id"] or random).encode()) % BUCKETS
        counts.replies[bucket] += 1
        self._is_saved = False
        reply["recommendation_id"] = f"{counts.tag}{bucket:02x}{random}"

    def _add(self, experiment: str | None, version: str, placement: str | None) -> Counts:
        arm = experiment, version, placement if len(self._arms) < MAX_ARMS else OTHER_PLACEMENTS
        if arm not in self._arms:
            tag = hashlib.blake2b(repr((self._day, arm)).encode(), digest_size=TAG_LENGTH // 2).hexdigest()
            self._arms[arm] = Counts(tag, [0] * BUCKETS)
        return self._arms[arm]

    async def save(self) -> None:
        """Write the day's counts if they have changed, and start the next day when it has come."""
        day = self._day
        arms = {Arm(*arm): Counts(tag, replies.copy()) for arm, (tag, replies) in self._arms.items()}
        was_saved, self._is_saved = self._is_saved, True
        if (today := int(time.time() // DAY_SECONDS)) > self._day:
            self._day, self._arms = today, {}
        if not was_saved:
            saving = self._thread.submit(write_impressions, self._home, day, self._worker, arms)
            await asyncio.shield(asyncio.wrap_future(saving))
