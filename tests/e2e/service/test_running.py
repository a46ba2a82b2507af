"""Starting, stopping, keys, and the operations routes."""

import shutil
import socket

import psutil
import pytest
import torch
from prometheus_client.parser import text_string_to_metric_families

from pasbr.home.registry import Home
from pasbr.model.bundle import MANIFEST_FILE, seal
from support.processes import Service, eventually, ids, pasbr


def test_sessions_and_edits_survive_a_kill_and_a_model_swap(home, store, by_category):
    service = Service(home, **store).start()
    service.click("s", *by_category["camping"][:3])
    service.edit(
        {"item_id": ids(service.recommend("s"))[0], "available": False}, {"item_id": "new", "price": 1}
    )
    before = service.recommend("s", k=500)
    service.kill()
    with service:
        assert service.recommend("s", k=500)["items"] == before["items"]
        bundle, version = Home(home).open(), "20990101-000000-0000"
        with Home(home).writing(version) as folder:
            shutil.copytree(
                bundle.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_FILE)
            )
            seal(folder, bundle.manifest.model_copy(update={"version": version}))
        Home(home).promote(version)
        eventually(lambda: service.recommend("s")["model_version"] == version)
        assert service.recommend("s", k=500)["items"] == before["items"]


def test_keys_cors_and_the_torch_engine(home, by_category):
    shop = "https://shop.example"
    with Service(
        home, admin_key=None, api_key="shopper-secret", cors_origins=shop, engine="torch"
    ) as service:
        key_file, client = home / "admin-key", service.shopper
        assert key_file.stat().st_mode & 0o777 == 0o600
        admin_key = key_file.read_text().strip()
        keys = {"none": "", "wrong": "guess", "shopper": "shopper-secret", "admin": admin_key}

        def allowed(method, path):
            statuses = {
                who: client.request(
                    method, path, headers={"Authorization": f"Bearer {key}".strip()}
                ).status_code
                for who, key in keys.items()
            }
            return {who for who, status in statuses.items() if status != 401}

        audiences = {"admin": {"admin"}, "shopper": {"shopper", "admin"}, "operations": set(keys)}
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method, operation in operations.items():
                assert (
                    allowed(method, path.replace("{", "").replace("}", "")) == audiences[operation["tags"][0]]
                ), path
        assert client.get("/items", params={"key": admin_key}).status_code == 401

        beacon = client.post(
            "/sessions/private-id/click?key=shopper-secret&k=3",
            json={"item_id": by_category["audio"][0]},
            headers={"Origin": shop},
        )
        assert beacon.json()["recommendations"]["strategy"] == "pasbr"
        assert beacon.headers["access-control-allow-origin"] == shop
        elsewhere = client.get("/health/ready", headers={"Origin": "https://other.example"})
        assert (
            "access-control-allow-origin" not in elsewhere.headers and elsewhere.json()["engine"] == "torch"
        )
    assert not any(
        secret in service.log.read_text() for secret in (admin_key, "shopper-secret", "private-id")
    )


def test_health_metrics_and_a_worker_without_pytorch(home):
    with Service(home, workers=2) as service:
        ready = service.shopper.get("/health/ready", headers={"Origin": "https://shop.example"})
        assert ready.json()["demo"] and "access-control-allow-origin" not in ready.headers
        for _ in range(10):
            with service.client() as client:
                client.get("/sessions/s/recommendations")

        def counted():
            families = text_string_to_metric_families(service.shopper.get("/metrics").text)
            samples = (sample for family in families for sample in family.samples)
            return [
                s.value
                for s in samples
                if s.name.endswith("_count") and s.labels.get("route") == "recommendations"
            ]

        eventually(lambda: counted() == [10])
        for process in psutil.Process(service.process.pid).children():
            assert not any("libtorch" in mapping.path for mapping in process.memory_maps())


def test_mistakes_at_start_up_are_named(home, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "Cannot listen" in pasbr("serve", home=home, port=port, check=False).stderr
    assert "pasbr train" in pasbr("serve", home=tmp_path / "empty", check=False).stderr
    assert "redis://" in pasbr("serve", home=home, port=port, redis="localhost", check=False).stderr
    assert "PASBR_SESSION_TTL" in pasbr("serve", home=home, session_ttl="soon", check=False).stderr


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU.")
@pytest.mark.parametrize("engine", ["onnx", "torch"])
def test_a_missing_gpu_is_an_error(home, engine):
    result = pasbr("serve", "--device", "cuda", "--engine", engine, home=home, check=False)
    assert result.returncode == 1 and "--device cuda" in result.stderr
