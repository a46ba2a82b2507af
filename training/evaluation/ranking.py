"""Where a model ranks the next click of every prefix, among the whole catalogue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...common.errors import PasbrError
from ...common.memory import reuse_freed_memory
from ...data.log import Log, Sessions
from ...model.bundle import Bundle
from ...model.features import Candidates, Encoding, ItemFeatures
from ...model.network.trained import TrainedModel, as_tensors
from ...model.ranking.signals.neighbours import Bonuses, neighbour_bonuses
from ...model.vocabulary import is_readable
from ..fit.batches import Indexes, key_matrix
from .metrics import metrics

# From a padded matrix of item rows to blocks of its sessions' scores for the whole catalogue, in order.
Scorer = Callable[[Indexes], Iterator[Tensor]]

TOP = 20
MISS = np.iinfo(np.int32).max
PREFIXES_AT_ONCE = 1024
SCORES_AT_ONCE = 2**21  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Samples:
    """Every prefix of some sessions with its next click. Prefix i is `clicks[begins[i] : ends[i] + 1]`."""

    clicks: NDArray[np.int32]  # the events that the model can read
    begins: Indexes
    ends: Indexes  # before `begins` where it can read none
    targets: Indexes
    sessions: Indexes  # each sample's session
    lengths: Indexes  # its prefix's length, before anything is left out
    is_repeat: NDArray[np.bool_]  # whether the target is in that whole prefix

    @classmethod
    def of(cls, sessions: Sessions, readable: NDArray[np.bool_], max_clicks: int) -> "Samples":
        items = sessions.items
        session_of = np.repeat(np.arange(len(sessions)), sessions.lengths)
        starts = sessions.offsets[session_of]
        events = np.flatnonzero(np.arange(len(items)) > starts)
        read_before = np.r_[0, readable[items].cumsum()]
        ends = read_before[events] - 1
        is_repeat = np.ones(len(items), bool)
        is_repeat[np.unique(session_of * len(readable) + items, return_index=True)[1]] = False
        return cls(
            clicks=items[readable[items]],
            begins=np.maximum(read_before[starts[events]], ends + 1 - max_clicks),
            ends=ends,
            targets=items[events].astype(np.int64),
            sessions=session_of[events],
            lengths=events - starts[events],
            is_repeat=is_repeat[events],
        )

    def __len__(self) -> int:
        return len(self.targets)


@dataclass(frozen=True)
class Ranking:
    samples: Samples
    ranks: NDArray[np.int32]  # the target's, from 1, with ties against it; MISS where it cannot be returned
    top: NDArray[np.int32] | None  # [samples, TOP or fewer] the best items


def rank_samples(
    samples: Samples,
    scorer: Scorer,
    popularity: np.ndarray,
    offered: NDArray[np.bool_],
    keep_top: bool = False,
) -> Ranking:
    """A prefix with nothing readable gets the popular items, as it does in the service."""
    can_return = np.isin(samples.targets, np.flatnonzero(offered))
    targets = np.where(can_return, samples.targets, 0)
    ranks = np.zeros(len(samples), np.int32)
    top = np.zeros((len(samples), min(TOP, int(offered.sum()))), np.int32) if keep_top else None
    withheld = torch.from_numpy(np.flatnonzero(~offered))

    has_prefix = samples.ends >= samples.begins
    popular = np.where(offered, popularity, -np.inf)
    ranks[~has_prefix] = len(popular) - np.sort(popular).searchsorted(popular[targets[~has_prefix]])
    if top is not None:
        top[~has_prefix] = np.argsort(-popular, kind="stable")[: top.shape[1]]

    waiting = np.flatnonzero(has_prefix)
    for first in range(0, len(waiting), PREFIXES_AT_ONCE):
        chosen = waiting[first : first + PREFIXES_AT_ONCE]
        for scores in scorer(key_matrix(samples.clicks, samples.begins[chosen], samples.ends[chosen])):
            block, chosen = chosen[: len(scores)], chosen[len(scores) :]
            scores.index_fill_(1, withheld.to(scores.device), -torch.inf)
            if top is not None:
                top[block] = scores.topk(top.shape[1]).indices.cpu().numpy()
            of_target = scores.gather(1, torch.as_tensor(targets[block], device=scores.device).unsqueeze(1))
            # Counting what is below the target makes a score that is not a number a miss.
            ranks[block] = len(offered) - scores.lt_(of_target).sum(1).cpu().numpy()
    return Ranking(samples, np.where(can_return, ranks, MISS).astype(np.int32), top)


def bonuses_for(model: TrainedModel, keys: Indexes) -> Bonuses:
    is_click = keys >= 0
    return neighbour_bonuses(model.neighbours, keys[is_click], is_click.sum(axis=1))


def network_scorer(model: TrainedModel, features: ItemFeatures[np.ndarray]) -> Scorer:
    """`features` has the catalogue's items, then any others that prefixes refer to."""
    reuse_freed_memory(megabytes=512)
    network, count = model.network, len(model.catalogue)
    device = next(network.parameters()).device
    items = as_tensors(features, device)
    with torch.no_grad():
        columns = network.embed(items), items.category, items.rank
    candidates = Candidates(*(column[:count].unsqueeze(0) for column in columns))
    block_size = PREFIXES_AT_ONCE if device.type == "cuda" else max(8, SCORES_AT_ONCE // count)

    @torch.no_grad()
    def score(key_rows: Indexes) -> Iterator[Tensor]:
        keys = torch.as_tensor(key_rows, device=device)
        near, values = (torch.as_tensor(part, device=device) for part in bonuses_for(model, key_rows))
        encoded: Encoding[Tensor] = network(keys, items)
        bonus = torch.cat([encoded.bonus, network.config.neighbour_weight * values], 1)
        parts = (*encoded._replace(bonus=bonus), torch.cat([torch.where(keys < count, keys, -1), near], 1))
        for *encoding, places in zip(*(part.split(block_size) for part in parts), strict=True):
            yield network.head(Encoding(*encoding), candidates, places).total

    return score


def rank_sessions(
    model: TrainedModel,
    sessions: Sessions,
    features: ItemFeatures[np.ndarray] | None = None,
    keep_top: bool = False,
) -> Ranking:
    """For sessions whose items are rows of the model's catalogue, or of `features`, which extends it."""
    features = features or model.catalogue.features(model.own)
    samples = Samples.of(sessions, is_readable(features), model.network.config.max_clicks)
    scorer = network_scorer(model, features)
    return rank_samples(samples, scorer, model.popularity, model.catalogue.offered, keep_top)


def rank_log(model: TrainedModel, log: Log) -> Ranking:
    """For any log. Items that the model lacks follow its catalogue, with what the log says of them."""
    catalogue = model.catalogue
    rows = np.array([catalogue.rows.get(item_id, -1) for item_id in log.items.ids], np.int32)
    new = np.flatnonzero(rows < 0)
    rows[new] = len(catalogue) + np.arange(len(new))
    categories, prices = log.items.column("category"), log.items.column("price")
    added = catalogue.describe(
        np.zeros((len(new), model.own.shape[1]), np.float32),
        [categories[row] for row in new],
        [prices[row] for row in new],
    )
    features = ItemFeatures(*map(np.concatenate, zip(catalogue.features(model.own), added, strict=True)))
    return rank_sessions(model, Sessions(rows[log.sessions.items], log.sessions.offsets), features)


def evaluate_bundle(bundle: Bundle, log: Log, device: torch.device) -> dict[str, Any]:
    """The document that `pasbr evaluate --json` prints."""
    if not log.sessions.sample_count:
        raise PasbrError("No session in the log has two clicks, so there is no next click to predict.")
    model = TrainedModel.load(bundle)
    model.network.to(device)
    ranking = rank_log(model, log)
    is_repeat = ranking.samples.is_repeat
    was_seen = np.isin(ranking.samples.targets, np.flatnonzero(model.own.any(axis=1)))
    kinds = {
        "new_to_the_session": ~is_repeat,
        "repeated": is_repeat,
        "seen_in_training": was_seen,
        "unseen_in_training": ~was_seen,
    }
    targets = {kind: metrics(ranking.ranks[chosen]) for kind, chosen in kinds.items()}
    return {"version": bundle.manifest.version, **metrics(ranking.ranks), "targets": targets}
