"""The metrics, the log, and the alerts and dashboard that are built on them."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from pasbr.home.registry import Home
from support.faults import metric, samples, tool
from support.processes import ADMIN_KEY, RedisServer, Service, eventually
from support.versions import copy_version

MONITORING = Path(__file__).parents[3] / "deploy" / "monitoring"
SECRETS = (ADMIN_KEY, "shopper-key", "redis-password", "private-session", "private-filter", "private-item")


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), "--maxmemory", "1gb") as server:
        server.client.execute_command("ACL", "SETUSER", "shop", "on", ">redis-password", "~pasbr:*", "+@all")
        yield server


@pytest.fixture(scope="module")
def service(demo_home, redis, tmp_path_factory):
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("monitored") / "home")
    url = redis.url.replace("//", "//shop:redis-password@")
    with Service(home, workers=2, redis=url, api_key="shopper-key", archive_seconds=3600) as running:
        running.shopper.params = {"key": "shopper-key"}
        yield running


def visit(service, name):
    """On a connection of its own, so that any worker may get it."""
    with service.client(headers={"Authorization": "Bearer shopper-key"}) as client:
        client.post(f"/sessions/private-session{name}/click", json={"item_id": f"private-item{name}"})
        client.get(
            f"/sessions/private-session{name}/recommendations?category=private-filter{name}&placement={name}"
        )
        client.get(f"/private-session{name}")
        client.get(f"/items/private-item{name}/similar")


def test_metrics_are_summed_over_workers_and_no_request_makes_a_new_series(service):
    def series():
        return {
            (each.name, *each.labels.values())
            for each in samples(service)
            if "metrics" not in each.labels.values()
        }

    before = metric(service, "unknown_item_clicks_total"), metric(service, "fallbacks_total")
    visit(service, "first")
    eventually(lambda: any("similar" in labels for labels in series()))
    known = series()
    for number in range(15):
        visit(service, number)
    assert series() == known
    assert metric(service, "unknown_item_clicks_total") - before[0] == 16
    assert metric(service, "fallbacks_total") - before[1] == 16


def test_the_models_version_is_one_series_through_a_swap(service):
    def versions():
        return [each.labels["version"] for each in samples(service) if each.name == "pasbr_model_info"]

    home = Home(service.home)
    assert versions() == [home.live_version()] and metric(service, "model_age_seconds") > 0
    home.promote(version := copy_version(home))
    eventually(lambda: versions() == [version])


def test_alerts_and_the_dashboard_ask_only_for_metrics_that_exist(service):
    visit(service, "any")
    exposed = {each.name for each in samples(service)}
    for name in ("alerts.yml", "dashboard.json"):
        asked = set(re.findall(r"pasbr_\w+", (MONITORING / name).read_text()))
        assert asked and asked <= exposed


def test_the_log_is_json_and_holds_nothing_private(service, redis):
    visit(service, "damaged")
    redis.client.set(*redis.client.keys("*:private-sessiondamaged"), '\n["private-item')
    visit(service, "damaged")
    redis.stop()
    visit(service, "outage")
    redis.start()
    lines = [line for line in service.log.read_text().splitlines() if not line.startswith("Serving on")]
    entries = list(map(json.loads, lines))
    assert all({"time", "level", "logger", "pid", "message"} <= entry.keys() for entry in entries)
    assert any(entry.get("exception", {}).get("stack") for entry in entries)
    assert any("Redis is not available" in entry["message"] for entry in entries)
    assert not [secret for secret in SECRETS if secret in service.log.read_text()]


@pytest.mark.slow
def test_promtool_accepts_the_rules_and_the_dashboard_and_the_alerts_fire(tmp_path):
    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [
        target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]
    ]
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "queries.json").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    for arguments in (
        ["check", "config", MONITORING / "prometheus.yml"],
        ["check", "rules", tmp_path / "queries.json"],
        ["test", "rules", Path(__file__).with_name("alert-cases.yml")],
    ):
        subprocess.run([tool("promtool"), *arguments], check=True)
