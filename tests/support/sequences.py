"""Small logs written as sequences, for the tests of contexts."""

import re

import numpy as np

from pasbr.data.items import ItemTable
from pasbr.data.log import Log, Sessions
from pasbr.model.contexts.steps import elements_of

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def log_of(*sessions, times=None, **columns):
    """Each session is text such as `a (b3 c) d`: an item is a letter with its quantity, and an order is in brackets.

    `times` has one value for each session.
    """
    items, quantities, baskets, offsets = [], [], [], [0]
    for session in sessions:
        for element in re.findall(r"\(.*?\)|\w+", session):
            basket = len(items) if element.startswith("(") else -1
            for letter, quantity in re.findall(r"([a-z])(\d*)", element):
                items.append(LETTERS.index(letter))
                quantities.append(int(quantity or 1))
                baskets.append(basket)
        offsets.append(len(items))
    return Log(
        Sessions(np.array(items, np.int32), np.array(offsets)),
        ItemTable(list(LETTERS), {}),
        times=None if times is None else np.repeat(np.array(times, float), np.diff(offsets)),
        quantities=np.array(quantities, np.float32),
        baskets=np.array(baskets, np.int32),
        **columns,
    )


def written(steps):
    """A pattern as text such as `a (b c)`."""
    elements = [" ".join(LETTERS[item] for item in element) for element in elements_of(steps.tolist())]
    return " ".join(f"({element})" if " " in element else element for element in elements)
