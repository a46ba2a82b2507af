"""A file's text as blocks of whole UTF-8 lines."""

import codecs
import io
import itertools
from collections.abc import Iterator
from typing import cast

import numpy as np

from ...common.errors import PasbrError
from .choices import Choices
from .files import Source

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "UTF-8",
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
CUT_CHARACTER = "\ufffd"  # ends the text of a file that stops inside a character

# Bad bytes become a lone surrogate, which fails to encode. That error has a place in the text, and so a line.
_MARK_BAD_BYTES = "pasbr.mark_bad_bytes"
codecs.register_error(_MARK_BAD_BYTES, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))


class Text:
    """The encoding is that of the byte-order mark, else the one that the user named, else UTF-8."""

    def __init__(self, source: Source, choices: Choices) -> None:
        self.path = source.path
        self._source = source
        self._choices = choices

    def blocks(self) -> Iterator[bytes]:
        """UTF-8 with line feeds, in blocks that may end anywhere."""
        blocks = self._source.blocks()
        head = next(blocks, b"")
        marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
        encoding = marked or self._choices.given.get("encoding", "UTF-8")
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
            f"{self._choices.option('encoding', 'cp1252')} (Western European; cp1251 is Cyrillic, and "
            "utf-16-le is UTF-16 without a byte-order mark)."
        )


def whole_lines(text: Text, blocks: Iterator[bytes], limit: int) -> Iterator[bytes]:
    """Regroups `blocks` so that each ends with a line end, but for the last where the file does not."""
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
