"""Input files: folders and URLs are expanded to paths, and a file is decompressed and decoded to UTF-8."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import numpy as np

from ...common.errors import PasbrError
from ...common.files import scratch_folder
from .names import ColumnOptions

BLOCK_BYTES = 1 << 20

_LOG_NAME = re.compile(r"\.(csv|tsv|tab|txt|dat|jsonl?|ndjson|parquet|pq|xlsx|gz|bz2|xz)$", re.IGNORECASE)
_DECOMPRESSORS = {b"\x1f\x8b": gzip.open, b"BZh[1-9]1AY": bz2.open, b"\xfd7zXZ": lzma.open}

Location = Path | str

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
CUT_CHARACTER = "\ufffd"  # ends the text of a file that stops inside a character

# Bad bytes become a lone surrogate, which fails to encode. That error has an offset, and so a line.
_MARK_BAD_BYTES = "pasbr.mark_bad_bytes"
codecs.register_error(_MARK_BAD_BYTES, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


def find_files(paths: Sequence[Path], exclude: Path | None = None) -> list[Path]:
    """List each file once. A folder gives its data files in natural order, without `exclude`."""
    found: dict[Path, Path] = {}
    for path in paths:
        for file in _folder_files(path, exclude) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    if not found:
        raise PasbrError("No log file was named.")
    return list(found.values())


def is_data_file(path: Path) -> bool:
    """Whether a file belongs to a log, judged by its path within the folder."""
    return (
        _LOG_NAME.search(path.name) is not None
        and not any(part.startswith((".", "_", "~$")) for part in path.parts)
        and path.stem.lower() not in ("readme", "license", "licence")
    )


def _folder_files(folder: Path, exclude: Path | None) -> list[Path]:
    files = [
        file
        for file in folder.rglob("*")
        if is_data_file(file.relative_to(folder))
        and file.is_file()
        and not (exclude and file.resolve() == exclude.resolve())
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
        """Decompress by magic number: fsspec goes by the extension, which a pipe or a renamed file lacks."""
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
        # An items file's modification time decides whether it wins over a live edit.
        os.utime(target, (listed.modified, listed.modified))
    if not root.exists():
        root.mkdir(parents=True)
    return root


@contextmanager
def local_copies(locations: Sequence[Location]) -> Iterator[list[Path]]:
    """Download the URLs to a scratch folder and give a path for each location. Errors name the URL."""
    if not any(map(_is_url, locations)):
        yield [Path(each) for each in locations]
        return
    with scratch_folder("pasbr-") as scratch:
        try:
            yield [_download(str(each), Path(scratch)) if _is_url(each) else Path(each) for each in locations]
        except PasbrError as error:
            message = str(error).replace(f"{scratch}/s3/", "s3://").replace(f"{scratch}/file/", "file:///")
            raise PasbrError(message) from error


def _declared_encoding(head: bytes) -> str:
    """That of an XML declaration, else UTF-8. A declaration that can be read as ASCII is not in UTF-16."""
    match = re.match(rb"""\s*<\?xml[^>]{0,50}encoding=["']([\w-]{1,20})["']""", head)
    with suppress(LookupError, ValueError):
        if match and "<".encode(name := match[1].decode()) == b"<":
            return name
    return "UTF-8"


class TextStream:
    """Incremental decoder. The encoding is that of the byte-order mark, else the one named, else XML's or UTF-8."""

    def __init__(self, source: Source, options: ColumnOptions) -> None:
        self.path = source.path
        self._source = source
        self._options = options

    def blocks(self) -> Iterator[bytes]:
        """UTF-8 with line feeds, in blocks that may end anywhere."""
        blocks = self._source.blocks()
        head = next(blocks, b"")
        marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
        encoding = marked or self._options.given.get("encoding") or _declared_encoding(head)
        decoder = codecs.getincrementaldecoder(encoding)(_MARK_BAD_BYTES)
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line, starts_line = 1, True
        for number, block in enumerate(itertools.chain([head], blocks)):
            try:
                text = newlines.decode(decoder.decode(block))
                if "\ufeff" in text:  # files that were joined keep their marks
                    text = text.replace("\n\ufeff", "\n").removeprefix("\ufeff" if starts_line else "")
                encoded = text.encode()
            except UnicodeError as error:
                if isinstance(error, UnicodeEncodeError):
                    line += error.object.count("\n", 0, error.start)
                raise self._not_text(line, encoding, is_marked=bool(marked)) from error
            # UTF-16 without a mark can be valid UTF-8, with a NUL beside each Latin letter and line feed.
            if number == 0 and "\0" in text[: text.find("\n") + 2]:
                raise self._not_text(1, encoding, is_marked=bool(marked))
            line += int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n")))
            starts_line = text.endswith("\n")
            yield encoded
        yield newlines.decode(CUT_CHARACTER if decoder.getstate()[0] else "", final=True).encode()

    def _not_text(self, line: int, encoding: str, *, is_marked: bool) -> PasbrError:
        problem = f"{self.path}, line {line}, is not {encoding} text"
        if is_marked:
            return PasbrError(f"{problem}, as the file's byte-order mark says it is. Repair the line.")
        return PasbrError(
            f"{problem}. If the rest of the file is, repair the line. Otherwise name the file's encoding, as in "
            f"{self._options.option('encoding', 'cp1252')} (Western European; cp1251 is Cyrillic, and "
            "utf-16-le is UTF-16 without a byte-order mark)."
        )


def whole_lines(text: TextStream, blocks: Iterator[bytes], limit: int) -> Iterator[bytes]:
    """Split `blocks` at line ends. Only the last can lack one, where the file does."""
    rest = b""
    for block in blocks:
        rest += block
        # A block is about as long as the smallest limit, so only its first line can be too long.
        if len(rest) > limit and rest.find(b"\n", 0, limit + 1) < 0:
            raise PasbrError(f"{text.path} has a line longer than the limit of {limit >> 20} MiB.")
        if end := rest.rfind(b"\n") + 1:
            yield rest[:end]
            rest = rest[end:]
    if rest:
        yield rest
