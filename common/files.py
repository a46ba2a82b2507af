"""Writing into the home so that a kill or a full disk leaves the old file or the new one, never a part."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from .errors import PasbrError

Document = dict[str, Any]


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def signature(path: Path) -> list[int] | None:
    """Changes whenever a file is replaced."""
    with suppress(FileNotFoundError):
        status = path.stat()
        return [status.st_ino, status.st_size, status.st_mtime_ns]
    return None


@contextmanager
def replacing(path: Path, draft_name: str | None = None) -> Iterator[Path]:
    """A draft to write, which then takes the file's place. Writers at once each need a `draft_name`."""
    # By default one name, so that the next write clears what a kill left behind.
    draft = path.with_name(draft_name or f".{path.name}.draft")
    try:
        yield draft
        flush(draft)
        draft.replace(path)
        flush(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def require_format(path: Path | str, found: object, newest: int) -> int:
    """The format version that was found, if it is `newest` or an earlier one."""
    if str(found) not in map(str, range(1, newest + 1)):
        raise PasbrError(
            f"{path} has format {found}, and this release of pasbr reads up to format {newest}. Upgrade pasbr."
        )
    return int(str(found))


def write_document(path: Path, format_version: int, document: Document) -> None:
    with replacing(path) as draft:
        draft.write_bytes(orjson.dumps({"format_version": format_version} | document))


def read_document(
    path: Path, format_version: int, migrate: Callable[[int, Document], Document] | None = None
) -> Document:
    """Empty where there is no such file. `migrate` gets a document of an earlier format, with its version."""
    try:
        document = orjson.loads(path.read_bytes())
        found = document.pop("format_version")
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise PasbrError(f"{path} is damaged. Restore it from a backup, or delete it.") from error
    found = require_format(path, found, format_version)
    return migrate(found, document) if migrate and found < format_version else document


@contextmanager
def scratch_folder(prefix: str, parent: Path | str | None = None) -> Iterator[Path]:
    """A private temporary folder that goes even if this process is killed, since it may hold clicks."""
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder,
        # It waits for the end of a pipe that only this process writes to.
        subprocess.Popen(
            ["/bin/sh", "-c", 'read _; rm -rf -- "$0"', folder], stdin=subprocess.PIPE, start_new_session=True
        ),
    ):
        yield Path(folder)
