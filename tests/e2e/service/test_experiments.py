"""Experiments over HTTP: who gets which arm, what is credited, and sums that were computed by hand."""

import json
import secrets
import shutil

import pytest

from pasbr.client import Client, sign_user
from pasbr.home.registry import Home
from pasbr.service.schemas.replies import ExperimentReport, Recommendations
from support.experiments import enrol, send_orders, start, sums, work_through
from support.processes import ADMIN_KEY, Service, ids, pasbr
from support.versions import copy_version

USER_KEY = "user-key-for-tests"
on_one_store = pytest.mark.parametrize("module_store", ["sqlite"], indirect=True)


@pytest.fixture(scope="module")
def service(demo_home, module_store, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("experiments") / "home")
    with Service(home, user_key=USER_KEY, **module_store) as running:
        yield running


def rows_of(service, placement):
    return [row for row in service.admin.get("/models/results").json() if row["placement"] == placement]


# First, since the others send purchases with the admin key.
def test_a_worked_case_gives_the_sums_computed_by_hand(service):
    assert service.admin.get("/models/experiment").json()["arms"] == []
    (service.home / "results").mkdir(exist_ok=True)
    (service.home / "results" / "99999-other-kind.json").write_text('{"format_version": 9}')
    report = ExperimentReport(**work_through(service, service))
    assert (report.running, report.verdict, report.admin_purchases_only) == (False, "undecided", True)
    assert "would have needed about" in report.summary


def test_a_user_keeps_an_arm_across_sessions_and_a_session_its_first(service):
    start(service, "popular")
    arms = set()
    for user in range(20):
        signed = {"user_id": user, "user_token": sign_user(user, USER_KEY)}
        first, second = secrets.token_hex(8), secrets.token_hex(8)
        arm = service.recommend(first, k=1, **signed)["arm"]
        receipt = service.shopper.post(
            f"/sessions/{second}/click?k=1", json={"item_id": "a", **signed}
        ).json()
        assert receipt["recommendations"]["arm"] == service.recommend(first, k=1)["arm"] == arm
        arms.add(arm)
    assert len(arms) == 2 and sum(sessions for sessions, *_ in sums(service).values()) == 40


def test_the_external_arm_shows_nothing_and_keeps_the_callers_order(service, by_category):
    start(service, "external")
    (live, *_), (external, *_) = enrol(service, 1).values()
    item, sold_out, *others = by_category["camping"][:6]
    service.edit({"item_id": sold_out, "available": False})
    service.click(live, by_category["snacks"][0])

    def replies(session):
        return [
            Recommendations(**reply)
            for reply in (
                service.shopper.get(f"/items/{item}/similar", params={"session_id": session}).json(),
                service.shopper.post(
                    "/recommendations", json={"items": [item], "session_id": session}
                ).json(),
                service.recommend(session, strategy="popular"),
                service.shopper.post(f"/sessions/{session}/click?k=20", json={"item_id": item}).json()[
                    "recommendations"
                ],
            )
        ]

    assert {(each.arm, each.strategy, len(each.items)) for each in replies(external)} == {
        ("experiment", "external", 0)
    }
    shown, without = replies(live), service.shopper.get(f"/items/{item}/similar").json()
    assert {(each.arm, len(each.items)) for each in shown} == {("live", 20)}
    assert without["arm"] is None and ids(without)[:5] == [each.item_id for each in shown[0].items[:5]]
    for own in (others, others[::-1]):
        body = {"items": ["unknown", sold_out, *own], "k": 4}
        assert ids(service.shopper.post(f"/sessions/{external}/rank", json=body).json()) == [
            "unknown",
            *own[:3],
        ]
    assert service.shopper.get(f"/items/{item}/similar?session_id=null").status_code == 422


@on_one_store
def test_only_a_click_on_what_a_reply_showed_is_credited(service, session):
    service.admin.delete("/models/experiment")
    replies = [service.recommend(session, k=k, placement="checked") for k in (3, 3, 3, 500)]
    (real, _, _, long), items = (reply["recommendation_id"] for reply in replies), ids(replies[0])
    service.click(session, ids(replies[3])[-1], recommendation_id=real)
    service.click("another-session", items[0], recommendation_id=real)
    for made_up in (
        real[:28],
        real[:29],
        real[:-1],
        *(real[:14] + secrets.token_hex(7) + real[28:] for _ in range(20)),
    ):
        service.click(session, items[0], recommendation_id=made_up)
    assert [(row["replies"], row["clicked"]) for row in rows_of(service, "checked")] == [(4, 0)]

    service.click(session, items[2], recommendation_id=real)
    service.click(session, ids(replies[3])[-1], recommendation_id=long)
    later = service.shopper.post("/recommendations", json={"items": [], "placement": "later"}).json()
    service.click(session, items[2], recommendation_id=later["recommendation_id"])
    send_orders(service, (session, "1", items[2], {"price": 7}))
    found = [
        (row["clicked"], row["converted"], row["revenue"])
        for each in ("checked", "later")
        for row in rows_of(service, each)
    ]
    assert found == [(2, 1, 0), (1, 1, 7)]


@on_one_store
def test_level_arms_stay_level_when_another_version_goes_live(service):
    start(service, "popular")
    home = Home(service.home)
    versions, sizes = (home.live_version(), copy_version(home)), []
    for version, everyone_clicks in zip(versions, (False, True), strict=True):
        service.admin.post(f"/models/{version}/promote").raise_for_status()
        for session in (session for arm in enrol(service, 3).values() for session in arm):
            reply = service.recommend(session, placement="periods")
            sizes.append(reply["arm"])
            if everyone_clicks:
                service.click(session, ids(reply)[0], recommendation_id=reply["recommendation_id"])
    rates = {
        (row["live_version"], row["version"]): row["click_through"]["percent"]
        for row in rows_of(service, "periods")
    }
    old, new = versions
    assert rates == {(old, old): 0, (old, "popular"): 0, (new, new): 100, (new, "popular"): 100}
    assert sums(service) == {arm: (sizes.count(arm), 0, 0) for arm in ("live", "experiment")}

    for stale in ({"from": old}, {"from": new, "to": new}):
        assert service.admin.post("/models/rollback", json=stale).status_code == 409
    assert service.admin.post("/models/rollback", json={"from": new}).json() == {"version": old, "live": True}


@on_one_store
def test_a_clear_lead_is_named_by_the_client_and_the_command(service):
    with Client(service.url, ADMIN_KEY, trust_env=False) as client:
        assert client.start_experiment("external", 0.5).running
        send_orders(
            service, *((session, "1", "tent", {"price": 10}) for session in enrol(service, 40)["live"])
        )
        report = client.verdict()
        assert not client.stop_experiment().running
    assert (report.verdict, report.more_sessions, report.difference.percent) == ("live", None, -100)
    assert report.difference.interval[0] < -10 < report.difference.interval[1] < 0
    assert report.summary.startswith("The live model leads the external arm by 10.00 a session.")
    printed = json.loads(pasbr("models", "verdict", "--json", home=service.home).stdout)
    assert printed["arms"] == [arm.model_dump() for arm in report.arms] and not printed["running"]


@on_one_store
def test_a_bad_experiment_is_refused_and_changes_nothing(service):
    before = Home(service.home).releases()
    cases = {
        404: {"version": "../x"},
        409: {"version": Home(service.home).live_version()},
        422: {"version": "popular", "share": 1},
    }
    for status, body in cases.items():
        assert service.admin.put("/models/experiment", json=body).status_code == status
    for method in ("GET", "PUT", "DELETE"):
        assert service.shopper.request(method, "/models/experiment").status_code == 401
    assert Home(service.home).releases() == before
