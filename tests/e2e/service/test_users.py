"""User tokens and order ids, from a request to the archive."""

import hashlib
import hmac
import shutil
import time

import pytest

from pasbr.client import sign_user
from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.service.api.access import Access
from pasbr.service.schemas.requests import User
from pasbr.service.settings import ServiceSettings
from support.processes import Service, eventually

KEY = "user-key-for-tests"
TOKEN = sign_user("ann", KEY)
BAD_TOKENS = (
    None,
    "",
    "é.é",
    "9" * 5000 + TOKEN,
    sign_user("bob", KEY),
    sign_user("ann", "another key"),
    sign_user("ann", KEY, seconds=-1),
    f"9{TOKEN}",
)


@pytest.fixture(scope="module")
def service(demo_home, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("users") / "home")
    with Service(home, user_key=KEY, archive_seconds=0.2) as running:
        yield running


@pytest.fixture
def item(by_category):
    return by_category["camping"][0]


def statuses(client, item, **user):
    user = {name: value for name, value in user.items() if value is not None}
    return {
        client.get("/sessions/s/recommendations", params=user).status_code,
        client.get(f"/items/{item}/similar", params=user).status_code,
        client.post("/recommendations", json={"items": [item], **user}).status_code,
        client.post("/sessions/s/rank", json={"items": [item], **user}).status_code,
    }


def test_recommendations_for_a_user_need_a_token_or_the_admin_key(service, item):
    expiry = int(time.time()) + 600
    signature = hmac.new(KEY.encode(), f"{expiry}:7".encode(), hashlib.sha256).hexdigest()
    assert statuses(service.shopper, item, user_id=7, user_token=f"{expiry}.{signature}") == {200}
    assert statuses(service.shopper, item, user_id="ann", user_token=TOKEN) == {200}
    assert statuses(service.shopper, item, user_token=TOKEN) == {401}
    for token in BAD_TOKENS:
        assert statuses(service.shopper, item, user_id="ann", user_token=token) == {401}
        assert statuses(service.admin, item, user_id="ann", user_token=token) == {200}


def test_every_click_is_kept_and_no_token_is(service, item, session):
    for token in (*BAD_TOKENS, TOKEN):
        click = {"item_id": item, "user_id": "ann", "user_token": token}
        receipt = service.shopper.post(f"/sessions/{session}/click?k=2", json=click).json()
        assert (receipt["verified"], len(receipt["recommendations"]["items"])) == (token == TOKEN, 2)
    in_query = {"user_id": "ann", "user_token": TOKEN}
    service.shopper.post(f"/sessions/{session}/click", params=in_query, json={"item_id": item})
    assert "verified" not in service.click(session, item, type="purchase", order_id=17)
    events = [
        {"session_id": session, "item_id": item, "user_id": user, "order_id": "B"} for user in ("bob", None)
    ]
    service.admin.post("/events", json=events).raise_for_status()
    expected = [("ann", False, None)] * len(BAD_TOKENS) + [("ann", True, None)] * 2
    expected += [(None, False, "17"), ("bob", True, "B"), (None, False, "B")]

    def archived():
        with open_archive(Home(service.home)) as archive:
            query = "FROM clicks SELECT user_id, verified, order_id, clicks::VARCHAR ORDER BY batch, place"
            rows = archive.query(query).fetchall()
        return len(rows) == len(expected) and rows

    rows, signature = eventually(archived), TOKEN.partition(".")[2]
    assert [row[:3] for row in rows] == expected and signature not in str(rows)
    for path in (service.log, *service.home.glob("store.sqlite*")):
        assert signature.encode() not in path.read_bytes()


def test_without_a_user_key_no_token_is_valid(tmp_path):
    access = Access(ServiceSettings(home=tmp_path, admin_key="admin", user_key=None))
    unkeyed = "9999999999." + hmac.new(b"", b"9999999999:ann", hashlib.sha256).hexdigest()
    for token in (TOKEN, unkeyed):
        assert not access.is_verified({"headers": []}, User(user_id="ann", user_token=token))
    with pytest.raises(TypeError, match="NoneType"):
        sign_user(None, KEY)
