"""How the synthetic shop's visitors behave: missions, a budget in each category, carts, and staples."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from random import Random

from .products import GOES_WITH, MISSIONS, STAPLES
from .stock import Item

Shelves = Mapping[str, Sequence[Item]]  # by kind

_ACCESSORY_OF = {kind: accessory for accessory, kinds in GOES_WITH.items() for kind in kinds}
_BUDGET_SPREAD = 0.11  # in price rank, which runs from 0 to 1 inside a category
_STRAY_SHARE = 0.04
_REVISIT_SHARE = 0.10
_MOST_VIEWS = 50
# Carts gather in the visits of those who came to buy, so that a small log has enough orders of several items.
_BUYER_SHARE = 0.25
_BUYER_CARTS, _BROWSER_CARTS = 0.6, 0.02  # the chance for a product that is right on budget
_ACCESSORY_SHARE = 0.65
_CHECKOUT_SHARE = 0.45
_RESTOCK_SHARE = 0.4  # of a customer's visits


class Shopper:
    """What lasts from one visit to the next. A guest comes once."""

    def __init__(self, random: Random, shelves: Shelves, customer_id: str = "") -> None:
        self._random, self.shelves, self.customer_id = random, shelves, customer_id
        self._budgets: defaultdict[str, float] = defaultdict(random.random)
        self.missions: Sequence[Sequence[str]] = MISSIONS
        self.staples: list[Item] = []

    @classmethod
    def returning(cls, random: Random, shelves: Shelves, customer_id: str) -> "Shopper":
        customer = cls(random, shelves, customer_id)
        customer.missions = random.sample(MISSIONS, 2)
        customer.staples = [customer.pick(kind, lambda item: item.appeal) for kind in random.choice(STAPLES)]
        return customer

    def budget_fit(self, item: Item) -> float:
        distance = (item.price_rank - self._budgets[item.category]) / _BUDGET_SPREAD
        return math.exp(-0.5 * distance**2)

    def pick(self, kind: str, appeal: Callable[[Item], float]) -> Item:
        shelf = self.shelves[kind]
        return self._random.choices(shelf, [appeal(item) * self.budget_fit(item) for item in shelf])[0]


class Visit:
    def __init__(self, random: Random, shopper: Shopper, *, lately: bool) -> None:
        self._random, self._shopper = random, shopper
        self._trend = 8.0 if lately else 0.05
        self._seen: list[Item] = []
        self._cart: dict[str, Item] = {}  # by kind, since nobody needs two tents
        self._events: list[tuple[Item, str]] = []

    def events(self) -> list[tuple[Item, str]]:
        restocks = bool(self._shopper.staples) and self._random.random() < _RESTOCK_SHARE
        if restocks:
            self._restock()
        else:
            self._browse()
        if restocks or self._random.random() < _CHECKOUT_SHARE:
            self._events += [(item, "purchase") for item in self._cart.values()]
        return self._events

    def _restock(self) -> None:
        for item in self._random.sample(self._shopper.staples, self._random.choice((1, 2, 2, 3))):
            self._events.append((item, "view"))
            self._add_to_cart(item)

    def _browse(self) -> None:
        random = self._random
        view_count = min(_MOST_VIEWS, 1 + round(random.lognormvariate(1.03, 0.8)))
        cart_rate = _BUYER_CARTS if random.random() < _BUYER_SHARE else _BROWSER_CARTS
        for item in islice(self._views(), view_count):
            self._seen.append(item)
            self._events.append((item, "view"))
            if item.kind not in self._cart and random.random() < cart_rate * self._shopper.budget_fit(item):
                self._add_to_cart(item)

    def _add_to_cart(self, item: Item) -> None:
        self._cart[item.kind] = item
        self._events.append((item, "cart"))
        kind = _ACCESSORY_OF.get(item.kind)
        if kind and kind not in self._cart and self._random.random() < _ACCESSORY_SHARE:
            accessory = min(
                self._shopper.shelves[kind], key=lambda each: abs(each.price_rank - item.price_rank)
            )
            self._events.append((accessory, "view"))
            self._add_to_cart(accessory)

    def _views(self) -> Iterator[Item]:
        for kind in self._wanted_kinds():
            for _ in range(self._random.choice((1, 1, 2, 2, 3))):
                yield self._shopper.pick(kind, self._fresh_appeal)
                distraction = self._random.random()
                if distraction < _STRAY_SHARE:
                    shelf = self._random.choice(list(self._shopper.shelves.values()))
                    yield self._random.choices(shelf, [self._appeal(item) for item in shelf])[0]
                elif distraction < _STRAY_SHARE + _REVISIT_SHARE and len(self._seen) > 1:
                    yield self._random.choice(self._seen[:-1])

    def _wanted_kinds(self) -> Iterator[str]:
        while True:
            mission = self._random.choice(self._shopper.missions)
            # Some already own the first things, so that short visits reach a mission's end too.
            yield from mission[self._random.choice((0, 0, 0, 0, 1, 2)) :]

    def _appeal(self, item: Item) -> float:
        return item.appeal * (self._trend if item.trending else 1.0)

    def _fresh_appeal(self, item: Item) -> float:
        return self._appeal(item) * (0.05 if item in self._seen else 1.0)
