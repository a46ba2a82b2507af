"""`pasbr recommend` gives the lists that the service gives."""

import csv
import secrets
import signal
from collections import defaultdict
from functools import partial

import duckdb
import psutil
import pytest
from typer.testing import CliRunner

from pasbr.cli.main import app
from pasbr.common.errors import PasbrError
from pasbr.home import open_home
from support.processes import PASBR, Service, environment, eventually, ids, pasbr


def lists_in(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8", newline="") as file:
            _, *rows = csv.reader(file)
    else:
        rows = duckdb.read_parquet(str(path)).fetchall()
    lists = defaultdict(list)
    for source_id, position, item_id, score in rows:
        lists[source_id].append((item_id, float(score)))
        assert int(position) == len(lists[source_id])
    return lists


def assert_same(written, reply):
    assert [item_id for item_id, _ in written] == ids(reply)
    assert [score for _, score in written] == pytest.approx(
        [each["score"] for each in reply["items"]], abs=0.01
    )


def get(service, path, **params):
    return service.admin.get(path, params={"k": 5, "explore": 0} | params).raise_for_status().json()


def catalogue(service):
    return ids(service.admin.get("/storefront/items?limit=10000").json())


def buy(service, user_id, *item_ids):
    events = [
        {"session_id": f"of-{user_id}", "user_id": user_id, "item_id": item_id, "type": "purchase"}
        for item_id in item_ids
    ]
    service.admin.post("/events", json=events).raise_for_status()


def steer(service, name, **rule):
    service.admin.put(f"/rules/{name}", json=rule).raise_for_status()


def users_file(folder, *user_ids):
    (path := folder / "users.csv").write_text("\n".join(["user_id", *user_ids, ""]))
    return path


def test_items_get_the_service_s_lists_with_its_edits_rules_and_filters(home, tmp_path):
    with Service(home) as service:
        sold_out, banned, unwanted, *others = catalogue(service)
        service.edit({"item_id": sold_out, "available": False}, {"item_id": "=new", "price": 1})
        steer(service, "ban", action="exclude", items={"item_id": [banned]})
        steer(service, "push", action="pin", position=2, items={"item_id": ["=new"]}, placements=["mail"])
        replies = {
            item_id: get(service, f"/items/{item_id}/similar", placement="mail", exclude=unwanted)
            for item_id in [sold_out, *others[::10]]
        }
    options = "--k", 5, "--placement", "mail", "--exclude", unwanted
    pasbr("recommend", "--for", "items", *options, "--out", out := tmp_path / "lists.csv", home=home)
    lists = lists_in(out)
    assert lists.keys() == {sold_out, banned, unwanted, "'=new", *others}
    for item_id, reply in replies.items():
        assert lists[item_id][1][0] == "'=new"
        assert_same([(name.lstrip("'"), score) for name, score in lists[item_id]], reply)
    assert not {sold_out, banned, unwanted} & {name for each in lists.values() for name, _ in each}


@pytest.mark.slow
@pytest.mark.parametrize("where", ["sqlite", "redis", "bucket"])
def test_what_waits_in_the_store_counts_and_the_service_then_agrees(home, tmp_path, redis_server, where):
    settings = {"live_counts": True}
    if where != "sqlite":
        settings |= {"redis": redis_server.url, "redis_prefix": secrets.token_hex(4)}
    if where == "bucket":
        settings["storage"] = (tmp_path / "bucket").as_uri()
        (tmp_path / "bucket").mkdir()
        open_home(home, settings["storage"])
    service = Service(home, archive_seconds=3600, **settings).start()
    try:
        items = catalogue(service)
        steer(service, "ban", action="exclude", items={"item_id": [items[0]]})
        buy(service, "ann", items[1], items[50], items[90])
        for number in range(30):
            service.click(f"s{number}", items[1], items[-1])
        service.edit({"item_id": items[90], "available": False})
    finally:
        service.kill()

    def written(*options):
        out, own_home = tmp_path / "lists.parquet", tmp_path / "other" if where == "bucket" else home
        said = pasbr("recommend", "--k", 5, *options, "--out", out, home=own_home, **settings).stderr
        return lists_in(out), said

    for_users = "--for", "users", "--users", users_file(tmp_path, "stranger", "ann")
    again, said = written(*for_users, "--strategy", "buy_again")
    assert {item_id for item_id, _ in again["ann"]} == {items[1], items[50]}
    assert list(again) == ["ann"] and "without a history: 1 of 2" in said and "no rows: 1" in said
    first_pages, _ = written(*for_users)
    together, _ = written("--for", "items", "--strategy", "bought_together", "--workers", 2)
    assert together.keys() == set(items)
    trending, _ = written(*for_users, "--strategy", "trending")
    assert items[-1] in dict(trending["ann"])

    with Service(home, archive_seconds=0.5, **settings) as service:
        page = "/sessions/new/recommendations"
        eventually(lambda: ids(get(service, page, user_id="ann", strategy="buy_again")))
        eventually(lambda: items[-1] in ids(get(service, page, strategy="trending")))
        for user_id in ("ann", "stranger"):
            assert_same(first_pages[user_id], get(service, page, user_id=user_id))
        for item_id in items[::20]:
            assert_same(together[item_id], get(service, f"/items/{item_id}/bought-together"))


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_leaves_the_earlier_file_and_no_process(home, tmp_path, stop):
    (folder := tmp_path / "out").mkdir()
    (out := folder / "lists.csv").write_text("earlier")
    users = users_file(tmp_path, *map(str, range(200_000)))
    command = [PASBR, "recommend", "--for", "users", "--users", users, "--out", out]
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores them
    with psutil.Popen(command, env=environment(home=home, workers=2), preexec_fn=heed_interrupts) as process:
        eventually(lambda: any(draft.stat().st_size for draft in folder.glob(".*/*")))
        children = process.children()
        process.send_signal(stop)

    def has_ended(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(has_ended, children)) and list(folder.iterdir()) == [out])
    assert out.read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--for users", "needs --users FILE"),
        ("--for items --users users.csv", "go with --for users"),
        ("--for users --users lists.csv", "would replace the users file"),
        ("--for users --users none.csv", "Cannot read none.csv"),
        ("--for items --strategy buy_again", "needs --for users"),
        ("--for items --strategy best", "--strategy: .*bought_together"),
        ("--for items --max-per-category 0", "--max-per-category: "),
        ("--for items --min-price 2 --max-price 1", "min_price is above"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", environment())
    with pytest.raises(PasbrError, match=message):
        CliRunner().invoke(app, ["recommend", "--out", "lists.csv", *options.split()], catch_exceptions=False)
    assert not list(tmp_path.iterdir())
