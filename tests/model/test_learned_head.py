"""What replies promise under a learned head, and what content and variants add to them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from pasbr.data.catalogue import Catalogue
from pasbr.data.edits import Edits
from pasbr.data.events import views
from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.data.terms import term_matrix
from pasbr.home.registry import Home
from pasbr.model.engines import open_engine
from pasbr.model.network.engine import TorchEngine
from pasbr.model.network.trained import TrainedModel, TrainingItems
from pasbr.model.ranking.insights import session_insights
from pasbr.model.ranking.pipeline import Pipeline
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.model.ranking.signals.price import PriceFit, tolerances
from pasbr.model.ranking.signals.text import TextLikeness
from pasbr.model.ranking.strategies import NETWORK
from pasbr.model.ranking.text_index import MINOR_WEIGHT
from pasbr.training.fit.runs import Fitting, validate_and_fit
from pasbr.training.settings import settings_for
from support.feeds import HEADER, feed_rows, kind_of, visits
from support.models import sessions_of


@pytest.fixture(scope="module")
def model():
    """Items 0 and 9 are variants: the best seller of a kind, and its least clicked item."""
    ids, *columns = map(list, zip(*feed_rows(), strict=True))
    fields = dict(zip(HEADER[1:], columns, strict=True))
    fields["group"][0] = fields["group"][9] = "jigsaw"
    sessions, changes = sessions_of(visits(1500)), {"epochs": 3, "width": 16, "learning_rate": 0.02}
    chosen = settings_for("default", sessions.sample_count, True, changes)
    return validate_and_fit(
        Fitting(sessions, TrainingItems(ItemTable(ids, fields)), chosen, torch.device("cpu"))
    ).model


def edited(model, **items):
    pipeline = model.pipeline([Edits.of({})])
    edit(pipeline, 5.0, **items)
    return pipeline


def edit(pipeline, time, **items):
    writes = {
        item: {name: (value, time) for name, value in ({"listed": True} | own).items()}
        for item, own in items.items()
    }
    pipeline.apply(Edits.of(writes))


def ask(pipeline, *clicks, **options):
    return pipeline.recommend([RankingRequest(Options(**options), views(clicks))])[0]


def listed(pipeline, *clicks, **options):
    return [pipeline.catalogue.id(row) for row, _, _ in ask(pipeline, *clicks, **options).rules.picks]


@pytest.fixture(scope="module", params=["onnx", "fixed shapes"])
def demo(demo_home, request):
    bundle = Home(demo_home).open()
    model = TrainedModel.load(bundle)
    fixed = TorchEngine(model.network, model.head, fixed_shapes=True)
    engine = open_engine(bundle, "cpu", "onnx") if request.param == "onnx" else fixed
    return Pipeline(bundle, engine, Catalogue(bundle.packed_items)), model.pipeline()


some_options = st.fixed_dictionaries(
    {"k": st.sampled_from([1, 20, 70, 500])},
    optional={
        "exclude_seen": st.sampled_from(["all", "none"]),
        "category": st.just(["audio", "camping"]),
        "max_price": st.sampled_from([3, 40]),
        "price_weight": st.sampled_from([0.0, 3.0, 80.0]),
        "max_per_category": st.integers(1, 3),
    },
).map(Options.model_validate)


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(some_options, st.lists(st.integers(0, 999), min_size=1, max_size=25)),
        min_size=1,
        max_size=4,
    )
)
def test_a_reply_is_full_and_in_order_and_no_option_or_batch_changes_a_score(demo, drawn):
    pipeline, reference = demo
    catalogue = pipeline.catalogue
    requests = [
        RankingRequest(options, views(catalogue.id(row % len(catalogue)) for row in rows))
        for options, rows in drawn
    ]
    for request, query in zip(requests, pipeline.recommend(requests), strict=True):
        (popular,) = pipeline.recommend(
            [replace(request, options=request.options.model_copy(update={"strategy": "popular"}))]
        )
        assert len(query.rules.picks) == len(popular.rules.picks)
        if query.rules.picks:
            rows, scores, fits = map(np.array, zip(*query.rules.picks, strict=True))
            assert (np.diff(scores) <= 0).all() and len(set(rows)) == len(rows)
            alone = reference.batch([RankingRequest(Options(), request.events)])
            total, fit = (part[0] for part in reference.rescore(NETWORK, alone, rows[None]))
            assert scores - fits == pytest.approx(total - fit, abs=5e-3)
            assert fits == pytest.approx(request.options.price_weight * fit, abs=5e-3)


def test_the_shortlist_holds_nearly_all_that_the_head_would_put_first(demo):
    pipeline, _ = demo
    catalogue, found = pipeline.catalogue, []
    for row in range(0, len(catalogue), len(catalogue) // 30):
        request = RankingRequest(Options(k=10), views([catalogue.id(row)]))
        (query,), everything = pipeline.recommend([request]), catalogue.eligible(request.options.filter).rows
        (scores,) = pipeline.rescore(NETWORK, pipeline.batch([request]), everything[None]).total
        (exact,) = pipeline.batch([request]).queries
        exact.rules.take((each, 0, 0) for each in everything[np.argsort(-scores)].tolist())
        found.append(len({pick[0] for pick in exact.rules.picks} & {pick[0] for pick in query.rules.picks}))
    assert np.mean(found) > 9


def test_because_names_the_click_that_an_item_is_there_for(model):
    pipeline = edited(model, new={"title": "harmonica fox"}, twin={"title": "harmonica owl"})
    query = ask(pipeline, "i20", "new", "i70", explain=True, k=60)
    causes = {
        pipeline.catalogue.id(row): own[0]["item_id"]
        for (row, _, _), own in zip(query.rules.picks, query.because, strict=True)
    }
    assert [causes[item] for item in ("i21", "i71", "twin")] == ["i20", "i70", "new"]
    others = [
        RankingRequest(Options(explain=True, k=k), views(clicks))
        for k, clicks in ((3, ["i5"]), (90, ["i8", "i40"]))
    ]
    single, _, again = pipeline.recommend([*others, RankingRequest(query.options, query.events)])
    assert [own[0]["item_id"] for own in again.because] == list(causes.values())
    assert single.because == [[{"item_id": "i5", "weight": 1}]] * 3


def test_an_item_with_only_text_is_placed_by_it_and_moves_with_it(model):
    pipeline = edited(model, new={"title": "Cast iron teapot, dragon"})
    assert {*map(kind_of, listed(pipeline, "new", k=5))} == {9}
    assert "new" in listed(pipeline, "i90", k=10)
    edit(pipeline, 6.0, new={"title": "Dragon", "description": "A chess set for travel."})
    assert {*map(kind_of, listed(pipeline, "new", k=5))} == {4}
    edit(pipeline, 7.0, new={"title": None, "description": None})
    assert ask(pipeline, "new").strategy == "popular"


@settings(max_examples=15)
@given(
    st.lists(
        st.dictionaries(
            st.integers(110, 130), st.lists(st.sampled_from(["fox", "teapot", "kettles", "x"]), max_size=3)
        ),
        max_size=5,
    )
)
def test_text_signals_are_the_cosines_of_the_current_titles(model, rounds):
    pipeline = edited(model)
    for time, titles in enumerate(rounds, 6):
        edit(pipeline, time, **{f"i{row}": {"title": " ".join(words)} for row, words in titles.items()})
    catalogue, text = pipeline.catalogue, pipeline.component(TextLikeness)
    rows = np.arange(len(catalogue))
    terms = term_matrix(*(catalogue.values(field, rows) for field in ("brand", "title", "description")))
    names, columns = np.unique(np.abs(terms), return_inverse=True)
    trained = np.abs(model.tables["terms"])
    idf = np.log((len(trained) + 2) / (1 + (trained[:, :, None] == names).sum(axis=(0, 1)))) * (names > 0)
    vectors = np.zeros((len(rows), len(names)))
    np.put_along_axis(vectors, columns.reshape(terms.shape), np.where(terms < 0, MINOR_WEIGHT, 1), 1)
    vectors *= idf
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    batch = pipeline.batch([RankingRequest(Options(), views(clicks)) for clicks in (["i0", "i115"], ["i90"])])
    last, session, _ = text.columns(batch, np.tile(rows, (2, 1)))
    assert last == pytest.approx(vectors[[115, 90]] @ vectors.T, abs=1e-5)
    assert session[0] == pytest.approx((vectors[115] + 0.8 * vectors[0]) @ vectors.T / 1.8, abs=1e-5)


@pytest.mark.parametrize("heir", ["i9", "new"])
def test_a_variant_takes_its_sold_out_siblings_place(model, heir):
    pipeline = model.pipeline([Edits.of({})])
    asked = [((), {"strategy": "popular", "k": 120}), (("i1",), {}), (("i2", "i3"), {})]
    places = [listed(pipeline, *clicks, **options).index("i0") for clicks, options in asked]
    twin = {field: pipeline.catalogue.value(field, 0) for field in HEADER[1:]}
    edit(pipeline, 5.0, **{heir: twin})
    assert listed(pipeline, strategy="popular", k=120).index("i0") == places[0]
    edit(pipeline, 6.0, **{item: {"available": False} for item in {"i0", "i9"} - {heir}})
    assert [listed(pipeline, *clicks, **options).index(heir) for clicks, options in asked] == places
    edit(pipeline, 7.0, **{heir: {"group": None}})
    assert listed(pipeline, strategy="popular", k=120).index(heir) > 80


def test_a_click_on_a_new_variant_counts_as_one_on_its_product(model):
    twin = {field: model.items.table.fields[field][0] for field in HEADER[1:]}
    pipeline = edited(model, new=twin)
    assert np.allclose(ask(pipeline, "new").rules.picks, ask(pipeline, "i0").rules.picks, atol=1e-3)


def test_price_tolerance_backs_off_along_the_path(model):
    """The shopper takes dear toys and cheap kitchenware."""
    new = {
        f"{kind}-{price}": {"category": f"{kind} > New", "price": price}
        for kind in ("Toys", "Kitchen")
        for price in (5, 14)
    }
    pipeline = edited(model, **new)
    batch, rows = (
        pipeline.batch([RankingRequest(Options(), views(["i19", "i60"]))]),
        pipeline.catalogue.rows(list(new))[None],
    )
    (found,), visited = tolerances(batch, pipeline.index.paths[:, rows])
    usual = (0.8 * 0.95 + 0.05) / 1.8
    assert (
        found[::2] == pytest.approx([(0.76 + 0.1 * usual) / 0.9, (0.05 + 0.1 * usual) / 1.1], abs=1e-5)
        and not visited.any()
    )
    cheap_toy, dear_toy, cheap_pan, dear_pan = pipeline.component(PriceFit).values(batch, rows)[0]
    assert cheap_toy < dear_toy <= 0 and dear_pan < cheap_pan <= 0
    (shown,) = session_insights(pipeline, views(["Toys-14"]))["price_tolerance"]
    assert (shown["category"], shown["price"]) == ("Toys > New", 14)


a_change = st.fixed_dictionaries(
    {},
    optional={
        "title": st.sampled_from(["wooden jigsaw puzzle fox", "cast iron teapot", "zebra", None]),
        "category": st.sampled_from(["Toys > Puzzles", "Kitchen > Tea"]),
        "group": st.sampled_from(["jigsaw", None]),
        "available": st.booleans(),
    },
)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(["i0", "i1", "i90", "new"]), a_change), min_size=1, max_size=8))
def test_a_worker_that_followed_edits_ranks_as_one_that_starts_after_them(model, changes):
    following, history = model.pipeline([Edits.of({})]), []
    for time, (item, change) in enumerate(changes, 5):
        history.append(
            Edits.of({item: {name: (value, time) for name, value in (change | {"listed": True}).items()}})
        )
        following.apply(history[-1])
    restarted = model.pipeline(history)
    for clicks in (["new"], ["i0"], ["i91", "i1"]):
        first, second = (np.array(ask(each, *clicks, k=10).rules.picks) for each in (following, restarted))
        assert np.allclose(first, second, atol=1e-3)


def test_a_feed_of_titles_alone_needs_one_round_however_many_vectors_are_equal(monkeypatch):
    titles = [f"{title} size{number}" for number in range(20) for _, title, *_ in feed_rows()]
    items = TrainingItems(ItemTable([*map(str, range(len(titles)))], {"title": titles}))
    fitting = Fitting(Sessions.none(), items, settings_for("default", 0, False, {}), torch.device("cpu"))
    pipeline, sizes = validate_and_fit(fitting).model.pipeline(), []
    score = pipeline.score
    monkeypatch.setattr(pipeline, "score", lambda *asked: sizes.append(asked[2]) or score(*asked))
    assert all(titles[int(item)].startswith("wooden jigsaw puzzle") for item in listed(pipeline, "0", k=10))
    assert len(sizes) == 1
