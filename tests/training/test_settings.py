from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pasbr.common.errors import PasbrError
from pasbr.common.progress import SILENT
from pasbr.data.counting import co_visits, session_counts
from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.model.config import ModelConfig
from pasbr.model.network.trained import TrainingItems
from pasbr.model.ranking.signals.trend import Trend
from pasbr.training.evaluation.ranking import rank_sessions
from pasbr.training.fit.embeddings import pulled_together
from pasbr.training.fit.epochs import run_epochs
from pasbr.training.fit.finishing import count_tables, finished
from pasbr.training.fit.runs import Fitting, validate
from pasbr.training.fit.trainer import Trainer
from pasbr.training.settings import PRESETS, for_density, for_sessions, settings_for
from support.models import bare_items, sessions_of

CPU = torch.device("cpu")
ITEMS = TrainingItems(ItemTable([str(row) for row in range(41)], {}))
SMALL = {"width": 8, "layers": 1, "epochs": 1, "batch_size": 256, "recency": 0}


def validated(sessions, settings, items=ITEMS):
    return validate(Fitting(sessions, items, for_sessions(settings, sessions), CPU))


def trends(sessions, item_count):
    return Trend.count(sessions, bare_items(item_count), ModelConfig())["trend"]


def shifting_fashion():
    """Sessions go from items 0 to 9 on to items 10 to 19, but lately to 20 to 29."""
    clicks = np.random.default_rng(0).integers([0, 10], [10, 20], (3000, 2))
    clicks[2400:, 1] += 10
    return sessions_of(clicks)


@pytest.mark.parametrize(("samples", "batch_size"), [(10, 32), (10_000, 64), (135_000, 512), (10**7, 1024)])
def test_batches_grow_with_the_log(samples, batch_size):
    assert settings_for("default", samples, True, {}).fit.batch_size == batch_size


def test_the_paper_preset_follows_no_rule():
    assert settings_for("paper", 100, True, {}) == PRESETS["paper"]


def test_price_fit_is_on_wherever_there_are_prices():
    assert settings_for("default", 100, True, {}).model.price_fit
    assert not settings_for("default", 100, False, {}).model.price_fit


def test_sparse_logs_get_fewer_epochs_and_dense_ones_little_item_dropout():
    sparse, usual, dense = (for_density(PRESETS["default"], density) for density in (1, 15, 1000))
    assert usual == PRESETS["default"].changed({"neighbour_pull": 1})
    assert (sparse.fit.epochs, sparse.model.item_dropout) == (2, 0.3)
    assert dense.model.item_dropout == 0.05


@given(st.integers(1, 10**9), st.floats(0.01, 1e7))
def test_the_users_settings_beat_every_rule(samples, density):
    changes = {"epochs": "7", "batch_size": "5", "item_dropout": "0.5"}
    settings = for_density(settings_for("default", samples, True, changes), density)
    assert (settings.fit.epochs, settings.fit.batch_size, settings.model.item_dropout) == (7, 5, 0.5)
    assert settings.chosen == set(changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"epoch": "3"}, "no setting 'epoch'"), ({"epochs": "0"}, "epochs=0"), ({"trend": "nan"}, "trend=nan")],
)
def test_a_wrong_setting_is_named(changes, message):
    with pytest.raises(PasbrError, match=message):
        settings_for("default", 100, True, changes)


def test_an_item_counts_once_a_session_and_not_for_a_lone_click():
    assert session_counts(sessions_of([[0, 0, 1], [2], [1, 3]]), 5).tolist() == [1, 2, 0, 1, 0]


def test_trends_tell_rising_from_steady_and_fading():
    lists = [[other, int(other >= 504), other + 1000, 2] for other in range(4, 1004)]
    fading, rising, steady, unseen = trends(sessions_of(lists), 2004)[:4]
    assert fading < -2 and unseen == 0
    assert (rising, steady) == pytest.approx((np.log(2), 0), abs=0.05)


def test_a_session_counts_once_for_a_pair_and_for_a_trend():
    once, often = (sessions_of([[2, 3]] * 20 + [[0, 1] * times]) for times in (1, 4))
    assert (co_visits(often, 4, 20) != co_visits(once, 4, 20)).nnz == 0
    assert trends(often, 4) == pytest.approx(trends(once, 4))


def test_held_out_sessions_decide_the_price_emphasis():
    """Shoppers have always kept to their price. Either the newest still do, or they do not."""
    items = TrainingItems(ItemTable(ITEMS.table.ids, {"price": [*range(1, 42)], "category": ["a"] * 41}))
    random = np.random.default_rng(0)
    near = (random.integers(41, size=(3000, 1)) + random.integers(-2, 3, (3000, 2))).clip(0, 40)
    far = np.r_[near[:2700], random.integers(41, size=(300, 2))]

    def emphasis(clicks, **changes):
        settings = settings_for("default", 3000, True, SMALL | changes)
        model = validated(sessions_of(clicks), settings, items).model
        return model.config.price_emphasis * model.head.price_factors[1].item()

    assert emphasis(far) < 0.5 and emphasis(near) > 1
    assert emphasis(far, price_emphasis=1.5) == 1.5


def test_validation_follows_a_fashion_and_its_settings_give_its_network_again():
    settings = for_sessions(settings_for("default", 3000, False, SMALL), shifting_fashion())
    found = validated(shifting_fashion(), settings)
    assert (found.ranking.ranks <= 10).mean() > 0.9
    fitted, _ = run_epochs(Trainer(found.older, ITEMS, settings, CPU), "again", SILENT)
    again = finished(fitted, found.older, count_tables(found.older, ITEMS.table, fitted.config), settings)
    first, second = (
        rank_sessions(replace(model, head=found.model.head).pipeline(), found.held_out, ITEMS.table)
        for model in (found.model, again)
    )
    assert np.array_equal(first.top, second.top)
    assert not again.id_embeddings[40].any()


def test_validation_keeps_the_weights_that_the_user_set():
    settings = settings_for("default", 3000, False, SMALL | {"trend": 0, "novelty": 0, "repeat_shift": 1})
    model, names = validated(shifting_fashion(), settings).model, ("trend", "novelty", "repeat")
    columns = [model.signals.index(name) for name in names]
    assert (
        [model.weights[name] for name in names]
        == [0, 0, 1]
        == pytest.approx(model.head.direct[columns].tolist())
    )
    assert model.head.hidden.any() and not model.head.hidden[:, columns].any()


def test_the_head_learns_pairs_that_the_network_cannot_and_validation_does_not_flatter_it():
    """Each of 40 items has its own follower, which a narrow network cannot learn in a few steps."""
    firsts = np.random.default_rng(0).integers(40, size=1500)
    paired = sessions_of(np.c_[firsts, (firsts + 7) % 40])
    unrelated = sessions_of(np.c_[firsts, np.random.default_rng(1).integers(40, size=1500)])
    settings = settings_for("default", 1500, False, SMALL | {"learning_rate": 1e-5, "smoothed_start": 0})
    strong, weak = (validated(each, settings) for each in (paired, unrelated))
    assert (strong.ranking.ranks == 1).mean() > 0.95
    fitted_on = rank_sessions(weak.model.pipeline(), weak.held_out, ITEMS.table)
    assert (1 / weak.ranking.ranks).mean() < (1 / fitted_on.ranks).mean()
    assert np.array_equal(weak.ranking.samples.sessions, fitted_on.samples.sessions)
    assert np.array_equal(weak.ranking.samples.clicks[weak.ranking.samples.ends], weak.held_out.items[::2])


def test_a_rare_item_is_pulled_further_towards_its_neighbour_and_keeps_its_length():
    embeddings = np.array([[2, 0], [0, 3], [0, 0]], np.float32)
    counts = co_visits(Sessions(np.array([0, 1, 2], np.int32), np.array([0, 3])), 3, 1)
    rare, common, unseen = pulled_together(embeddings, counts, np.array([0, 135, 0]), pull=1.0)
    assert rare == pytest.approx([2**0.5, 2**0.5]) and not unseen.any()
    assert (common[0] / common[1], np.linalg.norm(common)) == pytest.approx((0.1, 3))
