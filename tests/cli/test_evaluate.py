"""`pasbr evaluate` measures the very lists that the service gives."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest

from support.processes import Service, ids, pasbr


def read_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_its_figures_equal_those_of_a_replay_over_http(home, tmp_path):
    items, logged = (
        {item["item_id"]: item for item in read_rows(home / "shop" / "items.csv")},
        defaultdict(list),
    )
    for click in read_rows(home / "shop" / "clicks.csv")[-300:]:
        logged[click["session_id"]].append({"item_id": click["item_id"]})
    variants = defaultdict(list)
    for item_id, item in items.items():
        variants[item["group"]].append({"item_id": item_id})
    sessions = [*logged.values(), *[each for group, each in variants.items() if group][:5]]
    with Service(home) as service:
        # Sessions that start on an item which the model lacks, of which nothing or only the price is known.
        for price in (None, 3, 400):
            stranger = {"item_id": f"stranger-{price}", "price": price}
            service.click(f"probe-{price}", stranger["item_id"], price=price)
            reply = service.recommend(f"probe-{price}")
            assert reply["strategy"] == "popular"
            sessions += [[stranger, {"item_id": target}, stranger] for target in ids(reply)[::6]]

        ranks, hidden = [], 0
        for number, clicks in enumerate(sessions):
            for click, target in zip(clicks, (each["item_id"] for each in clicks[1:]), strict=False):
                service.click(f"s{number}", click["item_id"], price=click.get("price"))
                shown = ids(service.recommend(f"s{number}", exclude_seen="none"))
                ranks.append(shown.index(target) + 1 if target in shown else np.inf)
                group = items.get(target, {}).get("group")
                hidden += (
                    bool(group) and target not in shown and any(items[i]["group"] == group for i in shown)
                )
    assert hidden, "Some targets must lose their place to another item of their group."

    with (tmp_path / "log.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["session_id", "item_id", "price"])
        writer.writeheader()
        writer.writerows({"session_id": n} | click for n, clicks in enumerate(sessions) for click in clicks)
    figures = json.loads(pasbr("evaluate", tmp_path / "log.csv", "--json", home=home, device="cpu").stdout)
    ranks = np.array(ranks)
    assert figures["samples"] == len(ranks)
    for cutoff in (5, 10, 20):
        for name, gain in {"hr": 1, "mrr": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1)}.items():
            expected = 100 * np.mean(gain * (ranks <= cutoff))
            assert figures[f"{name}@{cutoff}"] == pytest.approx(expected, abs=0.006), (name, cutoff)
