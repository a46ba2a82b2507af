"""Makes `deployments.tar.xz`: one generated shop, as commit 8a7f27e stores it on SQLite, Redis and a bucket.

The file stands for what users have on their disks, so it is never made with later code. From `tests/`:

    CHECKOUT_OF_8a7f27e/.venv/bin/python -m released.make_deployments

Each deployment was trained, served, retrained, served under an experiment, and killed with clicks and an edit
in its store. Its `expected.json` has the clicks that were sent, and what that commit answered from a copy.
"""

import csv
import json
import random
import shutil
import sqlite3
import tarfile
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

from released.deployment import (
    ARCHIVE,
    CENTURY_DAYS,
    KINDS,
    Deployment,
    ask,
    dump_redis,
    exported_items,
    live_version,
    load_redis,
)

from support.processes import RedisServer, eventually, pasbr

CATEGORIES = "tea", "cups", "kettles", "café"
ITEMS = {category: [f"{category}-{number:02}" for number in range(10)] for category in CATEGORIES}
LOGGED_USER, SERVED_USER = "customer-7", "member-3"
OPEN_SESSIONS = [f"open-session-{number:04}" for number in range(6)]
SMALLEST_GAP = 0.005  # between two scores whose order another processor will not change


def visit(rng):
    """Items of one category that are close in price, and sometimes one of the next category."""
    kind, level = rng.choices(range(4), [4, 3, 2, 1])[0], rng.randrange(8)
    items = [ITEMS[CATEGORIES[kind]][level + step] for step in range(3)][: rng.randint(2, 3)]
    return items + [ITEMS[CATEGORIES[(kind + 1) % 4]][level]] * (rng.random() < 0.5)


def write_shop(folder):
    """Returns the number of the logged user's events."""
    items = [["item_id", "price", "category", "title", "group", "tags"]]
    for kind, category in enumerate(CATEGORIES):
        for number, item in enumerate(ITEMS[category]):
            group = f"{category}-large" if number >= 8 else ""
            tags = ["organic|gift", "gift", ""][number % 3]
            title = f"{category.title()}, no. {number}"
            items.append([item, 4.5 * (kind + 1) + 3 * number, category, title, group, tags])
    rng, log = random.Random(0), [["session_id", "user_id", "timestamp", "item_id", "event_type"]]
    start = int(time.time()) - 30 * 86400
    for number in range(600):
        user = (
            f"customer-{number // 2}" if number < 60 else ""
        )  # long histories would give megabytes of contexts
        for step, item in enumerate(visit(rng)):
            kind = rng.choices(["view", "cart", "purchase"], [8, 1, 1])[0]
            when = start + 3600 * number + 60 * step
            log.append([f"logged-session-{number:04}", user, when, item, kind])
    for name, rows in {"items.csv": items, "clicks.csv": log}.items():
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return sum(row[1] == LOGGED_USER for row in log)


class Shoppers:
    """Sends clicks, and keeps those that belong in the archive."""

    def __init__(self):
        self.rng, self.clicks = random.Random(1), []

    def click(self, service, session, item, **fields):
        service.click(session, item, **fields)
        self.clicks.append([session, item, fields.get("type", "view"), fields.get("user_id")])

    def browse(self, service, numbers):
        for number in numbers:
            session = f"served-session-{number:04}"
            for item in visit(self.rng):
                self.click(service, session, item, user_id=f"member-{number % 20}")
            reply = service.recommend(session, k=3, placement=["cart", "product"][number % 2])
            first = reply["items"][0]["item_id"]
            if number % 3 == 0:
                self.click(service, session, first, recommendation_id=reply["recommendation_id"])
            if number % 9 == 0:
                self.click(service, session, first, type="purchase", quantity=2)
            service.shopper.delete(f"/sessions/{session}").raise_for_status()  # in place of its expiry

    def open(self, service, sessions):
        for session in sessions:
            for step, item in enumerate(visit(self.rng)[:3]):
                self.click(service, session, item, event_id=f"event-{step}")


def read_store(deployment, redis):
    if "redis" in deployment.settings:
        return dump_redis(redis.client)
    return {path: path.read_bytes() for path in deployment.home.glob("store.sqlite*")}


def write_store(deployment, redis, content):
    if "redis" in deployment.settings:
        load_redis(redis.client, content)
    else:
        for path, data in content.items():
            path.write_bytes(data)


def live_through(deployment, redis):
    """Returns the clicks that were sent."""
    shoppers = Shoppers()
    with deployment.service() as service:
        service.edit(
            {"item_id": "tea-03", "price": 99.5},
            {"item_id": "tea-04", "available": False},
            {"item_id": "new/1", "price": 12, "category": "tea", "title": "Grüner Tee", "tags": ["gift"]},
        )
        service.admin.delete("/items/cups-02").raise_for_status()
        shoppers.browse(service, range(30))
    deployment.run("retrain", "--promote")
    deployment.run("models", "experiment", "popular", "--share", "0.25")
    with deployment.service() as service:
        shoppers.browse(service, range(30, 50))

    service = deployment.service(archive_seconds=3600).start()
    time.sleep(5)  # for the one pass of archiving that follows a start
    shoppers.open(service, OPEN_SESSIONS[:2])
    earlier = read_store(deployment, redis)
    shoppers.open(service, OPEN_SESSIONS[2:])
    shoppers.click(service, OPEN_SESSIONS[2], "new/1", type="cart", user_id=SERVED_USER)
    shoppers.click(service, OPEN_SESSIONS[3], "cups-05", price=7.5, category="tea")
    service.click("session-without-consent", "tea-01", "tea-02", train=False)
    if "redis" not in deployment.settings:
        # The one change made from outside, since no setting keeps a session for over a year.
        with closing(sqlite3.connect(deployment.home / "store.sqlite")) as store, store:
            store.execute("UPDATE sessions SET expires = expires + ?", [CENTURY_DAYS * 86400])
    service.edit({"item_id": "kettles-01", "price": 1.25, "title": "Kettle on sale"})
    service.kill()
    latest = read_store(deployment, redis)
    # As a kill in the middle of a pass leaves it: the first clicks are both in the archive and in the store.
    write_store(deployment, redis, earlier)
    deployment.run("models", "results")
    write_store(deployment, redis, latest)

    assert "kettles-01" not in (deployment.home / "catalogue-edits.json").read_text(encoding="utf-8")
    if "redis" in deployment.settings:
        assert list(deployment.home.glob("recent-edits/*.json"))
        (deployment.folder / "redis.json").write_text(latest, encoding="utf-8")
    if "storage" in deployment.settings:
        shutil.rmtree(deployment.home)  # a cache, which knows its files by inode and so cannot be moved
    for log in deployment.home.glob("service-*.log"):
        log.unlink()
    return shoppers.clicks


def requests():
    for session in [*OPEN_SESSIONS, "session-without-consent", "session-without-clicks"]:
        for options in (
            "explain=true",
            "strategy=popular",
            "strategy=context",
            "category=cups&exclude_seen=all",
        ):
            yield f"/sessions/{session}/recommendations?k=10&{options}", None
        yield f"/sessions/{session}/rank", {"items": [*ITEMS["tea"][:6], "cups-02", "new/1", "unknown"]}
    for item in ("tea-00", "tea-03", "cups-07", "café-05", "new%2F1"):
        yield f"/items/{item}/similar?k=10", None
    for options in (
        {"explain": True},
        {"strategy": "context"},
        {"exclude_seen": "none", "price_weight": 3},
        {"tag": ["gift"], "exclude_tag": ["organic"]},
        {"min_price": 10, "max_price": 25, "exclude": ["cups-01"]},
        {"max_per_category": 2},
    ):
        for items in (["tea-01", "tea-02"], ["cups-06", "cups-07", "kettles-06"]):
            yield "/recommendations", {"items": items, "k": 10, **options}


def record_lists(service):
    """Each list down to its first near-tie. The last of ten may tie with an eleventh."""
    lists = []
    for request in requests():
        reply = ask(service, request)
        scores = [item["score"] for item in reply["items"]]
        ties = (
            place
            for place, (score, following) in enumerate(pairwise(scores))
            if following is not None and abs(score - following) < SMALLEST_GAP
        )
        items = reply["items"][: next(ties, 9)]
        lists.append(
            {"request": request, "strategy": reply["strategy"], "length": len(scores), "items": items}
        )
    return lists


def record(deployment):
    expected = {
        "models": deployment.report("models", "list"),
        "results": deployment.report("models", "results"),
    }
    trained, retrained = (entry["version"] for entry in expected["models"])
    with deployment.service() as service:
        expected["items"] = exported_items(deployment, service)
        sessions = {session: ask(service, [f"/sessions/{session}", None]) for session in OPEN_SESSIONS}
        expected["sessions"] = {session: reply["clicks"] for session, reply in sessions.items()}
        expected["lists"] = {retrained: record_lists(service)}
        deployment.run("models", "rollback")
        eventually(lambda: live_version(service) == trained)
        expected["lists"][trained] = record_lists(service)
    return expected


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(work):
    logged_events = write_shop(work)
    trained = work / "trained"
    pasbr("train", work / "clicks.csv", "--items", work / "items.csv", "--set", "width=8", home=trained)
    with RedisServer(work) as redis:
        for kind in KINDS:
            redis.client.flushall()
            shutil.copytree(trained, work / kind / "home")
            clicks = live_through(Deployment(work / kind, redis), redis)
            expected = record(Deployment(shutil.copytree(work / kind, work / "copies" / kind), redis))
            expected |= {"clicks": clicks, "served_user": SERVED_USER}
            expected |= {"logged_user": LOGGED_USER, "logged_events": logged_events}
            (work / kind / "expected.json").write_text(json.dumps(expected, indent=1), encoding="utf-8")
    # One archive, in which the bundles that the deployments share take room once, and files keep their times.
    with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
        for kind in KINDS:
            archive.add(work / kind, kind, filter=without_owner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
