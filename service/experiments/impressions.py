"""Counting replies, and marking each so that a click on it can be credited. No store is involved.

Replies are counted by hash buckets of sessions. That is enough for intervals over sessions, and keeps nothing of
a visitor, who may not have consented.
"""

import asyncio
import secrets
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...home.impressions import DAY_SECONDS, Arm, Counts, write_impressions
from ...home.registry import Home
from .credit import HEAD_LENGTH, TAG_LENGTH, sign

BUCKETS = 256
# Anyone can make up placements. Beyond this many in a worker's day, they count as one.
MAX_ARMS = 200
OTHER_PLACEMENTS = "(other)"


class ImpressionCounter:
    """One worker's counts of the current day."""

    def __init__(self, home: Home) -> None:
        self._home, self._worker = home, secrets.token_hex(6)
        self._day = int(time.time() // DAY_SECONDS)
        self._arms: dict[Arm, Counts] = {}
        self._is_saved = True
        self._thread = ThreadPoolExecutor(1, "impressions")  # one, so that saves land in order

    def count(
        self,
        reply: dict[str, Any],
        experiment: str | None,
        version: str,
        placement: str | None,
        live_version: str | None = None,
    ) -> None:
        """Count the reply, and give it the id that proves it."""
        arm: Any = (
            experiment,
            version,
            placement,
            live_version,
        )  # a plain tuple finds an `Arm`, and is made faster
        tag, replies, key = self._arms.get(arm) or self._add(Arm(*arm))
        random, session_id = reply["recommendation_id"][: HEAD_LENGTH - TAG_LENGTH - 2], reply["session_id"]
        bucket = zlib.crc32((session_id or random).encode()) % BUCKETS
        replies[bucket] += 1
        self._is_saved = False
        item_ids = [item["item_id"] for item in reply.get("items", ())]
        reply["recommendation_id"] = sign(key or "", f"{tag}{bucket:02x}{random}", session_id, item_ids)

    def _add(self, arm: Arm) -> Counts:
        """Each counter has a key of its own, which travels with its counts, so that replicas need share no secret."""
        if len(self._arms) >= MAX_ARMS:
            arm = arm._replace(placement=OTHER_PLACEMENTS)
        if arm not in self._arms:
            self._arms[arm] = Counts(secrets.token_hex(TAG_LENGTH // 2), [0] * BUCKETS, secrets.token_hex(16))
        return self._arms[arm]

    async def save(self) -> None:
        """Write the day's counts if they have changed, and start the next day when it has come."""
        day = self._day
        arms = {arm: counts._replace(replies=counts.replies.copy()) for arm, counts in self._arms.items()}
        was_saved, self._is_saved = self._is_saved, True
        if (today := int(time.time() // DAY_SECONDS)) > self._day:
            self._day, self._arms = today, {}
        if not was_saved:
            saving = self._thread.submit(write_impressions, self._home, day, self._worker, arms)
            await asyncio.shield(asyncio.wrap_future(saving))
