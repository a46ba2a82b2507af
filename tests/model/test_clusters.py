"""The clustered search of a large catalogue, against the scan of every item."""

import numpy as np

from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import Edits
from pasbr.data.events import views
from pasbr.data.items import ItemTable
from pasbr.home.registry import Home
from pasbr.model.engines import onnx
from pasbr.model.ranking.pipeline import Pipeline
from pasbr.model.ranking.request import Options, RankingRequest
from support.versions import with_other_items

SIZE = 40_000


def pipelines(demo, folder, monkeypatch, *, clustered):
    """One with a large catalogue's shortcuts and one without, over items in 100 tight groups or in none."""
    random, names = np.random.default_rng(0), demo.vocabulary.category_names[1:]
    embeddings = random.normal(0, 0.05 if clustered else 1, (SIZE, demo.manifest.model.width))
    embeddings += random.normal(0, 0.2, (100, embeddings.shape[1]))[np.arange(SIZE) % 100]
    embeddings[:, -1] = 0
    fields = {
        "category": [names[row % 100 % len(names)] for row in range(SIZE)],
        "price": random.lognormal(3, 1, SIZE).round(2).tolist(),
    }
    items = ItemTable([f"item-{row}" for row in range(SIZE)], fields)
    linear = {name: demo.tables[name] for name in ("popularity", "trend", "neighbours")}
    tables = {name: np.zeros((SIZE, *table.shape[1:]), table.dtype) for name, table in linear.items()}
    # The linear head, whose lists are the search's own.
    bundle = with_other_items(
        demo, folder, items, embeddings.astype(np.float32), tables, signals=[], order_heads={}
    )
    for threshold in (SIZE, SIZE + 1):
        monkeypatch.setattr(onnx, "MIN_CLUSTERED_ITEMS", threshold)
        monkeypatch.setattr(onnx, "MIN_HALVED_ITEMS", threshold)
        pipeline = Pipeline(bundle, onnx.OnnxEngine(bundle, "cpu"), Catalogue(bundle.packed_items))
        pipeline.warm_up()
        yield pipeline


def ask(pipeline, sessions, **options):
    options = Options(**options)
    queries = pipeline.recommend([RankingRequest(options, views(each)) for each in sessions])
    return [[pipeline.catalogue.id(row) for row, _, _ in query.rules.picks] for query in queries]


def assert_alike(quick, exact, **options):
    rows = np.random.default_rng(1).integers(SIZE, size=(64, 2))
    sessions = [[f"item-{row}" for row in each] for each in rows]
    found, expected = (ask(each, sessions, **options) for each in (quick, exact))
    assert [*map(len, found)] == [*map(len, expected)]
    assert np.mean([len({*a} & {*b}) / len(b) for a, b in zip(found, expected, strict=True)]) >= 0.99
    return found


def test_clusters_give_the_scans_replies_under_filters_and_edits(demo_home, tmp_path, monkeypatch):
    quick, exact = pipelines(Home(demo_home).open(), tmp_path, monkeypatch, clustered=True)
    assert quick.index.engine._clusters and not exact.index.engine._clusters
    names = quick.index.model.vocabulary.category_names[1:]
    for options in ({}, {"min_price": 15}, {"category": names[:1]}, {"k": 200}, {"max_per_category": 2}):
        assert_alike(quick, exact, **options)

    withdrawn = {reply[0] for reply in assert_alike(quick, exact)}
    edits = {f"item-{row}": {"category": (names[0], 2.0)} for row in range(0, SIZE, 70)}
    edits |= {item: {"available": (False, 2.0)} for item in withdrawn}
    edits |= {f"new-{row}": {"listed": (True, 2.0), "category": (names[1], 2.0)} for row in range(200)}
    for pipeline in (quick, exact):
        pipeline.apply(Edits.of(edits))
    assert not withdrawn & {item for reply in assert_alike(quick, exact) for item in reply}
    assert quick.index.engine._clusters
    (beside_new,) = ask(quick, [["new-0"]], price_weight=0)
    assert len(beside_new) == 20 and all(item.startswith("new-") for item in beside_new)

    flood = {f"more-{row}": {"listed": (True, 2.0), "category": (names[2], 2.0)} for row in range(SIZE // 10)}
    quick.apply(Edits.of(flood))
    assert quick.index.engine._clusters is None and ask(quick, [["more-0"]])[0][0].startswith("more-")


def test_an_item_whose_vector_changes_is_found_in_its_new_place(demo_home, tmp_path, monkeypatch):
    quick, _ = pipelines(Home(demo_home).open(), tmp_path, monkeypatch, clustered=True)
    engine, catalogue = quick.index.engine, quick.catalogue
    engine.set_items(np.array([7]), engine.item_vectors(np.array([42])))
    rows, upper_bounds = engine.search(
        engine.item_vectors(np.array([42])), [catalogue.eligible(Options().filter)], 96
    )
    assert {7, 42} <= set(rows[0].tolist())
    left_out = np.delete(engine.item_vectors(np.arange(SIZE)), rows[0], axis=0)
    assert (left_out @ engine.item_vectors(np.array([42]))[0]).max() <= upper_bounds[0] < 1


def test_items_without_clusters_are_scanned(demo_home, tmp_path, monkeypatch):
    quick, exact = pipelines(Home(demo_home).open(), tmp_path, monkeypatch, clustered=False)
    assert quick.index.engine._clusters is None
    assert_alike(quick, exact)
