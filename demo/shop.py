"""A synthetic shop whose shoppers have missions and a budget of their own in each category."""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate, islice
from pathlib import Path
from random import Random

from .products import CATEGORIES, MISSIONS, Kind

FIRST_DAY = datetime(2025, 3, 1, tzinfo=UTC)
DAYS = 30
TREND_DAYS = 7

_DAY_SECONDS = 24 * 3600
_BUDGET_SPREAD = 0.11  # in price rank, which runs from 0 to 1 inside a category
_STRAY_SHARE = 0.04
_REVISIT_SHARE = 0.10
_MOST_VIEWS = 50


@dataclass(eq=False)
class _Item:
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


class _Shopper:
    """One visit to the shop."""

    def __init__(self, random: Random, shelves: dict[str, list[_Item]], *, lately: bool) -> None:
        self._random = random
        self._shelves = shelves
        self._trend = 8.0 if lately else 0.05
        self._budgets: defaultdict[str, float] = defaultdict(random.random)
        self._seen: list[_Item] = []

    def events(self) -> list[tuple[_Item, str]]:
        view_count = min(_MOST_VIEWS, 1 + round(self._random.lognormvariate(1.15, 0.8)))
        events: list[tuple[_Item, str]] = []
        cart: list[_Item] = []
        for item in islice(self._views(), view_count):
            self._seen.append(item)
            events.append((item, "view"))
            if item not in cart and self._random.random() < 0.16 * self._budget_fit(item):
                cart.append(item)
                events.append((item, "cart"))
        if self._random.random() < 0.45:
            events += [(item, "purchase") for item in cart]
        return events

    def _views(self) -> Iterator[_Item]:
        for kind in self._wanted_kinds():
            for _ in range(self._random.choice((1, 1, 2, 2, 3))):
                yield self._pick(kind)
                distraction = self._random.random()
                if distraction < _STRAY_SHARE:
                    shelf = self._random.choice(list(self._shelves.values()))
                    yield self._random.choices(shelf, [self._appeal(item) for item in shelf])[0]
                elif distraction < _STRAY_SHARE + _REVISIT_SHARE and len(self._seen) > 1:
                    yield self._random.choice(self._seen[:-1])

    def _wanted_kinds(self) -> Iterator[str]:
        while True:
            mission = self._random.choice(MISSIONS)
            # Some already own the first things, so that short visits reach a mission's end too.
            yield from mission[self._random.choice((0, 0, 0, 0, 1, 2)) :]

    def _pick(self, kind: str) -> _Item:
        shelf = self._shelves[kind]
        weights = [
            self._appeal(item) * self._budget_fit(item) * (0.05 if item in self._seen else 1.0)
            for item in shelf
        ]
        return self._random.choices(shelf, weights)[0]

    def _appeal(self, item: _Item) -> float:
        return item.appeal * (self._trend if item.trending else 1.0)

    def _budget_fit(self, item: _Item) -> float:
        distance = (item.price_rank - self._budgets[item.category]) / _BUDGET_SPREAD
        return math.exp(-0.5 * distance**2)


def write_demo_shop(folder: Path, *, seed: int = 0, sessions: int = 6000) -> tuple[Path, Path]:
    """Write `clicks.csv` and `items.csv` into `folder` and return them, in that order.

    The same arguments give the same bytes, and the catalogue depends on the seed alone.
    """
    random = Random(seed)
    items = _stock_shop(random)
    folder.mkdir(parents=True, exist_ok=True)
    clicks_path, items_path = folder / "clicks.csv", folder / "items.csv"
    _write_csv(
        items_path,
        ("item_id", "title", "category", "price", "group", "tags"),
        ((it.item_id, it.title, it.category, f"{it.price:.2f}", it.group, it.tags) for it in items),
    )
    _write_csv(
        clicks_path,
        ("session_id", "timestamp", "item_id", "event_type"),
        sorted(_click_rows(random, items, sessions), key=lambda row: row[1]),
    )
    return clicks_path, items_path


def _stock_shop(random: Random) -> list[_Item]:
    items: list[_Item] = []
    for category, kinds in CATEGORIES.items():
        stock = [item for name, kind in kinds.items() for item in _items_of(random, category, name, kind)]
        for item in stock:
            cheaper = sum(other.price < item.price for other in stock)
            equal = sum(other.price == item.price for other in stock)
            item.price_rank = (cheaper + equal / 2) / len(stock)
        random.choice([item for item in stock if not item.group]).trending = True
        items += stock
    # Ids and row order are drawn last, so that a model can learn nothing from either.
    random.shuffle(items)
    for item, number in zip(items, random.sample(range(10_000, 100_000), len(items)), strict=True):
        item.item_id = f"P{number}"
    return items


def _items_of(random: Random, category: str, name: str, kind: Kind) -> Iterator[_Item]:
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
                yield _Item(f"{title} ({variant})", category, name, price, group, kind.tags, share)
        else:
            yield _Item(title, category, name, price, "", kind.tags, appeal)


def _shelf_price(amount: float) -> float:
    """Round as shops do: 3.49, 24.99, 189.00."""
    if amount < 10:
        return round(amount, 1) - 0.01
    if amount < 100:
        return round(amount) - 0.01
    return round(amount, -1) - 1


def _click_rows(random: Random, items: list[_Item], sessions: int) -> Iterator[tuple[str, str, str, str]]:
    shelves: defaultdict[str, list[_Item]] = defaultdict(list)
    for item in items:
        shelves[item.kind].append(item)
    for _ in range(sessions):
        session_id = f"{random.getrandbits(64):016x}"
        day = random.randrange(DAYS)
        events = _Shopper(random, shelves, lately=day >= DAYS - TREND_DAYS).events()
        offsets = list(accumulate(min(600, 3 + round(random.lognormvariate(3.4, 0.8))) for _ in events))
        # Traffic peaks in the evening, and every visit is over by midnight.
        time_of_day = min(round(random.triangular(0, 24, 19) * 3600), _DAY_SECONDS - 1 - offsets[-1])
        start = FIRST_DAY + timedelta(days=day, seconds=time_of_day)
        for offset, (item, event_type) in zip(offsets, events, strict=True):
            moment = start + timedelta(seconds=offset)
            yield session_id, moment.isoformat().replace("+00:00", "Z"), item.item_id, event_type


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
