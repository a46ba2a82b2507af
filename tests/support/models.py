"""Small untrained models, whose every weight is random enough to matter."""

import numpy as np
import torch
from hypothesis import strategies as st

from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.model.config import ModelConfig
from pasbr.model.features import ItemFeatures
from pasbr.model.network.network import Network
from pasbr.model.vocabulary import price_levels

ITEMS, CATEGORIES = 40, 5
PAPER = {"architecture": "paper", "price_fit": False}

# Few distinct items, so that most sessions have many repeats.
a_session = st.integers(1, ITEMS).flatmap(
    lambda kinds: st.lists(st.integers(0, kinds - 1), min_size=1, max_size=20)
)
some_sessions = st.lists(a_session, min_size=1, max_size=5)


def random_network(**config):
    torch.manual_seed(0)
    network = (
        Network(ModelConfig(**{"width": 8, "layers": 2} | config), CATEGORIES).eval().requires_grad_(False)
    )
    for weights in network.parameters():
        weights += 0.1 * torch.randn_like(weights)
    return network


def random_items(width=8):
    random = np.random.default_rng(0)
    percentiles = np.where(random.random(ITEMS) < 0.2, -1, random.random(ITEMS)).astype(np.float32)
    embeddings = random.normal(0, 0.3, (ITEMS, width)).astype(np.float32)
    return ItemFeatures(
        *map(
            torch.tensor,
            (embeddings, random.integers(0, CATEGORIES, ITEMS), price_levels(percentiles), percentiles),
        )
    )


def padded(sessions, width=0):
    width = max(width, *map(len, sessions))
    return torch.tensor([session + [-1] * (width - len(session)) for session in sessions])


def bare_items(count):
    return ItemTable([*map(str, range(count))], {})


def sessions_of(lists):
    return Sessions(np.concatenate(lists).astype(np.int32), np.cumsum([0, *map(len, lists)]))
