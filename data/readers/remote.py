"""Logs and items files that are named by URL. They are copied to a scratch folder, and read as any others."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...common.errors import PasbrError
from ...common.files import scratch_folder
from .files import is_data_file

Location = Path | str


def _is_url(location: Location) -> bool:
    return isinstance(location, str) and re.match(r"[A-Za-z][\w+.:-]*://", location) is not None


def _download(url: str, scratch: Path) -> Path:
    from ...common.objects.stores import open_objects

    objects = open_objects(url)
    # One tree for all, so that an items file inside a log's folder is still known to be the same file.
    root = scratch / objects.url.replace("://", "/", 1)
    found = objects.files()
    if not found:
        raise PasbrError(f"There is nothing at {objects.url}.")
    for name, listed in found.items():
        target = root / name
        if (name and not is_data_file(Path(name))) or target.is_file():
            continue
        if ".." in target.parts:
            raise PasbrError(f"Cannot read {objects.url}: its path has a `..` in it.")
        target.parent.mkdir(parents=True, exist_ok=True)
        objects.download(name, target)
        os.utime(
            target, (listed.modified, listed.modified)
        )  # an items file's decides whether it beats an edit
    if not root.exists():
        root.mkdir(parents=True)
    return root


@contextmanager
def local_copies(locations: Sequence[Location]) -> Iterator[list[Path]]:
    """A path for each. A message about a copy names its URL."""
    if not any(map(_is_url, locations)):
        yield [Path(each) for each in locations]
        return
    with scratch_folder("pasbr-") as scratch:
        try:
            yield [_download(str(each), Path(scratch)) if _is_url(each) else Path(each) for each in locations]
        except PasbrError as error:
            message = str(error).replace(f"{scratch}/s3/", "s3://").replace(f"{scratch}/file/", "file:///")
            raise PasbrError(message) from error
