"""HTML to plain text, for product descriptions."""

import re

MAX_MARKUP_LENGTH = 1 << 20  # characters that are parsed; an embedded image can take most of them
_PASSES = 3  # feeds often escape their HTML once more than they should
# Without one of these it is plain text, in which `<M and >` is no tag.
_MARKUP = re.compile(r"</[a-z][\w:]*>|<(?:br|p|img|hr|li|div|meta|span)\b[^<>]*>|&#?\w{2,8};", re.IGNORECASE)
_INLINE = "a abbr b em font i mark small span strong sub sup u".split()  # noqa: SIM905


def plain_text(text: str, limit: int) -> str:
    """Strip tags, scripts and styles, decode entities, collapse white space, and cut at `limit` characters."""
    text = text[:MAX_MARKUP_LENGTH]
    for _ in range(_PASSES):
        if _MARKUP.search(text):
            text = _text_of(text)
    return " ".join(text.split(maxsplit=limit)[:limit])[:limit].rstrip()


def _text_of(markup: str) -> str:
    import lxml.etree as etree  # most workers never need it

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(b"<body>" + markup.encode(errors="replace"), parser)
    etree.strip_elements(root, "script", "style", with_tail=False)
    etree.strip_tags(root, *_INLINE)
    return " ".join(root.itertext())
