"""The rows of an items file, parsed: by its platform's table, or by the general names for any other file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..items import FIELDS, title_from
from .categories import category_names
from .columns import Roles, find_roles, has_stand_in_titles, missing_role
from .fields import FieldReader, rule_words, without_nan
from .item_cells import fetch_cells
from .names import ColumnOptions
from .platforms.header import FILLED, Header
from .platforms.products import GENERAL, MERCHANT, PRODUCT_EXPORTS, ProductExport
from .sales import Prices, read_sales
from .table import Table
from .values import GUARDED_ID, Locate, clean_ids
from .variants import Families, best_first, find_families, inherit
from .workspace import Workspace

Mask = NDArray[np.bool_]
Cells = dict[str, list[str]]

_SALE_ROLES = ("sale_price", "surcharge", "discount", "percent_off", "sale_from", "sale_until", "sale_period")
_BRAND = re.compile(r'(?:^|,)(?:brand|manufacturer)=(?:"([^"]*)"|([^,]*))')


@dataclass(frozen=True)
class Rows:
    """Each list and array has one value for each row of the file."""

    platform: ProductExport
    roles: Roles
    used: set[int]  # the columns that were read
    fields: dict[str, list[Any]]
    families: Families
    is_left_out: Mask
    is_parent: Mask  # its variants are the items, unless a log names it
    # The ways to name the rows, by their columns, from the usual one on. Rows may share a name.
    namings: dict[str, list[str]]
    line_names: list[str]  # what an order's line calls the row, where the platform has a rule for that
    category_names: dict[str, str]  # by id, where the file has both
    locate: Locate


def read_rows(table: Table, options: ColumnOptions, workspace: Workspace) -> Rows:
    header = Header(table.names)
    platform = header.recognise(PRODUCT_EXPORTS if table.has_header else ())
    platform = platform or (MERCHANT if table.format == "xml" else GENERAL)
    roles, own = _roles(table, options, platform, header)
    rewritten = set() if platform is GENERAL else {*own, *options.given}
    conditions = {name: header.rule(rule) for name, rule in platform.rules.items()}
    if "available" in options.given:  # the user's column has the last word
        conditions |= {"off_sale": {}, "without_page": {}, "sold_without_stock": {}}
    # Each column of ids or of a rule is fetched alone, under its number.
    id_columns = set() if platform.takes_general_names else {*roles["item"], *own.get("item", ())}
    id_columns |= {*roles.get("other_id", ())}
    single = id_columns | {column for rule in conditions.values() for column in rule}
    cells, locate = fetch_cells(table, roles | {str(n): (n,) for n in single}, platform, workspace)
    rules = {name: _matching(cells, rule) for name, rule in conditions.items()}

    reader = FieldReader(options, table.typed, locate, table.notes)
    if platform.takes_general_names:
        cells["item"] = reader.read("item", cells["item"])
    else:
        for role in filter(cells.__contains__, ("product", "parent", "other_id", *map(str, id_columns))):
            cells[role] = [id[1:] if GUARDED_ID.match(id) else id for id in clean_ids(cells[role])]
        # Rows refer to each other by the platform's ids, whichever column the user has chosen.
        for role, columns in (("item", roles["item"]), ("own_id", own.get("item", roles["item"]))):
            cells[role] = [
                next(filter(None, ids), "") for ids in zip(*(cells[str(n)] for n in columns), strict=True)
            ]
    families = find_families(cells, rules)
    inherit(cells, rules, families, platform)
    if cells.keys() & {"product", "parent", "children"} and "group" not in (*cells, *options.given):
        cells["group"] = families.groups
    if "attributes" in cells and "brand" not in options.given:
        _take_brands(cells)

    fields = {
        name: reader.read(name, cells[name], platform if name in rewritten else None)
        for name in FIELDS
        if name in cells and name not in ("price", "regular_price")
    }
    names = category_names(fields["category"], cells["category_name"]) if "category_name" in cells else {}
    if names:
        fields["category"] = [names.get(id, id) for id in fields["category"]]
    if has_stand_in_titles(roles):
        fields["title"] = list(map(title_from, fields["description"]))
    prices = read_sales(table.path, cells, rules, reader, workspace)
    if "regular_price" in own and prices.regular is not None:
        prices.regular[~(prices.regular > prices.now)] = np.nan
    if platform is not GENERAL:
        is_stocked = np.array([flag is not False for flag in fields.get("available", [True])])
        is_on_sale = _offers(is_stocked, prices, rules, families, platform)
        if "available" in fields or conditions["off_sale"] or conditions["without_page"]:
            fields["available"] = is_on_sale.tolist()
    if "price" in cells or "sale_price" in cells:
        fields["price"] = without_nan(prices.now.tolist())
    if prices.regular is not None:
        fields["regular_price"] = without_nan(prices.regular.tolist())
    elif "price" in own and not {"price", "regular_price"} & options.given.keys():
        # A feed without a single sale has no element for one, and still ends those that were on.
        fields["regular_price"] = [None] * len(prices.now)

    if foreign := np.count_nonzero(prices.is_foreign):
        table.notes.append(f"{table.path.name}: rows in other currencies are left out ({foreign:,}).")
    is_parent = np.zeros(len(cells["item"]), bool)
    is_parent[families.parents] = not platform.shows_products
    return Rows(
        platform,
        roles,
        single | {column for columns in roles.values() for column in columns},
        {name: fields[name] for name in FIELDS if name in fields},
        families,
        families.is_extra | prices.is_foreign,
        is_parent,
        _namings(table, roles, own, cells, fields),
        _line_names(cells, fields) if "options" in platform.columns and "title" in fields else [],
        names,
        locate,
    )


def _roles(
    table: Table, options: ColumnOptions, platform: ProductExport, header: Header
) -> tuple[Roles, Roles]:
    """The user's columns, then the platform's, then the general names. Also returns the platform's roles."""
    own = {role: found for role, names in platform.columns.items() if (found := header.find(names))}
    if platform.takes_general_names:
        # A column that has a field's very name is that field, as in any other file.
        own = {role: found for role, found in own.items() if header.find(role) in ((), found[:1])}
        own = {role: found[:1] if role == "item" else found for role, found in own.items()}
    elif not (item := own.get("item") or own.get("product")) and "item" not in options.given:
        raise missing_role(table, "item", options)
    else:
        own |= {"item": item} if item else {}
        # A column that the shop has added counts by a field's very name.
        taken = {column for columns in own.values() for column in columns}
        own = {name: found for name in FIELDS if (found := header.find(name)) and found[0] not in taken} | own
    if "price" in own:  # the others are net prices, which must not fill a gross price's gaps
        own["price"] = own["price"][:1]
    roles = find_roles(table, options, own, by_alias=platform.takes_general_names)
    # A file that names the price paid, or a user who does, leaves no sale to work out.
    if "price" in options.given or ("regular_price" in roles and platform is GENERAL):
        roles = {
            role: found for role, found in roles.items() if role not in _SALE_ROLES or role in options.given
        }
    if "price" not in roles and "price" in options.given:
        roles = {role: found for role, found in roles.items() if role not in ("regular_price", "currency")}
    return roles, own


def _matching(cells: Cells, rule: Mapping[int, Sequence[str]]) -> Mask:
    mask = np.zeros(len(cells["item"]), bool)
    for column, words in rule.items():
        texts = cells[str(column)]
        passing = {
            text
            for text in set(texts)
            if (text.strip() if FILLED in words else not rule_words(text).isdisjoint(words))
        }
        mask |= [text in passing for text in texts]
    return mask


def _take_brands(cells: Cells) -> None:
    found = (_BRAND.search(pairs) for pairs in cells["attributes"])
    brands = [match[1] or match[2] or "" if match else "" for match in found]
    if any(brands):
        cells["brand"] = [own or brand for own, brand in zip(cells.get("brand", brands), brands, strict=True)]


def _offers(
    is_stocked: Mask, prices: Prices, rules: Mapping[str, Mask], families: Families, platform: ProductExport
) -> Mask:
    """Which rows are on sale. A product is if one of its variants is, and takes the price of the cheapest."""
    is_on_sale = (is_stocked | rules["sold_without_stock"]) & ~rules["off_sale"]
    variants = families.variants
    variants = variants[np.isin(families.heads[variants], families.parents)]
    variants = variants[best_first(is_on_sale[variants], prices.now[variants])]
    parents, firsts = np.unique(families.heads[variants], return_index=True)
    best = variants[firsts]
    is_on_sale[parents] = is_on_sale[best] & (is_on_sale[parents] | (not platform.shows_products))
    is_priced = ~np.isnan(prices.now[best])
    for column in (prices.now, prices.regular):
        if column is not None:
            column[parents[is_priced]] = column[best[is_priced]]
    return is_on_sale & ~rules["without_page"]


def _namings(
    table: Table, roles: Roles, own: Roles, cells: Cells, fields: Mapping[str, list[Any]]
) -> dict[str, list[str]]:
    def label(role: str) -> str:
        return " or ".join(table.names[column] for column in roles[role])

    def filled(names: Sequence[str | None], otherwise: list[str]) -> list[str]:
        return [name or other for name, other in zip(names, otherwise, strict=True)]

    usual = filled(cells["item"], cells["product"]) if "product" in cells else cells["item"]
    others = {table.names[column]: cells[str(column)] for column in roles.get("other_id", ())}
    if "product" in cells:
        others[label("product")] = cells["product"]
    elif "group" in own and "group" in roles:
        others[label("group")] = fields["group"]
    others.pop(label("item"), None)
    return {label("item"): usual} | {name: filled(names, usual) for name, names in others.items()}


def _line_names(cells: Cells, fields: Mapping[str, list[Any]]) -> list[str]:
    """`Oak Mug - Large / Blue`, or the title alone for a product without options."""
    pairs = zip(fields["title"], cells.get("options") or [""] * len(cells["item"]), strict=True)
    return [
        f"{title} - {options}" if title and options not in ("", "Default Title") else title or ""
        for title, options in pairs
    ]
