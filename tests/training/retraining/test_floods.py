"""A few sessions, a burst of alike ones and a crawler's, none of which may take the model over."""

import pytest

from pasbr.data.events import views
from pasbr.model.network.trained import TrainedModel
from pasbr.model.ranking.request import Options, RankingRequest


def places(shop):
    """For a page and an item, the item's place in the live model's list there."""
    pipeline = TrainedModel.load(shop.home.open()).pipeline()

    def place(page, item):
        (query,) = pipeline.recommend([RankingRequest(Options(k=500), views([page]))])
        return [row for row, _, _ in query.rules.picks].index(pipeline.catalogue.row(item)) + 1

    return place


def sessions(name, count, *items):
    return [(f"{name}-{number}", item) for number in range(count) for item in items]


def test_a_handful_of_sessions_do_not_outweigh_hundreds_but_dozens_are_heard(small_shop):
    fans = [(f"fan-{number}", item) for number in range(200) for item in ("i0", f"i{1 + number % 9}")]
    small_shop.train([*fans, *small_shop.rows()], promote=True)
    small_shop.click(sessions("few", 6, *["i0", "i60"] * 4))
    small_shop.retrain()
    assert places(small_shop)("i0", "i60") > 12  # the nine that follow it, and the three that lead to it
    small_shop.click(sessions("many", 60, "i0", "i60"))
    small_shop.retrain()
    assert places(small_shop)("i0", "i60") <= 10  # with the nine that hundreds showed


def test_a_burst_stays_out_of_unrelated_lists_and_the_verdict_covers_older_traffic(small_shop):
    small_shop.click(sessions("burst", 500, "i0", "i60"))
    (new,) = small_shop.retrain()
    place = places(small_shop)
    assert new.gate.passed and "Older traffic is served no worse" in " ".join(new.gate.reasons)
    assert place("i0", "i60") <= 3
    assert min(place(f"i{page}", "i60") for page in (*range(15, 45), *range(75, 105))) > 10


CRAWLER = [(f"crawler-{number}", f"i{number % 20}") for number in range(20_000)]


def learned(manifest):
    """The hashes of all that a version serves from."""
    return {name: digest for name, digest in manifest.files.items() if not name.endswith((".html", ".onnx"))}


def test_one_click_sessions_in_a_log_change_nothing(small_shop):
    plain = small_shop.home.open().manifest
    crawled = small_shop.home.open(small_shop.train([*small_shop.rows(), *CRAWLER]).version).manifest
    assert learned(crawled) == learned(plain) and crawled.metrics == plain.metrics


def test_served_one_click_sessions_stay_out_of_retraining(small_shop):
    before = small_shop.home.open().tables["popularity"]
    small_shop.click([*small_shop.rows(5, seed=1), *CRAWLER[:3000]])
    (new,) = small_shop.retrain()
    assert (new.data["new_sessions"], new.data["served_events"]) == (5, 20)
    assert small_shop.home.open(new.version).tables["popularity"] == pytest.approx(before, abs=2)
