"""Substring search over the catalogue, for the admin's list and the storefront."""

import asyncio
from collections.abc import Iterable, Sequence

import numpy as np

from ...data.catalogue import Catalogue

# Shoppers' requests are served between these. A thread would race with the edits that the event loop applies.
ROWS_AT_ONCE = 1024


async def matching(
    catalogue: Catalogue, rows: np.ndarray, words: Iterable[str], fields: Sequence[str]
) -> np.ndarray:
    """Those of the rows whose fields hold every word between them, in any letter case."""
    wanted = {word.casefold() for word in words if word}
    if not wanted:
        return rows
    is_match = np.ones(len(rows), bool)
    for first in range(0, len(rows), ROWS_AT_ONCE):
        part = slice(first, first + ROWS_AT_ONCE)
        columns = [catalogue.values(field, rows[part]) for field in fields]
        texts = ["\n".join(filter(None, values)).casefold() for values in zip(*columns, strict=True)]
        for word in wanted:
            is_match[part] &= [word in text for text in texts]
            if not is_match[part].any():
                break
        await asyncio.sleep(0)
    return rows[is_match]
