"""Settings follow the data in retraining, but for those that the user chose."""

import time

import pytest

from pasbr.data.edits import Edits
from pasbr.home.edits import add_edits
from pasbr.model.network.engine import load_head
from pasbr.training.settings import PRESETS, for_density
from support.versions import copy_version


def set_prices(shop, price_of):
    add_edits(
        shop.home, [Edits.of({f"i{item}": {"price": (price_of(item), time.time())} for item in range(120)})]
    )


def without_chosen_keys(shop, price_emphasis=1.5, **weights):
    """Make the live manifest one that does not name them."""
    live = shop.home.open()
    config = live.config.model_copy(update={"price_emphasis": price_emphasis})
    shop.home.promote(copy_version(shop.home, chosen=None, model=config, head=live.weights | weights))


@pytest.mark.parametrize("names_chosen", [True, False])
def test_price_fit_comes_and_goes_with_the_prices(small_shop, names_chosen):
    if not names_chosen:
        without_chosen_keys(small_shop)
    set_prices(small_shop, lambda item: 1.0 + item)
    (priced,) = small_shop.retrain()
    assert priced.model.price_fit and priced.model.price_emphasis == 1
    assert small_shop.home.live_version() == priced.version and small_shop.retrain() == []
    set_prices(small_shop, lambda _: None)
    (bare,) = small_shop.retrain()
    assert not bare.model.price_fit


@pytest.mark.parametrize("names_chosen", [True, False])
def test_rules_and_fits_follow_the_data_but_for_chosen_keys(small_shop, names_chosen):
    first = small_shop.train(small_shop.rows(), promote=True, dropout=0.05, trend=0.2, price_emphasis=2)
    if not names_chosen:
        without_chosen_keys(small_shop, price_emphasis=2.0, neighbours=0.37)
    head = load_head(small_shop.home.open())
    small_shop.click(small_shop.rows(800, seed=1))
    (new,) = small_shop.retrain()
    ruled = for_density(PRESETS["default"], (new.data["events"] - new.data["sessions"]) / 120)
    assert new.model.item_dropout == ruled.model.item_dropout != first.model.item_dropout
    assert load_head(small_shop.home.open(new.version)).evidence > head.evidence > 0
    assert new.centred and not first.centred
    assert (new.model.dropout, new.head["trend"], new.model.price_emphasis) == (0.05, 0.2, 2)
    assert new.training["learning_rate"] == 0.02
