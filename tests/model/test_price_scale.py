import numpy as np
import pytest

from pasbr.model.vocabulary import Vocabulary

CATEGORIES, PRICES = ["tea"] * 4 + ["tv"] * 3, [2, 4, 4, 8, 300, 900, None]
VOCABULARY = Vocabulary(CATEGORIES, PRICES)


def describe(category, price):
    items = VOCABULARY.features(np.zeros((1, 2), np.float32), [category], [price])
    return items.percentile[0], items.level[0]


def test_a_percentile_is_the_mid_rank_inside_the_category():
    items = VOCABULARY.features(np.zeros((7, 2), np.float32), CATEGORIES, PRICES)
    assert items.percentile.tolist() == [0.125, 0.5, 0.5, 0.875, 0.25, 0.75, -1]
    assert items.level.tolist() == [2, 6, 6, 9, 3, 8, 0]


@pytest.mark.parametrize(
    ("category", "price", "percentile", "level"),
    [
        ("tv", 600, 0.5, 6),
        ("tea", 600, 1, 10),
        ("tea", 0, 0, 1),
        ("new", 8, 3.5 / 6, 6),
        ("tea", None, -1, 0),
    ],
)
def test_a_new_price_is_ranked_on_the_frozen_scale(category, price, percentile, level):
    assert describe(category, price) == (pytest.approx(percentile), level)


def test_a_percentile_turns_back_into_money_within_the_category():
    assert [VOCABULARY.scale.price_at("tv", percentile) for percentile in (-0.1, 0.5, 1)] == [300, 600, 900]


def test_a_new_or_tiny_category_is_ranked_within_the_level_above_it():
    categories, prices = (
        ["Home > Cups"] * 5 + ["Home > Jugs"] + ["Audio"] * 6,
        [1, 2, 3, 4, 5, 6, *range(100, 106)],
    )
    asked = np.zeros((3, 2), np.float32), ["Home > Jugs", "Home > Bowls > Deep", "Home > Cups"], [6, 1, 1]
    items = Vocabulary(categories, prices).features(*asked)
    assert items.percentile.tolist() == pytest.approx([5.5 / 6, 0.5 / 6, 0.5 / 5])
    assert items.category[1] == items.category[2]
    flat = Vocabulary(categories, prices, follows_paths=False).features(*asked)
    assert flat.percentile.tolist() == pytest.approx([0.5, 0.5 / 12, 0.5 / 5]) and flat.category[1] == 0
