"""What can be checked of the image and the compose file without a Docker engine."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from pasbr.home.registry import Home
from support.faults import archived
from support.image import CHECKOUT, Image, compose_config
from support.processes import RedisServer, eventually, free_port

pytestmark = pytest.mark.slow


def test_compose_publishes_nothing_beyond_this_machine_and_never_redis():
    assert set(compose_config()) == {"redis", "train", "api", "retrain"}
    services = compose_config("--profile", "monitoring")
    published = {name: port["host_ip"] for name, each in services.items() for port in each.get("ports", [])}
    assert published == dict.fromkeys(["api", "prometheus", "grafana"], "127.0.0.1")
    mounts = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert all(Path(mount["source"]).exists() for mount in mounts)
    on_gpu = compose_config("-f", "docker-compose.yml", "-f", "deploy/docker-compose.gpu.yml")["api"]
    assert (on_gpu["build"]["target"], on_gpu["environment"]["PASBR_DEVICE"]) == ("gpu", "cuda")


@contextmanager
def running(process):
    try:
        yield process
    finally:
        process.terminate()
        process.wait(120)


def test_the_image_installs_and_the_services_train_serve_and_retrain(tmp_path):
    services = compose_config(PASBR_RETRAIN_EVERY="1s")
    image = Image(tmp_path, services["api"]["build"]["target"])
    home = Home(Path(image.variables["PASBR_HOME"]))
    where = ["python", "-c", "import pasbr.service as package; print(package.__file__)"]
    installed = Path(subprocess.check_output(where, cwd=image.folder, env=image.variables, text=True).strip())
    assert installed.is_relative_to(tmp_path / "opt") and not installed.is_relative_to(CHECKOUT)
    assert not list(installed.parents[2].glob("nvidia*"))
    assert (installed.parents[1] / "__init__.py").is_file()  # which turns telemetry off

    assert image.start(services["train"]).wait() == 0
    bundle, port = home.open(), free_port()
    assert bundle.manifest.demo and services["redis"]["command"][0] == "redis-server"
    with (
        RedisServer(tmp_path, *services["redis"]["command"][1:]) as redis,
        running(
            image.start(services["api"], PASBR_REDIS=redis.url, PASBR_HOST="127.0.0.1", PASBR_PORT=str(port))
        ),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client,
    ):
        assert redis.client.info("persistence")["aof_enabled"]
        eventually(lambda: client.get("/health/ready").is_success, seconds=180)
        check = [word.replace(":8000", f":{port}") for word in image.health_check]
        subprocess.run(check, env=image.variables, check=True)
        for path in ("/", "/docs", "/pasbr.js", "/metrics"):
            assert client.get(path).status_code == 200, path
        item_id = bundle.items.ids[0]
        receipt = client.post("/sessions/s/click?k=5", json={"item_id": item_id}).json()
        assert len(receipt["recommendations"]["items"]) == 5, json.dumps(receipt)

        shop = home.path / "shop"
        files = {"PASBR_LOG": str(shop / "clicks.csv"), "PASBR_ITEMS": str(shop / "items.csv")}
        train = compose_config(**files, PASBR_TRAIN_OPTIONS="--set epochs=1")["train"]
        for _ in range(2):
            assert image.start(train).wait() == 0
        assert len(home.versions()) == 2
        eventually(lambda: not client.get("/health/ready").json()["demo"])

        with running(image.start(services["retrain"], PASBR_REDIS=redis.url)) as retrain:
            client.post("/sessions/s/click", json={"item_id": item_id})
            eventually(lambda: archived(home.path).total() == 2, seconds=180)
            assert retrain.poll() is None
