"""`pasbr recommend` against the service, on the same lists: python -m benchmarks.batch HOME [--lists N].

The command is timed from its start to its file, and the service at its peak rate, already warm. Both use every core.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import duckdb
import numpy as np

from pasbr.home.registry import Home

from .serving_home import add_home_argument
from .speed.load import peak, request
from .speed.output import print_table
from .speed.processes import pasbr_server, redis_server, run_pasbr
from .speed.traffic import admin_client

EVENTS_A_USER, EVENTS_AT_ONCE = ("view", "view", "purchase"), 10_000


def _events(item_ids: list[str], users: list[str]) -> list[dict[str, str]]:
    drawn = np.random.default_rng(0).integers(len(item_ids), size=(len(users), len(EVENTS_A_USER))).tolist()
    return [
        {"session_id": user, "user_id": user, "item_id": item_ids[row], "type": kind}
        for user, rows in zip(users, drawn, strict=True)
        for row, kind in zip(rows, EVENTS_A_USER, strict=True)
    ]


def _measure(home: Path, work: Path, lists: int, seconds: int) -> Iterator[tuple[object, ...]]:
    bundle, copy = Home(home).open(), Home(work / "home")
    shutil.copytree(bundle.path, copy.models / bundle.path.name)
    copy.promote(bundle.path.name)
    item_ids, users = list(bundle.items.ids), [f"user-{number}" for number in range(lists)]
    (work / "users.csv").write_text("\n".join(["user_id", *users, ""]))
    cases = {
        "users": [f"/sessions/new-{user}/recommendations?explore=0&user_id={user}" for user in users],
        "items": [f"/items/{quote(item_id, safe='')}/similar?explore=0" for item_id in item_ids],
    }
    with redis_server() as redis:
        with pasbr_server(copy.path, redis) as server, admin_client(server) as client:
            events = _events(item_ids, users)
            for first in range(0, len(events), EVENTS_AT_ONCE):
                client.post("/events", json=events[first : first + EVENTS_AT_ONCE]).raise_for_status()
        for source, targets in cases.items():
            out, start = work / "lists.csv", time.perf_counter()
            given = ["--users", work / "users.csv"] if source == "users" else []
            run_pasbr(
                "recommend",
                "--for",
                source,
                *given,
                "--out",
                out,
                "--home",
                copy.path,
                "--redis",
                redis,
                "--device",
                "cpu",
            )
            elapsed = time.perf_counter() - start
            [(written,)] = duckdb.read_csv(str(out)).aggregate("count(DISTINCT source_id)").fetchall()
            # After the command, so that the service starts with the histories that it indexed.
            with pasbr_server(copy.path, redis) as server:
                requests = [request("GET", target, admin=True) for target in targets]
                peak(server, requests, 1)  # to warm up
                served = peak(server, requests, seconds).rate
            yield source, written, elapsed, written / elapsed, served, written / elapsed / served


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_home_argument(parser)
    parser.add_argument("--lists", type=int, default=100_000, help="Users. Items are the catalogue's.")
    parser.add_argument("--seconds", type=int, default=10, help="Of load on the service.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        print_table(
            "Lists of 20 items",
            ("For", "Lists", "Seconds", "A second", "The service, a second", "× the service"),
            _measure(arguments.home, Path(work), arguments.lists, arguments.seconds),
        )


if __name__ == "__main__":
    main()
