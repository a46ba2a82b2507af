from collections import Counter

import psutil
import pytest

from pasbr.home.registry import Home
from support.faults import Shoppers, archived
from support.processes import PASBR, Service, environment, eventually, ids, pasbr


@pytest.mark.slow_with("redis")
def test_a_backup_taken_under_load_restores_the_model_the_edits_and_the_clicks(
    home, store, tmp_path, item_ids
):
    copy, question = tmp_path / "backups" / "monday", {"items": item_ids[5:7], "k": 500}
    with Service(home, archive_seconds=3600, **store) as service:
        service.edit({"item_id": item_ids[0], "available": False}, {"item_id": "new", "price": 5})
        before = service.shopper.post("/recommendations", json=question).json()
        with Shoppers(service, count=1) as shoppers:
            shoppers.go_on(20)
            acknowledged = Counter(shoppers.acknowledged)
            pasbr("backup", copy, home=home, redis=store.get("redis"))
    assert not shoppers.failures
    assert archived(copy) >= acknowledged and copy.stat().st_mode & 0o777 == 0o700

    empty_store = store and store | {"redis_prefix": f"{store['redis_prefix']}-restored"}
    with Service(copy, **empty_store) as restored:
        after = restored.shopper.post("/recommendations", json=question).json()
        assert (after["model_version"], after["items"]) == (Home(home).live_version(), before["items"])
        assert item_ids[0] not in ids(after) and restored.admin.get("/items/new").json()["price"] == 5
        restored.click("next", "x")
    assert archived(copy) >= acknowledged + Counter([("next", "x")])

    assert "exists" in pasbr("backup", copy, home=home, check=False).stderr
    assert not store or "--redis" in pasbr("backup", tmp_path / "other", home=home, check=False).stderr


@pytest.mark.parametrize("is_machine_lost", [False, True])
def test_a_killed_backup_leaves_nothing_behind(home, tmp_path, is_machine_lost):
    backups = tmp_path / "backups"
    # It waits for this lock once its draft is there.
    with Home(home).lock():
        backup = psutil.Popen([PASBR, "backup", backups / "monday"], env=environment(home=home))
        eventually(lambda: (home / ".backup.json").exists())
        assert len(list(backups.iterdir())) == 1
        for process in [*(backup.children() if is_machine_lost else ()), backup]:
            process.kill()
        backup.wait()
    if is_machine_lost:
        pasbr("forget", "--session", "s", home=home)
    eventually(lambda: not list(backups.iterdir()))
