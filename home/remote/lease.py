"""The index of one part of the storage, and the lease on it, both changed by compare-and-swap.

The index says which objects make up the part, and replacing it is the only way to change that. The lease is written
in the index itself, so a holder that was thought dead can change nothing afterwards, and safety rests on no clock.
"""

import random
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson
from pydantic import BaseModel, Field, field_validator

from ...common.errors import PasbrError
from ...common.files import require_format
from ...common.objects.errors import StorageUnavailableError, ThrottledError
from ...common.objects.stores import Objects

FORMAT_VERSION = 1
LEASE_SECONDS = 30.0  # without a sign of life, after which another takes over
RENEWALS = 6  # in that time
WRITE_ATTEMPTS = 4


def new_token() -> str:
    return secrets.token_hex(12)


class Entry(BaseModel):
    key: str  # of an object that is written once, under a name that is never used again
    sha256: str
    note: Any = None  # what tells who needs the file, without fetching it


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    # For life, so that a cache cannot mistake another index for it.
    identity: str = Field(default_factory=new_token)
    revision: int = 0
    holder: str | None = None
    lease_seconds: float = 0
    files: dict[str, Entry] = {}  # by their paths in a home

    @field_validator("files")
    @classmethod
    def _inside_the_home(cls, files: dict[str, Entry]) -> dict[str, Entry]:
        if any({"", ".."} & set(name.split("/")) for name in files):
            raise ValueError
        return files


def index_key(part: str) -> str:
    return f"{part}/index.json"


def read_index(objects: Objects, part: str) -> Index | None:
    url = f"{objects.url}/{index_key(part)}"
    try:
        document = orjson.loads(objects.read(index_key(part)))
        require_format(url, document["format_version"], FORMAT_VERSION)
        return Index.model_validate(document)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise PasbrError(f"{url} is damaged. Restore the storage from a backup.") from error


class Lease:
    def __init__(self, objects: Objects, part: str) -> None:
        self._objects, self._part, self._token = objects, part, new_token()
        self._writing = threading.Lock()
        self._tag: str | None = None
        self.index = Index()

    def _read(self) -> tuple[str | None, Index | None]:
        # The tag first: one that is older than the content only makes a write fail.
        return self._objects.tag(index_key(self._part)), read_index(self._objects, self._part)

    def _swap(self, index: Index, tag: str | None, **changes: Any) -> bool:
        changed = index.model_copy(update=changes | {"revision": index.revision + 1})
        new_tag = self._objects.swap(index_key(self._part), changed.model_dump_json().encode(), tag)
        if not new_tag:
            # The write may have landed though its reply was lost, so that only its repetition was refused.
            new_tag, found = self._read()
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
            tag, index = self._read()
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
            tag, index, url = self._tag, self.index, f"{self._objects.url}/{self._part}"
            for _ in range(WRITE_ATTEMPTS):
                if self._swap(index, tag, **changes):
                    return
                # Still ours, if it met a concurrent request, or an earlier write that we gave up on has landed.
                tag, index = self._read()
                if not index or index.holder != self._token:
                    raise StorageUnavailableError(
                        f"Another process took over {url} while this one was stalled."
                    )
            raise StorageUnavailableError(f"The storage keeps refusing a conditional write to {url}.")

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
