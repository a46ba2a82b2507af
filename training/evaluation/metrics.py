"""HR, MRR and NDCG from the targets' ranks, in percent."""

import numpy as np

CUTOFFS = (5, 10, 20)


def gains(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric's value for each sample."""
    discounts = {"hr": np.ones(len(ranks)), "mrr": 1 / ranks, "ndcg": 1 / np.log2(ranks + 1.0)}
    return {
        f"{name}@{cutoff}": 100 * discount * (ranks <= cutoff)
        for name, discount in discounts.items()
        for cutoff in CUTOFFS
    }


def metrics(ranks: np.ndarray) -> dict[str, float | None]:
    """`samples`, and each metric's mean; None without samples."""
    means = {
        name: round(float(each.mean()), 2) if len(ranks) else None for name, each in gains(ranks).items()
    }
    return {"samples": len(ranks)} | means
