"""The synthetic shop's catalogue: each kind of product, made into priced items."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random

from .products import ACCESSORIES, CATEGORIES, Kind


@dataclass(eq=False)
class Item:
    title: str
    category: str
    kind: str
    price: float
    group: str
    tags: str
    appeal: float
    item_id: str = ""
    price_rank: float = 0.0
    trending: bool = False


def stock_shop(random: Random) -> list[Item]:
    items: list[Item] = []
    for category, kinds in CATEGORIES.items():
        stock = _category(random, category, kinds)
        random.choice([item for item in stock if not item.group]).trending = True
        items += stock
    _give_ids(random, items, taken=set())
    # After the others, so that a change of accessories leaves the ids that the manual quotes.
    accessories = _category(random, "accessories", ACCESSORIES)
    _give_ids(random, accessories, taken={item.item_id for item in items})
    for item in accessories:
        items.insert(random.randrange(len(items) + 1), item)
    return items


def _give_ids(random: Random, items: list[Item], taken: set[str]) -> None:
    """Ids and row order are drawn at random, so that a model can learn nothing from either."""
    random.shuffle(items)
    drawn = (f"P{number}" for number in random.sample(range(10_000, 100_000), len(items) + len(taken)))
    for item, item_id in zip(items, (each for each in drawn if each not in taken), strict=False):
        item.item_id = item_id


def _category(random: Random, category: str, kinds: Mapping[str, Kind]) -> list[Item]:
    stock = [item for name, kind in kinds.items() for item in _items_of(random, category, name, kind)]
    for item in stock:
        cheaper = sum(other.price < item.price for other in stock)
        equal = sum(other.price == item.price for other in stock)
        item.price_rank = (cheaper + equal / 2) / len(stock)
    return stock


def _items_of(random: Random, category: str, name: str, kind: Kind) -> Iterator[Item]:
    styles = kind.styles.split(", ")
    step = (kind.dearest / kind.cheapest) ** (1 / (len(styles) - 1))
    for tier, style in enumerate(styles):
        title = f"{style} {name}"
        price = _shelf_price(kind.cheapest * step**tier * random.uniform(0.9, 1.1))
        appeal = random.lognormvariate(0, 0.35)
        if kind.variants and tier % 2:
            group = title.lower().replace(" ", "-")
            share = appeal / len(kind.variants)
            for variant in kind.variants:
                yield Item(f"{title} ({variant})", category, name, price, group, kind.tags, share)
        else:
            yield Item(title, category, name, price, "", kind.tags, appeal)


def _shelf_price(amount: float) -> float:
    """Round as shops do: 3.49, 24.99, 189.00."""
    if amount < 10:
        return round(amount, 1) - 0.01
    if amount < 100:
        return round(amount) - 0.01
    return round(amount, -1) - 1
