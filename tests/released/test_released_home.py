"""What commit 8a7f27e stored opens whole, serves the same lists, retrains and rolls back.

Nothing here imports pasbr, so these tests hold through any change of its modules or formats. Where one fails,
the product needs a migration: `deployments.tar.xz` stays as it is.
"""

import csv
import io
import json
import re
from collections import Counter

import duckdb
import pytest
from released.deployment import KINDS, Deployment, ask, exported_items, live_version, unpack

from support.processes import RedisServer, eventually, ids

TOLERANCE = 1e-3  # of a score. Those of a recorded list are at least five times as far apart.


@pytest.fixture(params=KINDS)
def deployment(request, tmp_path):
    unpack(tmp_path)
    if request.param == "sqlite":
        yield Deployment(tmp_path / "sqlite")
    else:
        with RedisServer(tmp_path) as redis:
            yield Deployment(tmp_path / request.param, redis)


@pytest.fixture
def expected(deployment):
    return json.loads((deployment.folder / "expected.json").read_text(encoding="utf-8"))


def assert_holds(found, recorded, where=()):
    """Equal, but for rounding and for fields that were added since."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert key in found, (*where, key)
            assert_holds(found[key], value, (*where, key))
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), where
        for place, pair in enumerate(zip(found, recorded, strict=True)):
            assert_holds(*pair, (*where, place))
    else:
        assert found == (pytest.approx(recorded, abs=TOLERANCE) if type(recorded) is float else recorded), (
            where
        )


def with_weights_by_click(item):
    """Two clicks may have nearly the same weight, so their order is not compared."""
    return item | {"because": {click["item_id"]: click["weight"] for click in item.get("because") or ()}}


def assert_same_lists(service, version, expected):
    eventually(lambda: live_version(service) == version)
    for recorded in expected["lists"][version]:
        request, items = recorded["request"], recorded["items"]
        reply = ask(service, request)
        assert ids(reply)[: len(items)] == ids(recorded), request
        assert (reply["strategy"], len(reply["items"])) == (recorded["strategy"], recorded["length"]), request
        found = reply["items"][: len(items)]
        assert_holds([*map(with_weights_by_click, found)], [*map(with_weights_by_click, items)], request)


def assert_same_items(deployment, service, expected):
    found, recorded = (
        {row["item_id"]: row for row in csv.DictReader(io.StringIO(text))}
        for text in (exported_items(deployment, service), expected["items"])
    )
    assert found.keys() == recorded.keys()
    assert_holds(found, recorded)
    assert (found["tea-03"]["price"], found["tea-04"]["available"]) == ("99.5", "false")
    assert (found["new/1"]["title"], found["kettles-01"]["price"]) == ("Grüner Tee", "1.25")
    assert "cups-02" not in found


def archived_clicks(deployment, backup):
    deployment.run("backup", backup)
    with duckdb.connect() as database:
        clicks = database.read_parquet(str(backup / "events" / "**" / "*.parquet"), union_by_name=True)
        return Counter(clicks.select("session_id, item_id, type, user_id").fetchall())


def forget(deployment, user):
    """The numbers of served clicks and of logged events that were erased."""
    said = deployment.run("forget", "--user", user).stderr
    return [int(re.search(rf"(\d+) {what}", said)[1]) for what in ("served click", "event")]


def test_commands_open_it_whole(deployment, expected, tmp_path):
    """No service has run since the upgrade, so a command is the first to meet each format."""
    assert_holds(deployment.report("models", "list"), expected["models"])
    assert_holds(deployment.report("models", "results"), expected["results"])

    clicks = Counter(map(tuple, expected["clicks"]))
    sessions = {session for session, *_, user in clicks if user == expected["served_user"]}
    kept = Counter({click: count for click, count in clicks.items() if click[0] not in sessions})
    assert forget(deployment, expected["served_user"]) == [clicks.total() - kept.total(), 0]
    assert forget(deployment, expected["logged_user"]) == [0, expected["logged_events"]]
    assert archived_clicks(deployment, tmp_path / "backup") == kept


@pytest.mark.slow_with("redis", "bucket")
def test_it_serves_the_same_retrains_and_rolls_back(deployment, expected, tmp_path):
    trained, retrained = (entry["version"] for entry in expected["models"])
    with deployment.service() as service:
        assert_same_lists(service, retrained, expected)
        assert_same_items(deployment, service, expected)
        for session, clicks in expected["sessions"].items():
            assert_holds(ask(service, [f"/sessions/{session}", None])["clicks"], clicks)

        deployment.run("retrain", "--promote")
        eventually(lambda: live_version(service) not in (trained, retrained))
        assert_same_items(deployment, service, expected)
        # The log has every category, and each of its sessions starts with an item and the next in price.
        for category in ("tea", "cups", "kettles", "café"):
            assert f"{category}-07" in ids(ask(service, [f"/items/{category}-06/similar?k=5", None]))

        for version in (retrained, trained):
            deployment.run("models", "rollback")
            assert_same_lists(service, version, expected)

        session, clicks = next(iter(expected["sessions"].items()))
        assert service.click(session, clicks[0]["item_id"], event_id="event-0")["duplicate"]
        assert service.click(session, "cups-00")["length"] == len(clicks) + 1
    sent = [*map(tuple, expected["clicks"]), (session, "cups-00", "view", None)]
    assert archived_clicks(deployment, tmp_path / "backup") == Counter(sent)
