"""From an item's text to hashed terms, in any language and without a vocabulary."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Texts = Sequence[str | None]

TERM_BITS = 20
MAX_TERMS = 32  # of an item. Those of its brand and title come first, and minor ones fill what is left.
MAX_READ = 400  # characters of a text, which is more than those terms need
STEM_LENGTH = 5
# Anything between spaces and punctuation: `\\w` would cut Indic and Thai words at their vowel signs.
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\x7f]+")
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose words are not set apart or are glued to their endings.
_UNSPACED = re.compile(r"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")
_ACCENT = re.compile(r"[\u0300-\u036f\ufe00-\ufe0f]")


def _hashed(term: str) -> int:
    return zlib.crc32(term.encode()) % (2**TERM_BITS - 1) + 1


@lru_cache(maxsize=2**15)
def _terms_of_word(word: str) -> tuple[int, ...]:
    """Character pairs for a script without spaces. A long word also gives its two ends as minor terms, which
    match its other forms and the parts of a compound."""
    terms: list[int] = []
    for number, part in enumerate(_UNSPACED.split(word)):
        if number % 2:
            terms += (_hashed(part[start : start + 2]) for start in range(max(1, len(part) - 1)))
        elif part:
            terms.append(_hashed(part))
            if len(part) > STEM_LENGTH and part.isalpha():
                terms += -_hashed(part[:STEM_LENGTH]), -_hashed(part[-STEM_LENGTH:])
    return tuple(terms)


def _terms(text: str) -> list[int]:
    text = text[:MAX_READ]
    if not text.isascii():
        # Punctuation and symbols go first, or ™ would become two letters.
        text = "".join(" " if unicodedata.category(each)[0] in "PS" else each for each in text)
        text = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i")
        text = unicodedata.normalize("NFC", _ACCENT.sub("", text))
    return [term for word in _WORD.findall(text.lower()) for term in _terms_of_word(word[: 2 * MAX_TERMS])]


def term_matrix(brands: Texts, titles: Texts, descriptions: Texts) -> NDArray[np.int32]:
    """`[items, MAX_TERMS]`, padded with 0. A minor term, which is a word's end or a description's, is negative."""
    matrix = np.zeros((len(titles), MAX_TERMS), np.int32)
    for line, brand, title, description in zip(matrix, brands, titles, descriptions, strict=True):
        if brand or title or description:
            named = _terms(f"{brand or ''} {title or ''}")
            terms = {term: term for term in named if term > 0}
            described = _terms(description) if description and len(terms) < MAX_TERMS else ()
            for term in (*(-term for term in named if term < 0), *(term for term in described if term > 0)):
                terms.setdefault(term, -term)
            line[: len(terms)] = list(terms.values())[:MAX_TERMS]
    return matrix
