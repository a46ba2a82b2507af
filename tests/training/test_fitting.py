from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pasbr.data.items import ItemTable
from pasbr.model.config import ModelConfig
from pasbr.model.network.engine import as_tensors
from pasbr.model.network.network import Network
from pasbr.model.network.trained import TrainedModel, TrainingItems
from pasbr.model.ranking.signals.popularity import Popularity
from pasbr.training.evaluation.ranking import MISS, rank_sessions
from pasbr.training.fit.batches import Batches
from pasbr.training.fit.finishing import count_tables, finished, uncentred
from pasbr.training.fit.negatives import NegativeSampler
from pasbr.training.fit.trainer import Trainer
from pasbr.training.settings import PRESETS
from support.models import bare_items, sessions_of, some_sessions

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
ITEMS = TrainingItems(ItemTable([f"item-{row}" for row in range(41)], {}))


def planted(count, seed):
    """The third click follows from the first, whatever came between."""
    random = np.random.default_rng(seed)
    return sessions_of(
        [[first, random.integers(10, 30), first + 30] for first in random.integers(0, 10, count)]
    )


def trained(preset="default", device="cpu", fixed_shapes=None, **changes):
    small = {"width": 16, "epochs": 3, "batch_size": 64, "learning_rate": 0.01, "max_clicks": 4}
    settings = PRESETS[preset].changed(small | changes)
    sessions = planted(1000, 0)
    trainer = Trainer(sessions, ITEMS, settings, torch.device(device), fixed_shapes=fixed_shapes)
    for _ in range(settings.fit.epochs):
        assert sum(trainer.epoch()) == 2000
    return finished(trainer.model(), sessions, count_tables(sessions, ITEMS.table, settings.model), settings)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"preset": "paper"},
        {"negatives": 16},
        {"fixed_shapes": True},
        pytest.param({"device": "cuda"}, marks=needs_gpu),
    ],
    ids=str,
)
def test_training_learns_a_planted_pattern(options):
    ranking = rank_sessions(trained(**options).pipeline(), planted(200, 1), ITEMS.table)
    assert (ranking.ranks[ranking.samples.lengths == 2] == 1).mean() > 0.95


def test_the_same_seed_gives_the_same_model_and_another_does_not():
    first, again, other = (trained(epochs=1, seed=seed) for seed in (3, 3, 4))
    assert np.array_equal(first.id_embeddings, again.id_embeddings) and not np.array_equal(
        first.id_embeddings, other.id_embeddings
    )
    assert all(map(torch.equal, first.network.parameters(), again.network.parameters()))
    assert not first.id_embeddings[40].any(), "An item that no session clicked has no ID embedding."


@given(some_sessions, st.integers(1, 6), st.integers(1, 9), st.booleans())
def test_an_epoch_holds_every_prefix_once(lists, max_clicks, batch_size, shared):
    expected = Counter(
        (tuple(session[:end][-max_clicks:]), session[end])
        for session in lists
        for end in range(1, len(session))
    )
    found = Counter()
    batches = Batches(sessions_of(lists), max_clicks, shared=shared)
    for batch in batches.epoch(batch_size, 2.0, np.random.default_rng(0)):
        for row, end, target in zip(batch.rows, batch.ends, batch.targets, strict=True):
            clicks = [key for key in batch.keys[row].tolist() if key >= 0]
            found[tuple(clicks[: end + 1]), target] += 1
            later = clicks[end + 1 :]
            assert len(set(clicks)) == len(set(clicks[: end + 1])) + len(later), (
                "Later clicks must be new items."
            )
    assert found == expected


def test_negatives_are_distinct_and_come_at_their_stated_probabilities():
    sampler = NegativeSampler(np.array([10_000, 500, *range(30)]), 8, np.random.default_rng(0))
    draws = np.array([sampler.draw() for _ in range(4000)])
    assert all(len(set(draw)) == 8 for draw in draws.tolist())
    np.testing.assert_allclose(np.bincount(draws.ravel()) / 4000, np.exp(sampler.log_q), atol=0.03)


def test_popularity_favours_what_is_recent_and_ignores_reloads():
    popularity = Popularity.count(
        sessions_of([[0]] * 60 + [[1]] * 30 + [[2] * 500]), bare_items(4), ModelConfig()
    )["popularity"]
    assert np.argsort(-popularity).tolist() == [1, 0, 2, 3]


def test_an_unknown_click_is_left_out_of_the_prefix_and_still_counts_as_a_target():
    items = ItemTable(["item-4", "item-15", "item-34", "stranger"], {})
    ranking = rank_sessions(trained().pipeline(), sessions_of([[0, 1, 3, 2]]), items)
    assert ranking.ranks.tolist()[1:] == [MISS, 1]


def test_centring_keeps_every_trained_vector_and_puts_a_new_item_among_its_category():
    items = TrainingItems(ItemTable(ITEMS.table.ids, {"category": [*"ab" * 20, "a"]}))
    embeddings = np.random.default_rng(0).normal(0, 0.1, (41, 8)).astype(np.float32)
    embeddings[0::2, 0] += 1
    embeddings[40] = 0
    model = TrainedModel(Network(ModelConfig(width=8), 3), items, embeddings)
    centred = finished(model, planted(1000, 0), {}, PRESETS["default"].changed({"width": 8}))
    before, after = (each.network.embed(as_tensors(each.features())) for each in (model, centred))
    torch.testing.assert_close(after[:40], before[:40])
    assert ((after[0:40:2] @ after[40]) > (before[0:40:2] @ before[40])).all()
    np.testing.assert_allclose(uncentred(centred).id_embeddings, embeddings, atol=1e-6)
