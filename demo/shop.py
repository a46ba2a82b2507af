"""A synthetic shop's two files: its catalogue, and a month of visits by guests and returning customers."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from random import Random

from ..data.demo_customers import DEMO_CUSTOMERS
from .shoppers import Shopper, Visit
from .stock import Item, stock_shop

FIRST_DAY = datetime(2025, 3, 1, tzinfo=UTC)
DAYS = 30
TREND_DAYS = 7

_DAY_SECONDS = 24 * 3600
_CUSTOMER_SHARE = 0.16  # of visits


def write_demo_shop(folder: Path, *, seed: int = 0, sessions: int = 6000) -> tuple[Path, Path]:
    """Write `clicks.csv` and `items.csv` into `folder` and return them, in that order.

    The same arguments give the same bytes, and the catalogue depends on the seed alone.
    """
    random = Random(seed)
    items = stock_shop(random)
    folder.mkdir(parents=True, exist_ok=True)
    clicks_path, items_path = folder / "clicks.csv", folder / "items.csv"
    _write_csv(
        items_path,
        ("item_id", "title", "category", "price", "group", "tags"),
        ((it.item_id, it.title, it.category, f"{it.price:.2f}", it.group, it.tags) for it in items),
    )
    _write_csv(
        clicks_path,
        ("session_id", "timestamp", "item_id", "event_type", "order_id", "customer_id"),
        sorted(_click_rows(random, items, sessions), key=lambda row: row[1]),
    )
    return clicks_path, items_path


def _click_rows(random: Random, items: list[Item], sessions: int) -> Iterator[tuple[str, ...]]:
    shelves: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        shelves[item.kind].append(item)
    customers = [Shopper.returning(random, shelves, customer_id) for customer_id in DEMO_CUSTOMERS]
    for _ in range(sessions):
        session_id, order_id = f"{random.getrandbits(64):016x}", f"O{random.getrandbits(40):010X}"
        day = random.randrange(DAYS)
        shopper = random.choice(customers) if random.random() < _CUSTOMER_SHARE else Shopper(random, shelves)
        events = Visit(random, shopper, lately=day >= DAYS - TREND_DAYS).events()
        offsets = list(accumulate(min(600, 3 + round(random.lognormvariate(3.4, 0.8))) for _ in events))
        # Traffic peaks in the evening, and every visit is over by midnight.
        time_of_day = min(round(random.triangular(0, 24, 19) * 3600), _DAY_SECONDS - 1 - offsets[-1])
        start = FIRST_DAY + timedelta(days=day, seconds=time_of_day)
        for offset, (item, event_type) in zip(offsets, events, strict=True):
            moment = (start + timedelta(seconds=offset)).isoformat().replace("+00:00", "Z")
            order = order_id if event_type == "purchase" else ""
            yield session_id, moment, item.item_id, event_type, order, shopper.customer_id


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
