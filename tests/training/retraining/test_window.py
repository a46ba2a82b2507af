"""What retraining makes of the archive, the log's copy and the edits."""

import time
from types import SimpleNamespace

import numpy as np
import orjson
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import Edits
from pasbr.data.events import visitor_keys
from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.data.readers import read_log
from pasbr.home.archive import open_archive
from pasbr.home.registry import Home
from pasbr.home.training_logs import TrainingLogs
from pasbr.model.bundle import Lineage
from pasbr.model.network.network import Network
from pasbr.model.network.trained import TrainedModel, TrainingItems
from pasbr.training.evaluation.ranking import rank_sessions
from pasbr.training.fit.finishing import count_tables, finished
from pasbr.training.fit.warm_start import grown
from pasbr.training.kept_log import keep_log, read_kept_log
from pasbr.training.retraining import window
from pasbr.training.retraining.growing import with_edits
from pasbr.training.settings import PRESETS

LOG = """session_id,user_id,item_id,timestamp,country
s1,ann,a,2020-01-01T10:00:00Z,fr
s1,bob,b,2020-01-01T10:01:00Z,fr
s2,,b,2020-01-02T10:00:00Z,de
s2,,c,2020-01-02T10:01:00Z,de
s3,cy,c,2020-01-03T10:00:00Z,fr
s3,cy,a,2020-01-03T10:01:00Z,fr
"""


class Shop:
    def __init__(self, folder):
        (folder / "log.csv").write_text(LOG)
        self.home = Home(folder)
        self.log = read_log([folder / "log.csv"], dimensions=["country"], visitor_keys=True)
        self.items, self.now = self.log.items, time.time()
        name = keep_log(self.home, self.log)
        self.lineage = Lineage(log=name, logged=self.now - 9000, records={}, since=0, until=0)

    def click(self, session_id, item_ids, **fields):
        records = [
            orjson.dumps(
                {
                    "session_id": session_id,
                    "item_id": item,
                    "type": "view",
                    "time": self.now,
                    "received": self.now,
                }
                | fields
            )
            for item in item_ids
        ]
        with open_archive(self.home) as archive:
            archive.add([f"{archive.newest_batch()}/{n}" for n in range(len(records))], records)
            return archive.newest_batch()

    def window(self, edits=None):
        live = SimpleNamespace(items=self.items)
        items = with_edits(Edits.of_table(self.items), [Edits.of(edits or {})])
        with open_archive(self.home) as archive:
            return window.read_window(self.home, archive, live, self.lineage, items, archive.newest_batch())


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def spelled(log):
    parts = np.split(log.sessions.items, log.sessions.offsets[1:-1])
    return ["".join(log.items.ids[row] for row in part) for part in parts]


@pytest.mark.parametrize(("sessions", "users"), [(["s1"], []), ([], ["ann"]), ([], ["bob"])])
def test_a_visitor_can_be_erased_from_the_copy_of_a_log(shop, sessions, users):
    assert TrainingLogs(shop.home).erase(visitor_keys(sessions), visitor_keys(users), drop_damaged=False) == (
        2,
        [],
    )
    log = read_kept_log(shop.home, shop.lineage.log, shop.items)
    assert spelled(log) == ["bc", "ca"] and log.times.tolist() == shop.log.times[2:].tolist()
    assert [log.dimensions["country"].values[code] for code in log.dimensions["country"].codes] == [
        "de",
        "fr",
    ]


def test_sessions_are_ordered_by_what_the_live_model_has_seen_of_them(shop):
    shop.click("s3", "ca", received=shop.now - 10_000)  # the log has it already
    shop.click("straddling", "a")
    shop.lineage.until = shop.click("seen", "bb")
    shop.click("unseen", "cc", time=0)
    shop.click("unseen", "a", type="remove_from_cart")
    shop.click("straddling", "c", time=4e9)
    shop.click("unseen", "ab", received=shop.now + 3600)
    found = shop.window()
    assert spelled(found.log) == ["ab", "bc", "ca", "bb", "ac", "cc", "ab"]
    assert (found.first_new, found.first_unseen) == (4, 5)
    assert shop.now - 86400 <= found.log.times[6:].min() and found.log.times.max() <= shop.now


@pytest.mark.parametrize("fields", [{}, {"type": "remove_from_cart"}])
def test_clicks_that_are_all_left_out_are_nothing_new(shop, fields):
    shop.click("s", "xy", **fields)
    found = shop.window()
    assert spelled(found.log) == ["ab", "bc", "ca"] and found.newest_sample == 0


def test_no_session_weighs_much(shop):
    edits = {f"n{number}": {"listed": (True, shop.now)} for number in range(100)}
    shop.click("stuck", "ab" * 300, quantity=1e6)
    shop.click("crawler", list(edits))
    log = shop.window(edits).log
    assert sorted(log.sessions.lengths[3:]) == [10, 50]
    assert sorted(set(log.quantities)) == [1, 10]


def test_clicks_add_items_only_with_the_admin_key_and_without_an_items_file(shop):
    for number in range(3):
        shop.click(f"v{number}", "axb", trusted=True)
    shop.click("typo", "ayyyb", trusted=True)
    for number in range(50):
        shop.click(f"keyless{number}", "zz")
    assert shop.window().log.items.ids == [*"abcx"]
    shop.items = ItemTable(shop.items.ids, {"listed": [True] * 3}, ("price",), file_time=1.0)
    log = shop.window().log
    assert log.items.ids == [*"abc"] and spelled(log)[3:] == ["ab"] * 4
    log = shop.window({"y": {"listed": (True, shop.now), "price": (5.0, shop.now)}}).log
    assert log.items.column("price") == [None, None, None, 5.0] and "ayyyb" in spelled(log)


def test_an_item_that_was_deleted_long_ago_is_dropped_unless_clicks_refer_to_it(shop):
    long_ago = shop.now - window.WINDOW_SECONDS - 60
    edits = {item: {"listed": (False, long_ago)} for item in "bwx"}
    edits |= {"y": {"listed": (False, shop.now)}, "z": {"listed": (True, long_ago), "price": (5.0, long_ago)}}
    for number in range(3):
        shop.click(f"stale-page-{number}", "axz", trusted=True)
    log = shop.window(edits).log
    assert log.items.ids == [*"abcxyz"] and log.items.offered.tolist() == [1, 0, 1, 0, 0, 1]
    assert spelled(log) == ["ab", "bc", "ca", *["axz"] * 3] and log.items.column("price")[-1] == 5


@pytest.mark.parametrize(("least", "logged"), [(100, 3), (6, 2), (5, 2), (2, 0)])
def test_an_old_log_slides_out_only_as_far_as_enough_is_left(shop, monkeypatch, least, logged):
    monkeypatch.setattr(window, "MIN_EVENTS", least)
    shop.click("new", "aa")
    assert spelled(shop.window().log) == [*["ab", "bc", "ca"][3 - logged :], "aa"]


def served(items, edits):
    catalogue = Catalogue(Edits.of_table(items), [Edits.of(edits)])
    return {record["item_id"]: record for record in catalogue.records(np.flatnonzero(catalogue.listed))}


a_write = st.one_of(
    st.tuples(st.just("price"), st.sampled_from([None, 7.0, 8.0])),
    st.tuples(st.just("title"), st.sampled_from([None, "edited"])),
    st.tuples(st.just("listed"), st.booleans()),
)


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), a_write, st.booleans()), max_size=12),
    st.none() | st.integers(2, 8),
)
def test_retraining_never_changes_the_catalogue_that_is_served(steps, file_time):
    fields = {"price": [1.0, 2.0, None], "listed": [True, True, False]}
    first = items = ItemTable([*"abc"], fields, ("price",), file_time)
    edits = {}
    for now, (item, (field, value), retrains) in enumerate(steps, 2):
        edits.setdefault(item, {})[field] = value, now
        # An items file is never newer than a model that was trained with it.
        if retrains and now >= (file_time or 0):
            items = with_edits(Edits.of_table(items), [Edits.of(edits)])
        assert served(items, edits) == served(first, edits)


def test_a_grown_model_ranks_as_before_though_its_categories_are_numbered_anew():
    torch.manual_seed(0)
    random, ids = np.random.default_rng(0), [str(number) for number in range(30)]
    items = TrainingItems(ItemTable(ids, {"category": [*"bdf"] * 10}))
    embeddings = random.normal(0, 0.05, (30, 8)).astype(np.float32)
    edits = Edits.of({f"new-{name}": {"category": (name, 2), "listed": (False, 2)} for name in "ace"})
    sessions = Sessions(random.integers(30, size=200).astype(np.int32), np.arange(0, 201, 5))
    settings = PRESETS["default"].changed({"width": 8})
    model = TrainedModel(Network(settings.model, 4).eval(), items, embeddings)
    larger = grown(model, TrainingItems(with_edits(items.packed, [edits])), settings.model)
    assert larger.vocabulary.category_names == [None, *"abcdef"]
    tables = count_tables(sessions, items.table, settings.model)
    before, after = (
        rank_sessions(finished(each, sessions, tables, settings).pipeline(), sessions, items.table)
        for each in (model, larger)
    )
    assert np.array_equal(after.top, before.top)
    fewer = grown(model, TrainingItems(ItemTable(ids[1:], {})), settings.model)
    assert np.array_equal(fewer.id_embeddings, embeddings[1:])
