"""The manifests as `kubectl kustomize` renders them, and their commands as plain processes."""

import re
import subprocess
from pathlib import Path

import pytest
import redis

from support.faults import tool
from support.processes import RedisServer, Service

pytestmark = pytest.mark.slow

MANIFESTS = Path(__file__).parents[3] / "deploy" / "kubernetes"


def render(name):
    import yaml  # `make test` does not install it

    text = subprocess.check_output([tool("kubectl"), "kustomize", MANIFESTS / name], text=True)
    assert "demo" not in text.lower()
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}


def pods(objects):
    specs = {
        name: each.get("spec", {})
        for (kind, name), each in objects.items()
        if kind.endswith(("ment", "Set", "Job"))
    }
    return {name: spec.get("jobTemplate", {"spec": spec})["spec"]["template"] for name, spec in specs.items()}


def container(objects, name):
    (only,) = pods(objects)[name]["spec"]["containers"]
    return only


@pytest.mark.parametrize("name", ["base", "gpu", "first-model", "first-model-from-feed"])
def test_pods_are_confined_and_each_selector_finds_its_own(name):
    objects = render(name)
    assert pods(objects) and not any(kind == "Secret" for kind, _ in objects)
    for pod in pods(objects).values():
        (only,) = pod["spec"]["containers"]
        assert pod["spec"]["enableServiceLinks"] is False and pod["spec"]["securityContext"]["runAsNonRoot"]
        assert only["resources"]["limits"]["memory"] and only["securityContext"]["readOnlyRootFilesystem"]
    for (kind, own_name), each in objects.items():
        if kind in ("Service", "PodDisruptionBudget", "Deployment", "StatefulSet"):
            selector = each["spec"]["selector"].get("matchLabels", each["spec"]["selector"])
            labels = {name: pod["metadata"]["labels"] for name, pod in pods(objects).items()}
            assert [name for name in labels if selector.items() <= labels[name].items()] == [own_name]


@pytest.mark.parametrize("name", ["base", "gpu", "first-model", "first-model-from-feed"])
def test_pods_share_a_bucket_and_no_disk(name):
    objects = render(name)
    for pod_name in pods(objects).keys() - {"pasbr-redis"}:
        assert {"secretRef": {"name": "pasbr-storage"}} in container(objects, pod_name)["envFrom"]
        assert {"name": "home", "emptyDir": {}} in pods(objects)[pod_name]["spec"]["volumes"]


def test_the_gpu_overlay_asks_for_a_gpu_and_keeps_the_rest():
    base, gpu = render("base"), render("gpu")
    for name in ("pasbr", "pasbr-retrain"):
        changed = container(gpu, name)
        assert changed["resources"]["limits"]["nvidia.com/gpu"] == 1
        wanted = [{"name": "PASBR_DEVICE", "value": "cuda"}, *container(base, name)["env"]]
        assert all(variable in changed["env"] for variable in wanted)


def test_the_ingress_reaches_the_shopper_routes_and_no_other(home, tmp_path, item_ids):
    objects = render("base")
    (rule,) = objects["Ingress", "pasbr"]["spec"]["rules"]
    paths = rule["http"]["paths"]
    (backend,) = {path["backend"]["service"]["name"] for path in paths}
    exposed = re.compile(
        "|".join(re.escape(each["path"]) + "(/.*)?" * (each["pathType"] != "Exact") for each in paths)
    )

    store, shopper = container(objects, "pasbr-redis"), container(objects, backend)
    options = [word.replace("$(REDIS_PASSWORD)", "secret") for word in store["command"][1:] + store["args"]]
    server = RedisServer(tmp_path, *options)
    server.client = redis.Redis.from_url(url := server.url.replace("//", "//:secret@"))
    variables = next(each["data"] for (kind, _), each in objects.items() if kind == "ConfigMap")
    variables |= {each["name"]: each["value"] for each in shopper["env"]}
    settings = {name.removeprefix("PASBR_").lower(): value for name, value in variables.items()}
    assert shopper["command"] == ["pasbr", "serve"]

    settings |= {"redis": url, "storage": f"file://{tmp_path}/bucket"}
    with server, Service(home, **settings) as service:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert service.shopper.get(shopper[probe]["httpGet"]["path"]).status_code == 200
        assert service.click("s", item_ids[0])["length"] == 1
        assert exposed.fullmatch("/pasbr.js") and service.shopper.get("/pasbr.js").status_code == 200
        for template, operations in service.shopper.get("/openapi.json").json()["paths"].items():
            path = template.format(session_id="s", item_id=item_ids[0], version="1", name="r", visit_id="s")
            for method, operation in operations.items():
                is_public = (
                    bool(exposed.fullmatch(path)) and service.admin.request(method, path).status_code != 404
                )
                assert is_public == (operation["tags"] == ["shopper"] and not path.startswith("/demo")), path
