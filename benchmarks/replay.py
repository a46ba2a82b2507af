"""A month of a shop, day by day: a frozen model, live counts, and live counts with a retraining each night."""

import argparse
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np

from pasbr.common.arrays import offsets_of
from pasbr.common.errors import PasbrError
from pasbr.common.progress import SILENT
from pasbr.data.edits import Edits
from pasbr.data.events import Event
from pasbr.data.live_counts import count_live
from pasbr.data.log import Sessions
from pasbr.home.archive import open_archive
from pasbr.home.edits import add_edits, read_edits
from pasbr.home.registry import Home
from pasbr.model.network.trained import TrainedModel
from pasbr.model.ranking.live_items import LiveItems
from pasbr.model.ranking.pipeline import Pipeline
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.training import publishing
from pasbr.training.retraining.schedule import retrain_once

from .accuracy import AT_ONCE
from .dated import ESHOP, RETAIL, Line, by_session, split, write_log
from .speed.output import print_table
from .speed.processes import run_pasbr

STEPS_A_DAY, MAX_PREFIX, WEEK = 6, 10, timedelta(7)
# These take half of a retraining, and change none of these lists.
LEFT_OUT = {
    "export_onnx": lambda *_: None,
    "faults": lambda *_: [],
    "mine_into": lambda *_: {},
    "report_section": lambda *_: "",
}
Visit = list[Event]


@dataclass
class Way:
    """One way of serving, and how it has done."""

    is_live: bool
    explores: bool = False
    pipeline: Pipeline | None = None
    unlearned: list[Visit] = field(default_factory=list)
    hits: dict[date, list[bool]] = field(default_factory=dict)
    showings: Counter[str] = field(default_factory=Counter)
    shown: set[str] = field(default_factory=set)  # new items, in their first week
    clicked: set[str] = field(default_factory=set)  # those of them that were then the next click

    def load(self, home: Home) -> None:
        self.pipeline, self.unlearned = (
            TrainedModel.load(home.open()).pipeline([Edits.of({}), *read_edits(home)]),
            [],
        )

    def _follow(self, pipeline: Pipeline) -> None:
        rows = pipeline.catalogue.rows([event.item_id for visit in self.unlearned for event in visit])
        counts = count_live(Sessions(rows, offsets_of(np.array([*map(len, self.unlearned)], int))))
        pipeline.follow(counts and LiveItems(counts, counts.items))
        if self.explores:
            pipeline.exploration.choose_pool(self.showings)

    def serve(self, day: date, visits: list[Visit], new_items: set[str]) -> None:
        pipeline = self.pipeline
        if self.is_live:
            self._follow(pipeline)
        cases = [
            (each[:end], each[end].item_id)
            for each in visits
            for end in range(1, min(len(each), MAX_PREFIX + 1))
        ]
        for first in range(0, len(cases), AT_ONCE):
            some = cases[first : first + AT_ONCE]
            queries = pipeline.recommend([RankingRequest(Options(), prefix) for prefix, _ in some])
            for (_, target), query in zip(some, queries, strict=True):
                listed = {pipeline.catalogue.id(row) for row, _, _ in query.rules.picks}
                self.hits.setdefault(day, []).append(target in listed)
                self.showings.update(map(pipeline.catalogue.id, query.explored))
                self.shown |= listed & new_items
                self.clicked |= listed & new_items & {target}
        self.unlearned += visits

    def hit_rate(self, days: list[date]) -> str:
        return f"{100 * np.mean([hit for day in days for hit in self.hits[day]]):.1f}"


def _visits(name: str, lines: list[Line]) -> list[Visit]:
    """An order's lines come in a random order, since theirs in the file is no click order."""
    dice, visits, now = np.random.default_rng(0), [], time.time()
    for session in by_session(lines):
        kind, key = "purchase" if name == RETAIL else "view", session[0].session_id
        if name == RETAIL:
            session = dice.permutation(np.fromiter({each.item_id: each for each in session}.values(), object))
        known = {
            "session_id": key,
            "received": now,
            "trusted": True,
            "order_id": key if name == RETAIL else None,
        }
        visits.append(
            [
                Event(
                    None,
                    each.item_id,
                    kind,
                    now,
                    user_id=each.customer_id,
                    verified=bool(each.customer_id),
                    **known,
                )
                for each in session
            ]
        )
    return visits


def _add_items(home: Home, ways: list[Way], lines: list[Line]) -> None:
    fields = {
        line.item_id: {"listed": True, "title": line.title, "price": line.price, "category": line.category}
        for line in lines
    }
    if fields and ways[0].pipeline:
        add_edits(home, [edits := ways[0].pipeline.catalogue.stamped(fields, time.time())])
        for way in ways:
            way.pipeline.apply(edits)


def replay(data: Path, name: str, work: Path, day_count: int) -> None:
    earlier, later = split(data, name, day_count)
    if not Home(work / "trained").live_version():
        write_log(work / "log.csv", name, earlier)
        run_pasbr("train", work / "log.csv", "--home", work / "trained")
    shutil.rmtree(work / "served", ignore_errors=True)
    home = Home(shutil.copytree(work / "trained", work / "served"))
    nightly = Way(True)
    ways = {
        "Frozen": Way(False),
        "Live": Way(True),
        "Live, exploring": Way(True, True),
        "Live, retrained": nightly,
    }
    for way in ways.values():
        way.load(home)
    known, arrivals, days, promoted = {line.item_id for line in earlier}, {}, [], 0
    for day, lines in ((day, list(lines)) for day, lines in groupby(later, lambda line: line.day)):
        _add_items(home, list(ways.values()), added := [line for line in lines if line.item_id not in known])
        arrivals |= {line.item_id: day for line in added}
        known |= arrivals.keys()
        visits, new_items = (
            _visits(name, lines),
            {item for item, since in arrivals.items() if day < since + WEEK},
        )
        for step in np.array_split(np.arange(len(visits)), STEPS_A_DAY):
            for way in ways.values():
                way.serve(day, [visits[number] for number in step], new_items)
        days.append(day)
        records = [event.archive_record() for visit in visits for event in visit]
        with open_archive(home) as archive:
            archive.add([f"{day}/{number}" for number in range(len(records))], records)
        try:
            with patch.multiple(publishing, **LEFT_OUT):
                retrain_once(home, lambda: None, "cpu", SILENT, promote=False)
        except PasbrError as refusal:
            print(refusal)
        else:
            nightly.load(home)
            promoted += 1
        print(day, *(way.hit_rate([day]) for way in ways.values()), flush=True)

    thirds = [[*part] for part in np.array_split(np.array(days), 3)]
    print_table(
        f"{name}: HR@20 over {len(days)} days, with {promoted} retrainings promoted and {len(arrivals)} new items",
        ("", "All", "First third", "Second", "Last", "New items shown in their first week", "And clicked"),
        (
            [label, *map(way.hit_rate, [days, *thirds])]
            + [f"{len(each) / len(arrivals):.0%}" if arrivals else "" for each in (way.shown, way.clicked)]
            for label, way in ways.items()
        ),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.replay", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that has a folder for each public data set")
    parser.add_argument("--only", choices=(ESHOP, RETAIL))
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--work", type=Path, default=Path("build/replay"), help="keeps the first models")
    given = parser.parse_args()
    for each in [given.only] if given.only else (ESHOP, RETAIL):
        replay(given.data, each, given.work / f"{each}-{given.days}", given.days)
