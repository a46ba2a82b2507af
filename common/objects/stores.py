"""The objects under a URL: on S3, or in a folder. fsspec does all but the conditional write."""

import hashlib
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ..errors import PasbrError
from ..files import replacing
from .errors import RetriesExhaustedError, StorageUnavailableError, ThrottledError

# It shows no part of the URL, which may hold a secret.
USAGE = (
    "A storage URL is s3://BUCKET/PATH or file:///FOLDER, and holds no credentials. "
    "Those come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and another server from AWS_ENDPOINT_URL."
)


class Listed(NamedTuple):
    modified: float
    stamp: str  # changes with the content


class Objects(ABC):
    """Keys are relative to the URL. Reading a key that is not there raises `FileNotFoundError`."""

    def __init__(self, url: str, filesystem: Any) -> None:
        self.url, self._fs = url, filesystem
        self._root = url.partition("://")[2]

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}".rstrip("/")

    def _failure(self, error: Exception) -> StorageUnavailableError:
        """The server's and the library's own words may quote a key or a signed URL."""
        code = getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")
        number = getattr(error, "errno", None)
        reason = code or (os.strerror(number) if number else type(error).__name__)
        kind = StorageUnavailableError
        if isinstance(error, RetriesExhaustedError):
            reason, kind = str(error), ThrottledError if error.is_throttled else kind
        return kind(f"The storage at {self.url} is not available ({reason}).")

    @contextmanager
    def _reaching(self, *expected: type[Exception]) -> Iterator[None]:
        try:
            yield
        except expected:
            raise
        except Exception as error:  # the libraries under s3fs share no base class
            raise self._failure(error) from None

    def files(self, folder: str = "") -> dict[str, Listed]:
        """Everything under a folder, by its path from there. If that names a file, its path is empty."""
        path = self._path(folder)
        with self._reaching(), suppress(FileNotFoundError):
            found = self._fs.find(path, detail=True)
            return {
                name.removeprefix(path).removeprefix("/"): self._listed(details)
                for name, details in found.items()
                if details["type"] == "file" and not name.endswith("/")
            }
        return {}

    def read(self, key: str) -> bytes:
        with self._reaching(FileNotFoundError):
            return self._fs.cat_file(self._path(key))

    def download(self, key: str, target: Path) -> None:
        with self._reaching(FileNotFoundError):
            self._fs.get_file(self._path(key), str(target))

    def upload(self, source: Path, key: str) -> None:
        with self._reaching():
            self._fs.put_file(str(source), self._path(key))

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with self._reaching(), suppress(FileNotFoundError):
                self._fs.rm_file(self._path(key))

    @abstractmethod
    def _listed(self, details: dict[str, Any]) -> Listed: ...

    @abstractmethod
    def tag(self, key: str) -> str | None:
        """What identifies the content that a key has now."""

    @abstractmethod
    def swap(self, key: str, content: bytes, tag: str | None) -> str | None:
        """Write only if the key still has this tag, and give the new one. None if it has another.

        That other may be this very write's, if it was repeated because its reply was lost.
        """


class S3Objects(Objects):
    def __init__(self, url: str) -> None:
        try:
            from s3fs import S3FileSystem  # pyright: ignore[reportMissingImports]
        except ImportError:
            raise PasbrError("s3:// URLs need the extra `s3`: pip install 'pasbr[s3]'") from None
        from .retries import retrying_session

        # The session retries requests, in place of botocore's own policy. s3fs retries a reply that breaks off.
        options = {"retries": {"mode": "standard", "total_max_attempts": 1}, "read_timeout": 10}
        # Others change the bucket, so no listing is kept.
        filesystem = S3FileSystem(session=retrying_session(), use_listings_cache=False, config_kwargs=options)
        super().__init__(url, filesystem)

    def _listed(self, details: dict[str, Any]) -> Listed:
        return Listed(details["LastModified"].timestamp(), details["ETag"])

    def read(self, key: str) -> bytes:
        with self._reaching(FileNotFoundError):
            # In one request, so that the parts cannot be of two versions.
            return self._fs.cat_file(self._path(key), max_concurrency=1)

    def download(self, key: str, target: Path) -> None:
        with self._reaching(FileNotFoundError):
            # s3fs resumes a download that breaks off only if it is one stream.
            self._fs.get_file(self._path(key), str(target), max_concurrency=1)

    def tag(self, key: str) -> str | None:
        bucket, name, _ = self._fs.split_path(self._path(key))
        with self._reaching(), suppress(FileNotFoundError):
            return self._fs.call_s3("head_object", Bucket=bucket, Key=name)["ETag"]
        return None

    def swap(self, key: str, content: bytes, tag: str | None) -> str | None:
        bucket, name, _ = self._fs.split_path(self._path(key))
        condition = {"IfMatch": tag} if tag else {"IfNoneMatch": "*"}
        with self._reaching():
            try:
                return self._fs.call_s3("put_object", Bucket=bucket, Key=name, Body=content, **condition)[
                    "ETag"
                ]
            except OSError as error:
                reply = getattr(error.__cause__, "response", {})
                if reply.get("ResponseMetadata", {}).get("HTTPStatusCode") in (409, 412):
                    return None
                raise


class FolderObjects(Objects):
    """Writes are made whole and durable, as an object store's are."""

    def __init__(self, url: str) -> None:
        import fsspec  # here, so that a home without storage does not load it

        super().__init__(url, fsspec.filesystem("file"))

    def _listed(self, details: dict[str, Any]) -> Listed:
        return Listed(details["mtime"], f"{details['mtime']} {details['size']} {details['ino']}")

    def _local_path(self, key: str) -> Path:
        path = Path(self._path(key))
        Path(self._root).mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds session ids
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _writing(self, key: str) -> AbstractContextManager[Path]:
        return replacing(self._local_path(key), f".{secrets.token_hex(8)}")

    def upload(self, source: Path, key: str) -> None:
        with self._reaching(), self._writing(key) as draft:
            self._fs.put_file(str(source), str(draft))

    def tag(self, key: str) -> str | None:
        with suppress(FileNotFoundError):
            return hashlib.sha256(self.read(key)).hexdigest()
        return None

    def swap(self, key: str, content: bytes, tag: str | None) -> str | None:
        with self._reaching(StorageUnavailableError), FileLock(self._local_path(f"{key}.lock")):
            if self.tag(key) != tag:
                return None
            with self._writing(key) as draft:
                draft.write_bytes(content)
        return hashlib.sha256(content).hexdigest()


def open_objects(url: str) -> Objects:
    """Nothing is sent yet."""
    url = url.rstrip("/")
    if re.fullmatch(r"s3://[\w.-]+(/[^?@]*)?", url):
        return S3Objects(url)
    if url.startswith("file:///"):
        return FolderObjects("file://" + os.path.normpath(url.removeprefix("file://")))
    raise PasbrError(USAGE)
