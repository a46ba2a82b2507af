"""The architecture page's changes for a signal, a strategy and an item field are all that each needs."""

import csv
import re

import pytest

from pasbr.client import Client
from pasbr.home.registry import Home
from support.processes import ADMIN_KEY, Service, pasbr
from support.source import ROOT, copy_source


def apply_section(heading, package):
    """Apply the section's `diff` blocks, and return the names of the files that they change."""
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    section = page.partition(f"\n### {heading}\n")[2].partition("\n##")[0]
    diffs = re.findall(r"^```diff\n\+\+\+ (\S+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
    for name, diff in diffs:
        path = package / name
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        for hunk in diff.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
            assert text.count(old) == 1, f"{name} no longer has this once:\n{old}"
            text = text.replace(old, new)
        path.write_text(text, encoding="utf-8")
    return {name for name, _ in diffs}


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "source"))
    return copy_source(tmp_path / "source")


def test_a_strategy_serves_a_model_that_predates_it_and_a_new_signal(package, home):
    assert len(apply_section("Add a strategy", package)) == 2
    apply_section("Add a signal", package)
    with Service(home) as service, Client(service.url, ADMIN_KEY, trust_env=False, timeout=60) as client:
        audio = client.items(category="audio", limit=1000).items
        dearest = max(audio, key=lambda item: item.price)
        client.edit_items([{"item_id": dearest.item_id, "price": 0.01}])
        reply = client.recommendations("s", strategy="cheapest", category=["audio"], k=5)
        prices = [item.price for item in reply.items]
        assert (reply.strategy, reply.items[0].item_id) == ("cheapest", dearest.item_id)
        assert len(prices) == 5 and prices == sorted(prices)
        assert client.recommendations_for([dearest.item_id]).strategy == "pasbr"


@pytest.mark.slow
def test_a_signal_is_counted_and_weighed_and_a_field_is_read_and_served(package, tmp_path):
    assert len(apply_section("Add a signal", package)) == 2
    assert len(apply_section("Add an item field", package)) == 1
    log, items, home = tmp_path / "clicks.csv", tmp_path / "items.csv", tmp_path / "home"
    # Every session ends on one item.
    sessions = ([f"i{number % 20}", f"i{(number + 1) % 20}", "exit"] for number in range(150))
    with log.open("w", newline="") as file:
        rows = ((f"s{number}", item) for number, session in enumerate(sessions) for item in session)
        csv.writer(file).writerows([("session_id", "item_id"), *rows])
    items.write_text("item_id,Fabric\nexit,wool\n" + "".join(f"i{number},silk\n" for number in range(20)))
    pasbr(
        "train", log, "--items", items, "--set", "epochs=1", "--set", "exit_rate=-10", home=home, device="cpu"
    )

    bundle = Home(home).open()
    assert bundle.manifest.head["exit_rate"] == -10
    assert bundle.tables["exit_rate"][bundle.items.rows["exit"]] == pytest.approx(150 / 155)

    def exit_item():
        with Service(home) as service:
            reply = service.shopper.post("/recommendations", json={"items": ["i3", "i4"], "k": 21}).json()
        return next(item for item in reply["items"] if item["item_id"] == "exit")

    with_signal = exit_item()
    assert with_signal["material"] == "wool"
    (package / "model/ranking/strategies.py").write_bytes((ROOT / "model/ranking/strategies.py").read_bytes())
    assert with_signal["score"] - exit_item()["score"] == pytest.approx(-10 * 150 / 155, abs=0.01)
