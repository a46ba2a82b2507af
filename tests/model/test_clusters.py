"""The shortlist of a large catalogue, against the scan of every item."""

import shutil

import numpy as np

from pasbr.data.items import ItemTable
from pasbr.home.registry import Home
from pasbr.model.bundle import MANIFEST_FILE, Bundle, seal, write_items
from pasbr.model.engines import onnx
from pasbr.model.ranking.signals.neighbours import no_neighbours
from pasbr.service.recommender import Question, Recommender
from pasbr.service.schemas.requests import Options
from pasbr.service.stores.clicks import Click

SIZE = 40_000


def recommenders(demo, folder, monkeypatch, *, clustered):
    """One with a large catalogue's shortcuts and one without, over items in 100 tight groups or in none."""
    random, names = np.random.default_rng(0), demo.catalogue.category_names[1:]
    own = random.normal(0, 0.05 if clustered else 1, (SIZE, demo.manifest.model.width))
    own += random.normal(0, 0.2, (100, own.shape[1]))[np.arange(SIZE) % 100]
    own[:, -1] = 0
    fields = {
        "category": [names[row % 100 % len(names)] for row in range(SIZE)],
        "price": random.lognormal(3, 1, SIZE).round(2).tolist(),
    }
    shutil.copytree(demo.path, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(MANIFEST_FILE))
    items = ItemTable([f"item-{row}" for row in range(SIZE)], fields)
    write_items(folder, items, own.astype(np.float32), np.ones(SIZE, np.float32), no_neighbours(SIZE))
    seal(folder, demo.manifest)
    bundle = Bundle.open(folder)
    for threshold in (SIZE, SIZE + 1):
        monkeypatch.setattr(onnx, "MIN_CLUSTERED_ITEMS", threshold)
        monkeypatch.setattr(onnx, "MIN_HALVED_ITEMS", threshold)
        recommender = Recommender(bundle, onnx.OnnxEngine(bundle, "cpu"))
        recommender.warm_up()
        yield recommender


def ask(recommender, sessions, **options):
    options = Options(**options)
    questions = [Question(options, clicks=[Click(None, item) for item in each]) for each in sessions]
    return [[item["item_id"] for item in reply["items"]] for reply in recommender.answer(questions)]


def assert_alike(quick, exact, **options):
    rows = np.random.default_rng(1).integers(SIZE, size=(64, 2))
    sessions = [[f"item-{row}" for row in each] for each in rows]
    found, expected = (ask(each, sessions, **options) for each in (quick, exact))
    assert [*map(len, found)] == [*map(len, expected)]
    assert np.mean([len({*a} & {*b}) / len(b) for a, b in zip(found, expected, strict=True)]) >= 0.99
    return found


def test_clusters_give_the_scans_replies_under_filters_and_edits(demo_home, tmp_path, monkeypatch):
    quick, exact = recommenders(Home(demo_home).open(), tmp_path, monkeypatch, clustered=True)
    assert quick._engine._clusters and not exact._engine._clusters
    names = quick.catalogue.trained.category_names[1:]
    for options in ({}, {"min_price": 15}, {"category": names[:1]}, {"k": 200}, {"max_per_category": 2}):
        assert_alike(quick, exact, **options)

    withdrawn = {reply[0] for reply in assert_alike(quick, exact)}
    edits = {f"item-{row}": {"category": (names[0], 1.0)} for row in range(0, SIZE, 70)}
    edits |= {item: {"available": (False, 1.0)} for item in withdrawn}
    edits |= {f"new-{row}": {"listed": (True, 1.0), "category": (names[1], 1.0)} for row in range(200)}
    for recommender in (quick, exact):
        recommender.catalogue.apply(edits)
    assert not withdrawn & {item for reply in assert_alike(quick, exact) for item in reply}
    assert quick._engine._clusters
    (beside_new,) = ask(quick, [["new-0"]], price_weight=0)
    assert len(beside_new) == 20 and all(item.startswith("new-") for item in beside_new)

    flood = {f"more-{row}": {"listed": (True, 1.0), "category": (names[2], 1.0)} for row in range(SIZE // 10)}
    quick.catalogue.apply(flood)
    assert quick._engine._clusters is None and ask(quick, [["more-0"]])[0][0].startswith("more-")


def test_an_item_whose_vector_changes_is_found_in_its_new_place(demo_home, tmp_path, monkeypatch):
    quick, _ = recommenders(Home(demo_home).open(), tmp_path, monkeypatch, clustered=True)
    engine, catalogue = quick._engine, quick.catalogue
    engine.set_items(np.array([7]), catalogue.features(np.array([42])))
    rows, upper_bounds = engine.search(
        engine.item_vectors(np.array([42])), [catalogue.eligible(Options().filter)], 96
    )
    assert {7, 42} <= set(rows[0].tolist())
    left_out = np.delete(engine.item_vectors(np.arange(SIZE)), rows[0], axis=0)
    assert (left_out @ engine.item_vectors(np.array([42]))[0]).max() <= upper_bounds[0] < 1


def test_items_without_clusters_are_scanned(demo_home, tmp_path, monkeypatch):
    quick, exact = recommenders(Home(demo_home).open(), tmp_path, monkeypatch, clustered=False)
    assert quick._engine._clusters is None
    assert_alike(quick, exact)
