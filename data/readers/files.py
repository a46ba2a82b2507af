"""Finding the files of a log, and opening them whatever their compression."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from ...common.errors import PasbrError

BLOCK_BYTES = 1 << 20

_LOG_NAME = re.compile(r"\.(csv|tsv|tab|txt|dat|jsonl?|ndjson|parquet|pq|xlsx|gz|bz2|xz)$", re.IGNORECASE)
_DECOMPRESSORS = {b"\x1f\x8b": gzip.open, b"BZh[1-9]1AY": bz2.open, b"\xfd7zXZ": lzma.open}


def find_files(paths: Sequence[Path], but: Path | None = None) -> list[Path]:
    """Each file once. A folder gives its data files in natural order, without the file `but`."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in _folder_files(path, but) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    if not found:
        raise PasbrError("No log file was named.")
    return list(found.values())


def is_data_file(path: Path) -> bool:
    """By its path within a log's folder."""
    return (
        _LOG_NAME.search(path.name) is not None
        and not any(part.startswith((".", "_", "~$")) for part in path.parts)
        and path.stem.lower() not in ("readme", "license", "licence")
    )


def _folder_files(folder: Path, but: Path | None) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if is_data_file(file.relative_to(folder))
        and file.is_file()
        and not (but and file.resolve() == but.resolve())
    ]
    if not files:
        raise PasbrError(f"The folder {folder} has no CSV, TSV, Parquet or JSON Lines files.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file)))


class Source:
    """An open file, read once from start to end, so that a pipe works too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("rb")
        self._size = path.stat().st_size
        self._position = 0
        self.magic = self._file.peek(8)[:8]

    def close(self) -> None:
        self._file.close()

    def fraction_read(self) -> float:
        return self._position / self._size if self._size else 0.0

    def blocks(self) -> Iterator[bytes]:
        """The content, decompressed."""
        stream: IO[bytes] = self._file
        for magic, decompressor in _DECOMPRESSORS.items():
            if re.match(magic, self.magic):
                stream = decompressor(self._file)
        try:
            while block := stream.read(BLOCK_BYTES):
                self._position = self._file.tell() if self._size else 0
                yield block
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise PasbrError(
                f"{self.path} is damaged or cut off ({error}). Copy or export it again."
            ) from error
