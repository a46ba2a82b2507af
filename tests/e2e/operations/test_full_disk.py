"""A home on a small file system of its own, which is then filled."""

import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from pasbr.home.registry import Home
from support.faults import archived, metric, post_click, tool
from support.processes import PASBR, Service, environment, eventually, ids

pytestmark = pytest.mark.slow


class SmallDisk:
    """A tmpfs that only the commands which start with `enter` see at `path`, and that we see at `outside`."""

    def __init__(self, path, holder):
        self.path, self.outside = path, Path(f"/proc/{holder.pid}/root{path}")
        self.enter = (
            tool("nsenter"),
            f"--target={holder.pid}",
            "--user",
            "--mount",
            "--preserve-credentials",
        )

    def fill(self):
        with suppress(OSError), (self.outside / "ballast").open("ab", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))

    def free(self):
        (self.outside / "ballast").unlink()


@pytest.fixture
def disk(demo_home, tmp_path):
    (path := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && exec cat'
    command = [tool("unshare"), "--map-root-user", "--mount", "sh", "-c", script, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This system does not let a user mount a tmpfs in a namespace.")
        disk = SmallDisk(path, holder)
        shutil.copytree(demo_home / "models", disk.outside / "home" / "models")
        yield disk


def service_on(disk, tmp_path, **settings):
    service = Service(tmp_path, archive_seconds=0.1, **settings)
    service.settings["home"], service.command = disk.path / "home", (*disk.enter, *service.command)
    return service


def test_a_full_disk_loses_no_click_and_stops_no_recommendation(disk, tmp_path, store, item_ids):
    with service_on(disk, tmp_path, **store) as service:
        service.click("s", item_ids[0])
        eventually(lambda: metric(service, "archive_waiting_clicks") == 0)
        disk.fill()
        statuses = {
            f"item{number}": post_click(service, "more", f"item{number}").status_code for number in range(30)
        }
        assert set(statuses.values()) == {200} if store else 503 in statuses.values()
        assert service.recommend("s")["strategy"] == "pasbr" and metric(service, "home_free_bytes") == 0
        if store:
            eventually(lambda: "Archiving has stalled" in service.log.read_text())
            assert metric(service, "archive_waiting_clicks") == 30
            service.edit({"item_id": item_ids[1], "available": False})
            service.stop()
            service.start()
            assert item_ids[1] not in ids(service.recommend("new"))
        disk.free()
        service.click("s", item_ids[1])
    acknowledged = [("more", item_id) for item_id, status in statuses.items() if status == 200]
    copy = shutil.copytree(disk.outside / "home", tmp_path / "copy")
    assert archived(copy) == Counter([("s", item_ids[0]), ("s", item_ids[1]), *acknowledged])


def test_training_that_runs_out_of_disk_says_so_and_leaves_the_live_model(disk, demo_home):
    shop, home = demo_home / "shop", Home(disk.outside / "home")
    live = home.live_version()
    options = ["--items", shop / "items.csv", "--set", "epochs=1", "--promote"]
    with subprocess.Popen(
        [*disk.enter, PASBR, "train", shop / "clicks.csv", *options],
        env=environment(home=disk.path / "home", device="cpu"),
        stderr=subprocess.PIPE,
        text=True,
    ) as training:
        eventually(lambda: training.poll() is not None or any(home.models.glob(".2*/*")), seconds=600)
        disk.fill()
        said = training.communicate()[1]
    assert training.returncode == 1 and "No space left" in said and "Traceback" not in said
    assert home.versions() == [live] == [home.open().manifest.version]
    assert not any(home.models.glob(".2*"))
