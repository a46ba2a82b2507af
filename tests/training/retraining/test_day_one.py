"""From a feed alone to a model of the shop's clicks."""

import csv

import pytest
import torch

from pasbr.common.errors import PasbrError
from pasbr.data.events import views
from pasbr.data.readers import read_feed
from pasbr.model.network.trained import TrainedModel
from pasbr.model.ranking.request import Options, RankingRequest
from pasbr.training.from_scratch import train_version
from support.feeds import HEADER, feed_rows, visits


def from_feed(shop, rows, preset="default", promote=False):
    with (shop.folder / "feed.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    options = {"preset": preset, "changes": {"width": 16}, "device": torch.device("cpu"), "promote": promote}
    return train_version(read_feed(shop.folder / "feed.csv"), shop.home, **options)


def clicks(count, seed):
    return [
        (f"s{seed}-{number}", f"i{item}")
        for number, visit in enumerate(visits(count, seed))
        for item in visit
    ]


def hit_rate(shop):
    """Of the live model's top 10 on fresh sessions. Ten items are of the session's kind."""
    pipeline, sessions = TrainedModel.load(shop.home.open()).pipeline(), visits(300, seed=99)
    queries = pipeline.recommend(
        [RankingRequest(Options(k=10), views([f"i{visit[0]}"])) for visit in sessions]
    )
    rows = pipeline.catalogue.rows([f"i{visit[1]}" for visit in sessions])
    return (
        sum(row in [pick[0] for pick in query.rules.picks] for row, query in zip(rows, queries, strict=True))
        / 300
    )


def test_retraining_takes_over_from_a_feed_with_no_cliff(small_shop):
    from_feed(small_shop, [HEADER, *feed_rows()], promote=True)
    assert small_shop.retrain() == [] and (first := hit_rate(small_shop)) > 0.9
    restarts = []
    for seed, count in enumerate([1, 6, 30, 10, 400]):
        small_shop.click(clicks(count, seed))
        (new,) = small_shop.retrain()
        assert small_shop.home.live_version() == new.version and hit_rate(small_shop) > first - 0.05
        restarts.append(new.lineage.restarted_with)
    assert restarts[:4] == [2, 14, 74, 74] and restarts[4] > 800
    assert new.contexts["segments"]
    assert new.lineage.records["hr@20"].least_lead > 0 and small_shop.home.open().id_embeddings.any()


def test_a_feed_does_not_replace_a_model_of_clicks(small_shop):
    live = small_shop.home.live_version()
    with pytest.raises(PasbrError, match="pasbr items import"):
        from_feed(small_shop, [HEADER, *feed_rows()])
    assert small_shop.home.live_version() == live


def test_a_model_of_a_feed_gives_way_to_a_new_feed_and_to_a_real_log_but_not_to_three_clicks(small_shop):
    feed = [HEADER, *feed_rows()]
    from_feed(small_shop, feed, promote=True)
    assert from_feed(small_shop, feed[:-1]).version == small_shop.home.live_version()
    with pytest.raises(PasbrError, match="learned nothing"):
        small_shop.train(clicks(1, 0))
    assert small_shop.train(clicks(500, 0), items=feed).version == small_shop.home.live_version()


@pytest.mark.parametrize(
    ("rows", "preset", "message"),
    [
        ([("item_id", "price"), ("a", 1), ("b", 2)], "default", "need titles"),
        ([("item_id", "title", "available"), ("a", "Mug", "false")], "default", "nothing to recommend"),
        ([("item_id", "title"), ("a", "Mug")], "paper", "Only the default"),
    ],
)
def test_a_feed_that_cannot_work_is_refused(small_shop, rows, preset, message):
    with pytest.raises(PasbrError, match=message):
        from_feed(small_shop, rows, preset)
