"""Taking turns at a part of the storage.

The lease is written in the index itself, and every write of that is conditional. So a holder that was thought dead
can change nothing afterwards, and safety rests on no clock.
"""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...common.errors import PasbrError
from ...common.objects.errors import StorageUnavailableError, ThrottledError
from ...common.objects.stores import Objects
from .index import Index, index_key, new_token, read_index

LEASE_SECONDS = 30.0  # without a sign of life, after which another takes over
RENEWALS = 6  # in that time
WRITE_ATTEMPTS = 4


class Lease:
    def __init__(self, objects: Objects, part: str) -> None:
        self._objects, self._part, self._token = objects, part, new_token()
        self._writing = threading.Lock()
        self._tag: str | None = None
        self.index = Index()

    def _look(self) -> tuple[str | None, Index | None]:
        # The tag first: one that is older than the content only makes a write fail.
        return self._objects.tag(index_key(self._part)), read_index(self._objects, self._part)

    def _swap(self, index: Index, tag: str | None, **changes: Any) -> bool:
        changed = index.model_copy(update=changes | {"revision": index.revision + 1})
        new_tag = self._objects.swap(index_key(self._part), changed.model_dump_json().encode(), tag)
        if not new_tag:
            # The write may have landed though its reply was lost, so that only its repetition was refused.
            new_tag, found = self._look()
            if found != changed:
                return False
        self.index, self._tag = changed, new_tag
        return True

    def _take(self, index: Index, tag: str | None) -> bool:
        try:
            return self._swap(index, tag, holder=self._token, lease_seconds=LEASE_SECONDS)
        except ThrottledError:
            # Where writes to a key are limited, others may have used them all. That is a lost race, and no outage.
            if self._objects.tag(index_key(self._part)) == tag:
                raise
            return False

    def acquire(self) -> None:
        revision, since = None, 0.0
        while True:
            tag, index = self._look()
            index = index or Index()
            if index.revision != revision:
                revision, since = index.revision, time.monotonic()
            waited = time.monotonic() - since
            is_free = index.holder in (None, self._token) or waited > index.lease_seconds
            if is_free and self._take(index, tag):
                return
            time.sleep(random.uniform(0.05, 0.3))

    def write(self, **changes: Any) -> None:
        """Change the index, or only renew the lease. It fails if another has taken over."""
        with self._writing:
            tag, index, place = self._tag, self.index, f"{self._objects.url}/{self._part}"
            for _ in range(WRITE_ATTEMPTS):
                if self._swap(index, tag, **changes):
                    return
                # Still ours, if it met a concurrent request, or an earlier write that we gave up on has landed.
                tag, index = self._look()
                if not index or index.holder != self._token:
                    raise StorageUnavailableError(
                        f"Another process took over {place} while this one was stalled."
                    )
            raise StorageUnavailableError(f"The storage keeps refusing a conditional write to {place}.")

    def require_conditional_writes(self) -> None:
        """Some servers ignore the conditions, which would let two holders overwrite each other."""
        with self._writing:
            content = self.index.model_dump_json().encode()
            if any(
                self._objects.swap(index_key(self._part), content, tag) for tag in (None, f'"{"0" * 32}"')
            ):
                raise PasbrError(
                    f"The server of {self._objects.url} ignores conditional writes (If-Match and If-None-Match), "
                    "so it cannot hold a home."
                )


@contextmanager
def leased(objects: Objects, part: str) -> Iterator[Lease]:
    lease, ended = Lease(objects, part), threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(LEASE_SECONDS / RENEWALS):
            with suppress(PasbrError):  # the holder finds out when it next writes
                lease.write()

    lease.acquire()
    renewing = threading.Thread(target=keep_renewing, name="lease", daemon=True)
    renewing.start()
    try:
        yield lease
    finally:
        ended.set()
        renewing.join()
        with suppress(PasbrError):  # then it runs out
            lease.write(holder=None)
