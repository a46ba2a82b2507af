"""Products and their variants: which rows of an export belong together, and what a variant inherits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .platforms.products import ProductExport

_CHILD = re.compile(r"(?:^|[|,])\s*sku=([^,|]+)")


@dataclass(frozen=True)
class Families:
    """One value for each row of the file."""

    heads: NDArray[np.intp]  # for a variant, the row that describes its product; otherwise -1
    groups: list[str]  # the product's key; "" for one that stands alone
    is_extra: NDArray[np.bool_]  # it only adds an image or a translation
    is_orphan: NDArray[np.bool_]  # a variant whose product the file lacks

    @property
    def variants(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.heads >= 0)

    @property
    def parents(self) -> NDArray[np.intp]:
        """The rows that have variants, and are none themselves."""
        heads = np.unique(self.heads[self.heads >= 0])
        return heads[self.heads[heads] < 0]


def find_families(cells: Mapping[str, list[str]], rules: Mapping[str, NDArray[np.bool_]]) -> Families:
    ids = cells.get("own_id", cells["item"])
    found = Families(np.full(len(ids), -1), [""] * len(ids), *np.zeros((2, len(ids)), bool))
    if rules["translations"].any():
        originals = {id for id, repeats in zip(ids, rules["translations"], strict=True) if not repeats}
        found.is_extra[:] = rules["translations"] & [id in originals for id in ids]
    if "product" in cells:
        _by_shared_key(found, cells["product"], cells.get("title"), rules["variant_rows"])
    elif "parent" in cells or "children" in cells:
        _by_reference(found, cells)
    return found


def _by_shared_key(
    found: Families, keys: list[str], titles: list[str] | None, is_variant: np.ndarray
) -> None:
    """A product is described by its row with a title, which need not be the first once the file was sorted."""
    heads: dict[str, int] = {}
    for row, key in enumerate(keys):
        if key not in heads or (titles and titles[row].strip() and not titles[heads[key]].strip()):
            heads[key] = row
    for row, key in enumerate(keys):
        if key:
            found.groups[row], head = key, heads[key]
            found.heads[row] = head if is_variant[row] else -1
            found.is_extra[row] = not is_variant[row] and row != head
            found.is_orphan[row] = bool(titles) and not titles[head].strip()


def _by_reference(found: Families, cells: Mapping[str, list[str]]) -> None:
    ids = cells["own_id"]
    rows = {id: row for row, id in enumerate(ids) if id and not found.is_extra[row]}
    rows |= {f"id:{id}": row for row, id in enumerate(cells.get("other_id", ())) if id}
    links = [(row, rows.get(name, -1), name) for row, name in enumerate(cells.get("parent", ())) if name]
    for row, cell in enumerate(cells.get("children", ())):
        if cell and not found.is_extra[row]:
            found.groups[row] = ids[row]
            names = map(str.strip, _CHILD.findall(cell))
            links += [(rows[name], row, "") for name in names if name in rows]
    for row, head, name in links:
        if head < 0:
            found.groups[row], found.is_orphan[row] = name.removeprefix("id:"), True
        elif head != row:
            found.heads[row] = head
            found.groups[row] = found.groups[head] = ids[head]


def inherit(
    cells: dict[str, list[str]],
    rules: Mapping[str, NDArray[np.bool_]],
    families: Families,
    platform: ProductExport,
) -> None:
    """Fill the variants' empty cells from their products, and take them off sale with those."""
    variants = families.variants
    for name in ("discount_in_percent", *([] if platform.shows_products else ["off_sale"])):
        rules[name][variants] |= rules[name][families.heads[variants]]
    pairs = list(zip(variants.tolist(), families.heads[variants].tolist(), strict=True))
    for role in filter(cells.__contains__, platform.inherited):
        column = cells[role]
        for row, head in pairs:
            if not column[row].strip():
                column[row] = column[head]
    if images := cells.pop("product_image", None):
        # On a variant's row it is just the next picture of the gallery.
        heads = np.where(families.heads < 0, np.arange(len(images)), families.heads).tolist()
        own = cells.get("image") or [""] * len(images)
        cells["image"] = [image.strip() or images[head] for image, head in zip(own, heads, strict=True)]


def best_first(is_on_sale: NDArray[np.bool_], prices: NDArray[np.float64]) -> NDArray[np.intp]:
    """Rows in the order in which they stand for a product: on sale first, then the cheapest."""
    return np.lexsort((prices, ~is_on_sale))
