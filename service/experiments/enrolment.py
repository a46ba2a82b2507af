"""Sticky A/B assignment: a hash of the user or the session draws an arm, and the store keeps each session's first.

A worker asks the store once for a session, and only during an experiment. It notes each session that enters under a
hash of its id, by which the verdict finds the session's purchases.
"""

import asyncio
import secrets
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import blake2b

from ...common.cache import BoundedCache
from ...data.events import visitor_keys
from ...home.impressions import DAY_SECONDS, pack_enrolment, write_enrolments
from ...home.registry import Experiment, Home
from ..errors import StoreUnavailableError
from ..shopper_request import Enrolment, ShopperRequest
from ..stores.protocol import ARM_SECONDS, SessionStore

# Sessions of one user share a bucket, so that the interval can allow for their going together.
UNIT_BUCKETS = 4096
CACHE_BYTES, ENTRY_BYTES = 8 * 2**20, 200
RENEWAL_SECONDS = ARM_SECONDS / 4  # so that the store keeps the arm of a session that goes on
SESSIONS_IN_A_FILE = 20_000


def session_keys(experiment: Experiment, session_ids: Iterable[str]) -> list[int]:
    """Salted with the experiment, so that they match no other hash of a session."""
    name = experiment.name
    return visitor_keys(f"{name} {session_id}" for session_id in session_ids).tolist()


def draw(experiment: Experiment, session_id: str | None, user_id: str | None) -> tuple[bool, int]:
    """Whether it is the experiment's arm, and the bucket. A larger share keeps those of a smaller one."""
    unit = f"user {user_id}" if user_id else session_id  # no session id has a space
    number = int.from_bytes(blake2b(f"{experiment.version} {unit}".encode(), digest_size=4).digest())
    return number < experiment.share * 2**32, number % UNIT_BUCKETS


class Enroller:
    """One worker's knowledge of which session is in which arm."""

    def __init__(self, home: Home, store: SessionStore) -> None:
        self._home, self._store, self._worker = home, store, secrets.token_hex(6)
        self._known = BoundedCache[str | None, Enrolment](CACHE_BYTES)
        self._day, self._part = int(time.time() // DAY_SECONDS), 0
        self._entries: list[tuple[str, bytes]] = []  # of the current file
        self._saved, self._saving = 0, asyncio.Lock()
        self._thread = ThreadPoolExecutor(
            1, "enrolments"
        )  # one, so that a cancelled save ends before the next

    def recall(
        self, experiment: Experiment | None, requests: Iterable[ShopperRequest]
    ) -> list[ShopperRequest]:
        """Give requests the arms that this worker knows, and return those that the store must be asked about."""
        if experiment is None:
            return []
        unsure, now = [], time.monotonic()
        for request in requests:
            known = self._known.get(request.session_id)
            request.enrolment = known if known and known.experiment == experiment.name else None
            if request.session_id and not (request.enrolment and now < request.enrolment.renewal):
                unsure.append(request)
        return unsure

    async def enrol(self, experiment: Experiment, requests: Sequence[ShopperRequest]) -> None:
        """Offer the store an arm for each session, and take the one that it had first. A failure is left to `arm`."""
        keys = session_keys(experiment, (request.session_id or "" for request in requests))
        offers = [
            each.enrolment.in_experiment
            if each.enrolment
            else draw(experiment, each.session_id, each.user_id)[0]
            for each in requests
        ]
        with suppress(StoreUnavailableError):
            earlier = await self._store.keep_first_arms(list(zip(keys, offers, strict=True)))
            renewal = time.monotonic() + RENEWAL_SECONDS
            for request, offer, first in zip(requests, offers, earlier, strict=True):
                if first is None and request.enrolment is None:
                    self._note(experiment, request)
                self._remember(
                    request, Enrolment(experiment.name, offer if first is None else first, renewal)
                )

    def arm(self, experiment: Experiment, request: ShopperRequest) -> bool:
        """Whether the request's session is in the experiment's arm. Without the store, the hash alone says."""
        if request.enrolment and request.enrolment.experiment == experiment.name:
            return request.enrolment.in_experiment
        in_experiment = self._note(experiment, request)
        self._remember(request, Enrolment(experiment.name, in_experiment, renewal=0))
        return in_experiment

    def _remember(self, request: ShopperRequest, enrolment: Enrolment) -> None:
        request.enrolment = self._known.put(request.session_id, enrolment, ENTRY_BYTES)

    def _note(self, experiment: Experiment, request: ShopperRequest) -> bool:
        in_experiment, bucket = draw(experiment, request.session_id, request.user_id)
        (key,) = session_keys(experiment, [request.session_id or ""])
        self._entries.append((experiment.name, pack_enrolment(key, int(time.time()), bucket, in_experiment)))
        return in_experiment

    async def save(self) -> None:
        """Write the current file if it has grown, and start the next once it is full or the day is over."""
        async with self._saving:
            if len(self._entries) > self._saved:
                entries = self._entries.copy()
                file = self._home, self._day, self._worker, self._part
                await asyncio.wrap_future(self._thread.submit(write_enrolments, *file, entries))
                self._saved = len(entries)
            today = int(time.time() // DAY_SECONDS)
            if today > self._day or self._saved >= SESSIONS_IN_A_FILE:
                del self._entries[: self._saved]
                self._day, self._part, self._saved = today, self._part + 1, 0
