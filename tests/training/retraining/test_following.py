"""Settings follow the data in retraining, but for those that the user chose."""

import time

import pytest

from pasbr.data.edits import Edits
from pasbr.home.edits import add_edits
from pasbr.training.settings import PRESETS, for_density
from support.versions import copy_version


def set_prices(shop, price_of):
    add_edits(
        shop.home, [Edits.of({f"i{item}": {"price": (price_of(item), time.time())} for item in range(120)})]
    )


def without_chosen_keys(shop, **model):
    """Make the live manifest one that does not name them."""
    config = shop.home.open().manifest.model.model_copy(update={"price_emphasis": 1.5} | model)
    shop.home.promote(copy_version(shop.home, chosen=None, model=config))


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
        without_chosen_keys(small_shop, price_emphasis=2.0, neighbour_weight=0.37)
    weight = small_shop.home.open().manifest.model.neighbour_weight
    small_shop.click(small_shop.rows(800, seed=1))
    (new,) = small_shop.retrain()
    ruled = for_density(PRESETS["default"], (new.data["events"] - new.data["sessions"]) / 120)
    assert new.model.item_dropout == ruled.model.item_dropout != first.model.item_dropout
    assert new.model.neighbour_weight != weight
    assert new.centred and not first.centred
    assert (new.model.dropout, new.training["trend"], new.model.price_emphasis) == (0.05, 0.2, 2)
    assert new.training["learning_rate"] == 0.02
