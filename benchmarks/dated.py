"""The two public logs that have dates, cut some days before their end."""

import csv
import gzip
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

RETAIL, ESHOP = "online-retail", "eshop-clothing"


class Line(NamedTuple):
    day: date
    session_id: str
    item_id: str
    price: float
    title: str | None = None
    category: str | None = None
    customer_id: str | None = None
    timestamp: str = ""


def _retail(data: Path) -> list[Line]:
    with gzip.open(data / RETAIL / "online-retail.csv.gz", "rt", newline="") as file:
        return [
            Line(
                date.fromisoformat(row["InvoiceDate"][:10]),
                row["InvoiceNo"],
                row["StockCode"],
                max(0, float(row["UnitPrice"])),
                row["Description"] or None,
                customer_id=row["CustomerID"] if row["CustomerID"].isdecimal() else None,
                timestamp=row["InvoiceDate"],
            )
            for row in csv.DictReader(file)
            if float(row["Quantity"]) > 0
        ]


def _eshop(data: Path) -> list[Line]:
    with (data / ESHOP / "e-shop clothing 2008.csv").open(newline="") as file:
        return [
            Line(
                date(int(row["year"]), int(row["month"]), int(row["day"])),
                row["session ID"],
                row["page 2 (clothing model)"],
                float(row["price"]),
                category=row["page 1 (main category)"],
            )
            for row in csv.DictReader(file, delimiter=";")
        ]


def split(data: Path, name: str, days: int, dropped_days: int = 0) -> tuple[list[Line], list[Line]]:
    """The lines before the last `days`, and those in them, once the very last `dropped_days` are left out."""
    lines = _retail(data) if name == RETAIL else _eshop(data)
    end = lines[-1].day - timedelta(dropped_days)
    cut = end - timedelta(days)
    return [line for line in lines if line.day <= cut], [line for line in lines if cut < line.day <= end]


def write_log(path: Path, name: str, lines: list[Line]) -> None:
    fields = {
        RETAIL: {
            "order_id": "session_id",
            "timestamp": "timestamp",
            "customer_id": "customer_id",
            "title": "title",
        },
        ESHOP: {"session_id": "session_id", "category": "category"},
    }[name] | {"item_id": "item_id", "price": "price"}
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [fields, *([getattr(line, each) for each in fields.values()] for line in lines)]
        )


def by_session(lines: list[Line]) -> list[list[Line]]:
    sessions: dict[str, list[Line]] = {}
    for line in lines:
        sessions.setdefault(line.session_id, []).append(line)
    return list(sessions.values())
