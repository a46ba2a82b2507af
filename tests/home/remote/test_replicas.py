"""Real services that share a Redis and a storage, and no folder."""

import json
from contextlib import ExitStack

import pytest

from pasbr.common.errors import PasbrError
from pasbr.common.objects.stores import open_objects
from pasbr.demo.shop import write_demo_shop
from pasbr.home import open_home
from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.service.maintenance.background import prepare_replica
from pasbr.service.maintenance.forgetting import forget
from support.edits import stored_edits
from support.experiments import work_through
from support.object_stores import ACCESS_KEY, SECRET_KEY
from support.processes import ADMIN_KEY, Service, eventually, ids, pasbr
from support.versions import copy_version


@pytest.fixture
def replica(shared, tmp_path):
    with ExitStack() as stack:

        def start(name):
            (tmp_path / name).mkdir(exist_ok=True)
            return stack.enter_context(Service(tmp_path / name, archive_seconds=0.5, **shared))

        yield start


def serves(service, version):
    return eventually(lambda: service.shopper.get("/health/ready").json()["model_version"] == version)


def archived(home):
    with open_archive(home) as archive:
        return sorted(row[0] for row in archive.query("SELECT session_id FROM clicks").fetchall())


@pytest.mark.slow
def test_two_replicas_act_as_one_service_and_outlast_the_storage(first, server, replica, settings_of):
    old, new = first.live_version(), copy_version(first, demo=False)
    one, two = replica("one"), replica("two")
    assert one.admin.post(f"/models/{new}/promote").json() == {"version": new, "live": True}
    assert one.admin.post("/models/2000/promote").status_code == 404
    serves(two, new)

    for name, service in (("a", one), ("b", two), ("c", two)):
        reply = service.recommend(name)
        item = ids(reply)[0]
        service.click(name, item, recommendation_id=reply["recommendation_id"])

    def results():
        return [(row["replies"], row["clicked"]) for row in one.admin.get("/models/results").json()]

    eventually(lambda: results() == [(3, 3)])

    with server.down():
        two.click("d", item)
        two.edit({"item_id": item, "available": False})
        eventually(lambda: "has stalled" in two.log.read_text())
        assert one.recommend("d")["strategy"] == "pasbr"
        assert one.admin.post("/models/rollback").status_code == 503
        two.kill()
        two.start()
        assert two.recommend("d")["model_version"] == new
    eventually(lambda: archived(first) == ["a", "b", "c", "d"], seconds=120)
    eventually(lambda: first.refresh() or item in stored_edits(first))
    first.roll_back()
    serves(one, old) and serves(two, old)

    assert sum(clicked for _, clicked in results()) == 3  # for which it has fetched the archive
    caches = {path: path.read_bytes() for path in one.home.glob("events/*.parquet")}
    assert forget(settings_of(first), "a", None).served_clicks == 1
    eventually(lambda: not any(path.exists() and path.read_bytes() == old for path, old in caches.items()))
    assert caches and archived(first) == ["b", "c", "d"]
    logs = one.log.read_text() + two.log.read_text()
    assert SECRET_KEY not in logs and ACCESS_KEY not in logs and '"exception"' not in logs


@pytest.mark.slow
def test_two_replicas_add_up_one_experiment(first, replica):
    one, two = replica("one"), replica("two")
    report = work_through(one, two)
    eventually(lambda: two.admin.get("/models/experiment").json() == report)


def test_what_would_differ_between_replicas_is_refused(machine, settings_of):
    home = machine()
    with pytest.raises(PasbrError, match="needs --redis"):
        prepare_replica(settings_of(home, redis=None, admin_key=ADMIN_KEY))
    with pytest.raises(PasbrError, match="needs PASBR_ADMIN_KEY"):
        prepare_replica(settings_of(home))
    with pytest.raises(PasbrError, match=f"no model in {home.objects.url}"):
        prepare_replica(settings_of(home, admin_routes=False))


@pytest.mark.slow
@pytest.mark.parametrize("server", ["s3"], indirect=True)
def test_every_command_starts_on_an_empty_disk(server, shared, url, replica, tmp_path):
    clicks, items = write_demo_shop(tmp_path, seed=0)
    inputs = server.new_url()
    for path in (clicks, items):
        open_objects(inputs).upload(path, path.name)
    disks = (tmp_path / f"disk-{number}" for number in range(100))

    def run(*arguments):
        return pasbr(*arguments, home=next(disks), device="cpu", admin_key=ADMIN_KEY, **shared).stdout

    run("train", inputs, "--items", f"{inputs}/{items.name}", "--set", "epochs=1")
    (trained,) = json.loads(run("models", "list", "--json"))
    assert json.loads(run("evaluate", f"{inputs}/{clicks.name}", "--json"))["version"] == trained["version"]
    service = replica("one")
    assert "Dry run" in run("items", "import", f"{inputs}/{items.name}", "--dry-run", "--url", service.url)

    known = Home(service.home).open().items.ids
    service.edit({"item_id": "new", "price": 5})
    for number in range(20):
        service.click(f"served-{number}", known[number], "new")
    run("retrain", "--promote")
    retrained = open_home(next(disks), url).open()
    assert retrained.manifest.lineage.parent == trained["version"]
    assert retrained.manifest.data["served_events"] == 40
    assert "new" in retrained.items.ids
    serves(service, retrained.manifest.version)
    run("models", "rollback")
    serves(service, trained["version"])


@pytest.mark.slow
@pytest.mark.parametrize("server", ["s3"], indirect=True)
def test_a_replica_starts_from_its_cache_while_the_storage_hangs(first, server, settings_of, caplog):
    with server.frozen():
        home = prepare_replica(settings_of(first, admin_key=ADMIN_KEY))
    assert Home(home.path).open().manifest.version == first.live_version()
    assert "Starting with the model that was fetched before" in caplog.text
