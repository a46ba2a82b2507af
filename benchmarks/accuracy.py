"""The default model's accuracy on the public data sets, each by the rules of its published figures."""

import argparse
import csv
import gzip
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from pasbr.data.catalogue import Catalogue
from pasbr.data.events import views
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.ranking.pipeline import Pipeline
from pasbr.model.ranking.request import Options, RankingRequest

from .speed.output import print_table
from .speed.processes import run_pasbr

CLICK_SETS = ("diginetica", "tmall", "retailrocket", "yoochoose-1-10", "rees46", "eshop-clothing")
BEAUTY, COLD = "amazon-beauty", "amazon-beauty-cold"
FEED_ALONE, PAPERS_RULE = f"{BEAUTY}-feed", f"{BEAUTY}-papers"
SHORTEST_PREFIX = {"retailrocket": 2}
AT_ONCE = 256

Case = tuple[list[str], str]  # a prefix, and the item that followed it
Lists = list[list[str]]


def read_sessions(path: Path) -> list[list[dict[str, str]]]:
    with gzip.open(path, "rt", newline="") as file:
        return [list(rows) for _, rows in groupby(csv.DictReader(file), itemgetter("session_id"))]


def read_clicks(path: Path) -> Lists:
    return [[row["item_id"] for row in session] for session in read_sessions(path)]


def next_clicks(sessions: Lists, shortest: int = 1) -> list[Case]:
    return [(clicks[:end], clicks[end]) for clicks in sessions for end in range(shortest, len(clicks))]


def last_items(sessions: Lists) -> list[Case]:
    return [(clicks[:-1], clicks[-1]) for clicks in sessions]


def figures(lists: Lists, cases: Sequence[Case], discount: Callable[[int], float]) -> str:
    """The share of lists that hold their target, and the mean discount of its rank."""
    ranks = [
        found.index(target) + 1 for found, (_, target) in zip(lists, cases, strict=True) if target in found
    ]
    return f"{100 * len(ranks) / len(cases):.2f} / {100 * sum(map(discount, ranks)) / len(cases):.2f}"


def reciprocal(rank: int) -> float:
    return 1 / rank


def logarithmic(rank: int) -> float:
    return 1 / math.log2(rank + 1)


def served_lists(home: Path, prefixes: Lists, **options: object) -> Lists:
    bundle, asked = Home(home).open(), Options.model_validate(options)
    pipeline = Pipeline(bundle, open_engine(bundle, "cpu", "onnx"), Catalogue(bundle.packed_items))
    ids, lists = bundle.items.ids, []
    for first in range(0, len(prefixes), AT_ONCE):
        requests = [RankingRequest(asked, views(prefix)) for prefix in prefixes[first : first + AT_ONCE]]
        lists += ([ids[row] for row, _, _ in query.rules.picks] for query in pipeline.recommend(requests))
    return lists


def _without_last_clicks(source: Path, target: Path) -> Path:
    with target.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["session_id", "item_id"])
        writer.writeheader()
        writer.writerows(row for session in read_sessions(source) for row in session[:-1])
    return target


def trained(name: str, data: Path, work: Path) -> Path:
    """The home of a model with default settings, which is trained once and kept in `work`."""
    home, folder = work / name, data / (BEAUTY if name in (FEED_ALONE, PAPERS_RULE) else name)
    if not Home(home).live_version():
        logs = [] if name == FEED_ALONE else [folder / "train.csv.gz"]
        if name == PAPERS_RULE:
            logs = [_without_last_clicks(logs[0], work / f"{name}.csv")]
        run_pasbr("train", *logs, "--items", folder / "items.csv", "--home", home)
    return home


def _click_row(name: str, data: Path, home: Path) -> tuple[str, ...]:
    cases = next_clicks(read_clicks(data / name / "test.csv.gz"), SHORTEST_PREFIX.get(name, 1))
    new = [(prefix, target) for prefix, target in cases if target not in prefix]
    rules = (cases, "none"), (new, "all")
    found = (
        (served_lists(home, [prefix for prefix, _ in own], exclude_seen=mode), own) for own, mode in rules
    )
    return name, *(figures(lists, own, reciprocal) for lists, own in found)


def _cold_recall(data: Path, home: Path) -> str:
    """One top 10 for each user, among the new items, averaged over the users who have such a target."""
    items = Home(home).open().items
    cold = {item for item, tags in zip(items.ids, items.column("tags"), strict=True) if "cold" in tags}
    users = []
    for session in read_sessions(data / COLD / "test.csv.gz"):
        parts = defaultdict(list)
        for row in session:
            parts[row["is_target"]].append(row["item_id"])
        if targets := cold.intersection(parts["1"]):
            users.append((parts["0"], targets))
    lists = served_lists(home, [history for history, _ in users], k=10, tag=["cold"], exclude_seen="all")
    recalls = [
        len(targets.intersection(found)) / len(targets)
        for found, (_, targets) in zip(lists, users, strict=True)
    ]
    return f"{100 * np.mean(recalls):.2f}"


def _amazon_rows(names: Sequence[str], data: Path, work: Path) -> Iterator[tuple[str, str]]:
    cases = last_items(read_clicks(data / BEAUTY / "test.csv.gz"))
    for name in names:
        home = trained(name, data, work)
        if name == COLD:
            yield name, _cold_recall(data, home)
        else:
            lists = served_lists(home, [prefix for prefix, _ in cases], k=10, exclude_seen="all")
            yield name, figures(lists, cases, logarithmic)


def main() -> None:
    everything = *CLICK_SETS, BEAUTY, PAPERS_RULE, FEED_ALONE, COLD
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds the data sets.")
    parser.add_argument("--only", action="append", choices=everything)
    parser.add_argument("--work", type=Path, default=Path("build/accuracy"))
    arguments = parser.parse_args()
    data, work, names = arguments.data, arguments.work, arguments.only or everything
    work.mkdir(parents=True, exist_ok=True)
    if chosen := [name for name in names if name in CLICK_SETS]:
        rows = (_click_row(name, data, trained(name, data, work)) for name in chosen)
        print_table("HR@20 / MRR@20", ("Data", "All targets", "New to the session, `exclude_seen=all`"), rows)
    if chosen := [name for name in names if name not in CLICK_SETS]:
        print_table("Recall@10 / NDCG@10", ("Data", "Figures"), _amazon_rows(chosen, data, work))


if __name__ == "__main__":
    main()
