import pytest
import torch

from pasbr.model.features import CandidateFeatures, ItemFeatures
from pasbr.model.network.tolerance import Tolerances
from support.models import padded, random_network

# A cheap and a dear item of category 1, a dear one of category 2, one without a price, and one of category 3.
ITEMS = ItemFeatures(
    torch.ones(5, 8),
    torch.tensor([1, 1, 2, 2, 3]),
    torch.tensor([2, 10, 9, 0, 6]),
    torch.tensor([0.1, 0.9, 0.8, -1, 0.5]),
)
NETWORK = random_network()


def tolerances(session):
    return Tolerances.of(
        padded([session]), torch.tensor([len(session) - 1]), ITEMS.category, ITEMS.percentile, 5
    )


def price_fit(session):
    candidates = CandidateFeatures(
        *(column.unsqueeze(0) for column in (ITEMS.id_embedding, ITEMS.category, ITEMS.percentile))
    )
    return NETWORK.head.price_fit(tolerances(session), candidates)[0].tolist()


def test_tolerance_is_per_category_and_leans_on_the_whole_session():
    found = tolerances([0, 3, 2])
    usual = (0.64 * 0.1 + 0.8) / 1.64
    expected = [usual, (0.064 + 0.1 * usual) / 0.74, (0.8 + 0.1 * usual) / 1.1, usual, usual]
    assert found.percentiles[0].tolist() == pytest.approx(expected)
    assert found.visited[0].tolist() == [0, 1, 1, 0, 0]


def test_price_fit_is_zero_at_the_tolerance_and_for_an_unknown_price():
    at_tolerance, dearer, _, unknown, _ = price_fit([0])
    assert (at_tolerance, unknown) == (pytest.approx(0, abs=1e-6), 0)
    assert dearer < 0


def test_a_session_without_prices_tolerates_everything():
    assert price_fit([3]) == [0] * 5
