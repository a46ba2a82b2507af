"""A session id that can be guessed gives a stranger none of its clicks."""

import secrets
import shutil

import pytest

from pasbr.service.api.access import Access
from pasbr.service.settings import ServiceSettings
from support.processes import ADMIN_KEY, Service, ids

FORWARDED = {"X-Forwarded-For": "203.0.113.7"}
SHORT, LONG = "123456789012345", "1234567890123456"


@pytest.fixture(scope="module")
def clicked(by_category):
    return [*by_category["camping"][:4], *by_category["audio"][:2]]


@pytest.fixture(scope="module")
def service(demo_home, tmp_path_factory, clicked):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("short-ids") / "home")
    with Service(home, api_key="public") as running:
        running.shopper.headers["Authorization"] = "Bearer public"
        for session in (SHORT, LONG):
            running.click(session, clicked[0], type="cart")
            running.click(session, clicked[1], type="remove_from_cart")
            running.click(session, *clicked[2:])
        yield running


def named(response, service, clicked):
    """The clicks whose id the reply holds anywhere, or whose title names one of its contexts."""
    assert response.status_code == 200, response.text
    reply = response.json().get("recommendations") or response.json()
    names = " ".join(context["name"] for context in reply.get("contexts", ()))
    return {
        item
        for item in clicked
        if f'"{item}"' in response.text or service.admin.get(f"/items/{item}").json()["title"] in names
    }


def read(service, session, headers, **options):
    options = {"k": 500, "explain": True, "exclude_seen": "none"} | options
    return service.shopper.get(f"/sessions/{session}/recommendations", params=options, headers=headers)


@pytest.mark.parametrize(
    "options",
    [{}, {"strategy": "context"}, {"strategy": "popular"}, {"context": "month:3"}, {"category": "camping"}],
    ids=str,
)
def test_no_route_names_a_click_to_a_stranger(service, clicked, by_category, options):
    session, asked = secrets.token_hex(4), {"k": 500, "explain": True, "exclude_seen": "none"} | options
    service.click(session, *clicked[:-1])
    post = service.shopper.post
    offered = {"items": [*clicked, *by_category["camping"]]}
    for response in (
        post(f"/sessions/{session}/click", params=asked, json={"item_id": clicked[-1]}, headers=FORWARDED),
        read(service, SHORT, FORWARDED, **options),
        post(f"/sessions/{SHORT}/rank", json=asked | offered, headers=FORWARDED),
    ):
        assert not named(response, service, clicked)
    assert named(read(service, SHORT, {}, **options), service, clicked)


def test_rank_leaves_out_a_click_that_the_catalogue_lacks(service):
    service.click("unknown", "private-item")
    body = {"items": ["private-item", "other"]}
    assert ids(service.shopper.post("/sessions/unknown/rank", json=body, headers=FORWARDED).json()) == [
        "other"
    ]


@pytest.mark.parametrize("k", [5, 500])
def test_the_list_is_full_and_personal_and_the_same_whatever_exclude_seen_says(service, k):
    expected = service.recommend(LONG, k=k, exclude_seen="all")
    assert expected["strategy"] == "pasbr"
    for mode in ("none", "auto", "all"):
        assert ids(read(service, SHORT, FORWARDED, k=k, exclude_seen=mode).json()) == ids(expected)


@pytest.mark.parametrize(
    "header",
    [
        *("Forwarded", "X-Forwarded-Proto", "X-Forwarded-Host", "X-Real-IP", "Via", "X-Client-IP", "Host"),
        *("CF-Connecting-IP", "True-Client-IP", "X-Envoy-External-Address", "X-Original-URI"),
    ],
)
def test_any_sign_of_a_proxy_counts(service, clicked, header):
    assert not named(read(service, SHORT, {header: "shop.example"}), service, clicked)


def test_percent_encoding_does_not_lengthen_an_id(service, clicked):
    encoded = "".join(f"%{byte:02X}" for byte in SHORT.encode())
    assert not named(read(service, encoded, FORWARDED), service, clicked)
    rank = service.shopper.post(f"/sessions/{encoded}/rank", json={"items": clicked}, headers=FORWARDED)
    assert not named(rank, service, clicked)


@pytest.mark.parametrize(
    ("session", "headers"),
    [
        (LONG, FORWARDED),
        (SHORT, FORWARDED | {"Authorization": f"Bearer {ADMIN_KEY}"}),
        (SHORT, {}),
        (SHORT, {"Host": "localhost:8000"}),
    ],
)
def test_a_long_id_the_admin_key_and_this_machine_see_everything(service, session, headers):
    read(service, SHORT, FORWARDED)  # the same query, whose parsed form is shared
    items = read(service, session, headers).json()["items"]
    assert items == service.recommend(LONG, k=500, explain=True, exclude_seen="none")["items"]
    assert items[0]["because"]


@pytest.mark.parametrize(
    ("peer", "version", "hides"),
    [
        ("127.0.0.1", "1.1", False),
        ("::1", "1.1", False),
        ("::ffff:127.0.0.1", "1.1", False),
        ("127.0.0.1", "1.0", True),
        ("172.17.0.1", "1.1", True),
        ("::ffff:203.0.113.7", "1.1", True),
    ],
)
def test_only_a_loopback_peer_is_this_machine(peer, version, hides):
    scope = {"client": (peer, 1), "http_version": version, "headers": [(b"host", b"127.0.0.1:8000")]}
    assert Access(ServiceSettings(admin_key="key")).hides_clicks(scope, "s1") == hides


def test_the_admin_key_is_recognised_on_a_replica_without_admin_routes():
    access = Access(ServiceSettings(admin_key="key", api_key="public", admin_routes=False))
    found = [
        access.is_admin({"headers": [(b"authorization", b"Bearer " + key)]})
        for key in (b"key", b"public", b"")
    ]
    assert found == [True, False, False]
