"""Swaps, experiments and their results, on a running service."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest

from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.model.bundle import ENCODER_FILE
from pasbr.service.experiments.impressions import BUCKETS, MAX_ARMS, OTHER_PLACEMENTS, ImpressionCounter
from pasbr.service.experiments.rates import rate
from pasbr.service.schemas.replies import ModelVersion, OnlineResult
from support.edits import stored_edits
from support.processes import Service, eventually, free_port, ids, pasbr
from support.versions import copy_version


@pytest.fixture(scope="module")
def service(demo_home, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("online") / "home")
    with Service(home, archive_seconds=0.5) as service:
        yield service


def an_item(service):
    return ids(service.recommend("nobody", k=1))[0]


def test_the_service_archives_by_itself(service):
    service.click("archived", "a", "b")

    def count():
        with open_archive(Home(service.home)) as archive:
            return len(archive.query("FROM clicks WHERE session_id = 'archived'").fetchall())

    assert eventually(lambda: count() == 2)


def test_the_routes_promote_and_roll_back(service):
    home = Home(service.home)
    first, second = home.live_version(), copy_version(home)
    assert service.shopper.post(f"/models/{second}/promote").status_code == 401
    assert service.admin.post("/models/nothing/promote").status_code == 404
    assert service.admin.post(f"/models/{second}/promote").json() == {"version": second, "live": True}
    assert service.recommend("s")["model_version"] == second
    listing = [ModelVersion(**entry) for entry in service.admin.get("/models").json()]
    assert [entry.version for entry in listing if entry.live] == [second]
    assert service.admin.post("/models/rollback").json()["version"] == first
    assert service.recommend("s")["model_version"] == first
    assert service.admin.post("/models/rollback").status_code == 409


def test_a_damaged_or_later_bundle_is_refused_and_the_old_model_serves_on(service):
    home = Home(service.home)
    live, damaged, later = home.live_version(), copy_version(home), copy_version(home, format_version=99)
    (home.models / damaged / ENCODER_FILE).write_text("")
    for version, cause in (damaged, "is damaged"), (later, "has format 99"):
        assert service.admin.post(f"/models/{version}/promote").status_code == 409
        (home.models / "current").write_text(version)
        eventually(lambda version=version, cause=cause: f"{version} {cause}" in service.log.read_text())
        assert service.recommend("s")["model_version"] == live
    (home.models / "current").write_text(live)


def test_an_experiment_gets_a_stable_share_of_sessions(service):
    home = Home(service.home)
    live, other = home.live_version(), copy_version(home)

    def arms():
        return [service.recommend(f"s{number}", k=1)["model_version"] for number in range(200)]

    home.start_experiment(other, 0.25)
    eventually(lambda: other in arms())
    drawn = arms()
    assert 25 <= drawn.count(other) <= 75 and drawn == arms()
    sold_out = an_item(service)
    service.edit({"item_id": sold_out, "available": False})
    assert sold_out not in ids(service.recommend(f"s{drawn.index(other)}"))
    home.stop_experiment()
    eventually(lambda: set(arms()) == {live})


def test_clicks_and_purchases_are_credited_to_their_replies(service):
    live, item = Home(service.home).live_version(), an_item(service)
    pasbr("models", "experiment", "popular", "--share", 0.5, home=service.home)
    for number in range(60):
        service.click(f"c{number}", item)
    eventually(lambda: any(service.recommend(f"c{number}")["strategy"] == "popular" for number in range(60)))
    expected = {live: Counter(), "popular": Counter()}
    for number in range(60):
        reply = service.recommend(f"c{number}", placement="cart")
        counts = expected[live if reply["strategy"] == "pasbr" else "popular"]
        counts.update(replies=1, clicked=number % 2 == 0, converted=number % 6 == 0)
        if number % 2 == 0:
            service.click(f"c{number}", *ids(reply)[:2], recommendation_id=reply["recommendation_id"])
        # Neither buying another item, nor buying without having clicked, is a conversion.
        service.click(f"c{number}", ids(reply)[0 if number % 3 == 0 else 5], type="purchase")
    service.click("c1", item, recommendation_id="made up")
    Home(service.home).stop_experiment()

    rows = [row for row in service.admin.get("/models/results").json() if row["placement"] == "cart"]
    assert {row["version"]: {key: row[key] for key in expected[live]} for row in rows} == expected
    for row in (OnlineResult(**row) for row in rows):
        low, high = row.click_through.interval
        assert low < row.click_through.percent == round(100 * row.clicked / row.replies, 3) < high
    printed = json.loads(pasbr("models", "results", "--json", "--days", 2, home=service.home).stdout)
    assert [row for row in printed if row["placement"] == "cart"] == rows
    assert "Click-through" in pasbr("models", "results", home=service.home).stdout


def test_a_worker_that_starts_without_its_store_or_its_model_keeps_the_edits(service, tmp_path):
    sold_out = an_item(service)
    service.edit({"item_id": sold_out, "available": False})
    eventually(lambda: sold_out in stored_edits(Home(service.home)))
    home = Home(tmp_path)
    first, second = (copy_version(home, Home(service.home).open()) for _ in range(2))
    home.promote(first)
    home.promote(second)
    (home.models / second / ENCODER_FILE).write_text("")
    shutil.copytree(service.home / "catalogue", tmp_path / "catalogue")
    with Service(tmp_path, redis=f"redis://127.0.0.1:{free_port()}") as stranded:
        reply = stranded.recommend("s")
    assert reply["degraded"] and reply["model_version"] == first and sold_out not in ids(reply)


def test_intervals_hold_the_truth_though_a_sessions_replies_go_together():
    random, held = np.random.default_rng(0), 0
    for _ in range(400):
        buckets, replies = random.integers(BUCKETS, size=500), random.geometric(0.1, 500)
        clicked = random.binomial(replies, random.beta(0.2, 1.8, 500))
        low, high = rate(np.bincount(buckets, clicked), np.bincount(buckets, replies))["interval"]
        held += low <= 10 <= high
    assert 365 <= held <= 394
    assert rate(np.zeros(100), np.full(100, 7)) == {"percent": 0, "interval": [0, 3.699]}


def test_made_up_placements_take_bounded_memory(tmp_path):
    counter, tags = ImpressionCounter(Home(tmp_path)), set()
    for placement in [*map(str, range(2 * MAX_ARMS)), OTHER_PLACEMENTS]:
        reply = {"session_id": None, "recommendation_id": "0" * 24}
        counter.count(reply, None, "v", placement)
        tags.add(reply["recommendation_id"])
    assert len(tags) == MAX_ARMS + 1
