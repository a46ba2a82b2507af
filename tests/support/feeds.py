"""A small shop's feed, whose titles tell its kinds of product apart, and shoppers who keep to a kind."""

import numpy as np

KINDS = {
    "Toys > Puzzles": ["wooden jigsaw puzzle", "metal brain teaser", "magnetic maze board"],
    "Toys > Games": ["family card game", "travel chess set", "giant tumble tower"],
    "Kitchen > Baking": ["paper cake cases", "steel muffin tray", "silicone pastry brush"],
    "Kitchen > Tea": ["cast iron teapot", "glass infuser mug", "bamboo matcha whisk"],
}
MOTIFS = ["fox", "owl", "whale", "comet", "tulip", "cactus", "robot", "castle", "island", "violin"]
TITLES = [(category, title) for category, titles in KINDS.items() for title in titles]
HEADER = "item_id", "title", "brand", "category", "price", "group"


def feed_rows():
    """Item `i37` is of kind 3 and has motif 7."""
    return [
        (
            f"i{10 * kind + number}",
            f"{title} {motif}",
            f"maker{(kind + number) % 7}",
            category,
            5.0 + number,
            None,
        )
        for kind, (category, title) in enumerate(TITLES)
        for number, motif in enumerate(MOTIFS)
    ]


def kind_of(item_id):
    return int(item_id[1:]) // 10


def visits(count, seed=0):
    """Sessions of three items of one kind, the first motifs most often."""
    random, shares = np.random.default_rng(seed), 0.7 ** np.arange(10)
    return [
        [10 * kind + number for number in random.choice(10, 3, replace=False, p=shares / shares.sum())]
        for kind in random.integers(len(TITLES), size=count)
    ]
