import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from rich.console import Console

from pasbr.common.errors import PasbrError
from pasbr.common.objects.errors import StorageUnavailableError
from pasbr.home import open_home
from pasbr.home.registry import Home, list_versions
from pasbr.home.remote import home as shared_home
from pasbr.home.remote import lease
from pasbr.home.remote.lease import read_index
from pasbr.model.bundle import ID_EMBEDDINGS_FILE
from pasbr.service.loading import servable_version
from pasbr.training.lock import training_lock
from support.versions import copy_version


def as_worker(home):
    """What a worker on that machine would load after the next poll."""
    home.refresh()
    return servable_version(Home(home.path))


def fail(*_):
    raise StorageUnavailableError("Down.")


def test_a_change_on_any_machine_reaches_the_others(first, machine):
    old, second = first.live_version(), machine()
    new = copy_version(second, demo=False)
    assert as_worker(first) == old
    assert not (first.models / new / ID_EMBEDDINGS_FILE).exists()
    machine().start_experiment(new, 0.2)
    first.refresh()
    assert Home(first.path).open(first.releases().experiment.version).manifest.version == new
    machine().promote(new)
    assert as_worker(first) == as_worker(second) == new
    first.pin(True)
    assert second.roll_back() == old
    assert as_worker(first) == as_worker(machine()) == old
    assert list_versions(first) == list_versions(machine())
    assert [(each["pinned"], each["rolled_back"]) for each in list_versions(first)] == [(1, 0), (0, 1)]


def test_machines_that_act_at_once_lose_no_change(first, machine):
    versions = [first.live_version(), *(copy_version(first, demo=False) for _ in range(3))]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda version: machine().promote(version), versions[1:]))
    first.refresh()
    assert sorted([*first.releases().former, first.live_version()]) == sorted(versions)


def test_pruning_reaches_the_storage_and_the_caches(first, machine, monkeypatch):
    monkeypatch.setattr("pasbr.home.registry.KEPT_VERSIONS", 1)
    live, spare, newest = first.live_version(), copy_version(first, demo=False), copy_version(first)
    assert machine().prune() == [spare]
    first.refresh()
    assert first.versions() == [live, newest]
    assert sum(name.endswith(ID_EMBEDDINGS_FILE) for name in first.objects.files()) == 2


def test_a_bundle_damaged_in_the_storage_is_refused_and_can_be_rolled_back(first, machine, tmp_path):
    old, new = first.live_version(), copy_version(first)
    first.promote(new)
    (tmp_path / "junk").write_text("junk")
    first.objects.upload(tmp_path / "junk", first.bundles.files[f"models/{new}/{ID_EMBEDDINGS_FILE}"].key)
    other = machine()
    assert as_worker(other) == old
    assert other.roll_back() == old
    with pytest.raises(PasbrError, match="is damaged"):
        other.promote(new)


def test_a_promotion_that_the_storage_missed_happens_nowhere(first, machine, monkeypatch):
    old, new = first.live_version(), copy_version(first)
    with monkeypatch.context() as patch, pytest.raises(StorageUnavailableError):
        patch.setattr(first.objects, "upload", fail)
        first.promote(new)
    assert first.live_version() == as_worker(machine()) == as_worker(first) == old


def test_training_waits_with_its_bundle_for_the_storage(first, machine, monkeypatch):
    monkeypatch.setattr(shared_home, "RETRY_SECONDS", 0)
    upload, outcomes = first.objects.upload, iter([False, True, True, False])
    monkeypatch.setattr(first.objects, "upload", lambda *a: upload(*a) if next(outcomes, True) else fail())
    with training_lock(first, Console(quiet=True)):
        version = copy_version(first)
    assert next(outcomes, None) is None
    assert machine().open(version).manifest.version == version


def test_one_machine_trains_at_a_time(first, machine):
    other, entered = machine(), threading.Event()

    def train():
        with training_lock(other, Console(quiet=True)):
            entered.set()
            return other.live_version()

    with ThreadPoolExecutor() as pool:
        with training_lock(first, Console(quiet=True)):
            waiting = pool.submit(train)
            assert not entered.wait(0.5)
            first.promote(version := copy_version(first))
        assert waiting.result() == version


def test_a_holder_that_stalled_can_change_nothing(first, machine, monkeypatch):
    old, mine, theirs = first.live_version(), copy_version(first), copy_version(first)
    other = machine()
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.1)
    monkeypatch.setattr(lease, "RENEWALS", 0.0001)
    with pytest.raises(StorageUnavailableError, match="took over"), first.lock():
        other.promote(theirs)
        first.promote(mine)
    assert as_worker(first) == as_worker(machine()) == theirs
    assert first.releases().former == [old]


def test_a_holder_keeps_renewing(first, monkeypatch):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.3)
    with first.lock():
        revision = read_index(first.objects, "models").revision
        while read_index(first.objects, "models").revision < revision + 2:
            time.sleep(0.05)
    assert read_index(first.objects, "models").holder is None


def test_a_write_whose_reply_was_lost_counts_once(first, machine, monkeypatch):
    old, new = first.live_version(), copy_version(first)
    first.promote(new)
    swap = first.objects.swap
    lost = iter([True, True])

    def sent_twice(*arguments):
        if next(lost, False):
            swap(*arguments)
        return swap(*arguments)

    monkeypatch.setattr(first.objects, "swap", sent_twice)
    assert first.roll_back() == as_worker(machine()) == old
    assert first.releases().rolled_back == [new]


def test_a_server_that_ignores_conditions_is_refused(machine, monkeypatch):
    home = machine()
    swap = home.objects.swap
    monkeypatch.setattr(home.objects, "swap", lambda key, data, _: swap(key, data, home.objects.tag(key)))
    with pytest.raises(PasbrError, match="ignores conditional writes"), home.lock():
        pass


def test_no_home_is_lost_to_a_wrong_option(first, server, url, demo_home, tmp_path):
    version = copy_version(first)
    own = shutil.copytree(demo_home, tmp_path / "own")
    with pytest.raises(PasbrError, match="holds a home already"):
        open_home(own, url)
    assert open_home(own, None).open().manifest == first.open().manifest
    with pytest.raises(PasbrError, match="cache of another storage"):
        open_home(first.path, server.new_url())
    with pytest.raises(PasbrError, match="Add --storage"):
        open_home(first.path, None)
    assert Home(first.path).open(version)
