"""Rate, memory and exactness as the catalogue grows."""

from pathlib import Path

import numpy as np
import torch

from pasbr.home.registry import Home
from pasbr.model.engines import Device, EngineName, open_engine
from pasbr.model.network.trained import TrainedModel
from pasbr.service.recommender import Question, Recommender
from pasbr.service.schemas.requests import Options
from pasbr.service.stores.clicks import Click
from pasbr.training.evaluation.ranking import network_scorer
from pasbr.training.fit.batches import key_matrix

from . import traffic
from .load import peak
from .output import plot, print_table
from .processes import pasbr_server, redis_server
from .shops import SCATTER, Shop, grown_shop

SIZES = (100_000, 300_000, 1_000_000)
NARROW_FILTER = "&tag=sale"  # it passes a fifth of the items, so every item is scanned
COMPARED_SCORES = 300_000_000  # sessions times items


def questions(sessions: list[list[str]]) -> list[Question]:
    options = Options(exclude_seen="none")
    return [Question(options, clicks=[Click(None, item_id) for item_id in session]) for session in sessions]


def share_of_exact_top(shop: Shop, device: Device = "cpu", engine: EngineName = "onnx") -> float:
    """How much of the head's top 20 over the whole catalogue the served replies hold."""
    bundle = Home(shop.home).open()
    model, rows = TrainedModel.load(bundle), bundle.catalogue.rows
    model.network.to(device)
    sessions = [session[-model.network.config.max_clicks :] for session in shop.sessions]
    sessions = sessions[: max(100, COMPARED_SCORES // len(rows))]
    ends = np.cumsum([len(session) for session in sessions]) - 1
    keys = key_matrix(
        np.array([rows[item] for each in sessions for item in each]), np.r_[0, ends[:-1] + 1], ends
    )
    score = network_scorer(model, model.catalogue.features(model.own))
    blocks = (block for first in range(0, len(keys), 32) for block in score(keys[first : first + 32]))
    exact = torch.cat([block.topk(20).indices for block in blocks]).tolist()
    recommender, asked = Recommender(bundle, open_engine(bundle, device, engine)), questions(sessions)
    recommender.warm_up()  # which builds a large catalogue's clusters
    replies = (
        reply for first in range(0, len(asked), 32) for reply in recommender.answer(asked[first : first + 32])
    )
    served = ({rows[item["item_id"]] for item in reply["items"]} for reply in replies)
    return float(np.mean([len(found & set(best)) / 20 for found, best in zip(served, exact, strict=True)]))


def _measured(shop: Shop, work: Path, seconds: int) -> tuple[float, ...]:
    requests, narrow = traffic.recommendations(shop), traffic.recommendations(shop, [NARROW_FILTER])
    with redis_server() as redis, pasbr_server(shop.fresh_home(work / "sized"), redis) as server:
        traffic.store_sessions(server, shop)
        peak(server, requests, 1)
        rate, alone = peak(server, requests, seconds).rate, peak(server, requests, 2, connections=1).p50
        filtered = peak(server, narrow, max(2, seconds // 2)).rate
        resident = max(worker.memory_info().rss for worker in server.workers()) // 2**20
    return rate, alone, filtered, resident, server.start_seconds


def catalogue_sizes(shop: Shop, work: Path, seconds: int) -> None:
    sizes = len(Home(shop.home).open().catalogue), *SIZES
    shops = {f"{sizes[0]:,}": shop} | {f"{size:,}": grown_shop(shop, size, work) for size in SIZES}
    shops[f"{SIZES[-1]:,}, twice as scattered"] = grown_shop(shop, SIZES[-1], work, 2 * SCATTER)
    rates, filtered, rows = [], [], []
    for name, sized in shops.items():
        rate, alone, narrow, *costs = _measured(sized, work, seconds)
        rates.append(rate)
        filtered.append(narrow)
        exact = f"{share_of_exact_top(sized):.2%}"
        rows.append((name, rate, f"{rate / rates[0]:.0%}", alone, narrow, *costs, exact))
    header = (
        "Items",
        "A second",
        "Of the first row",
        "Alone, p50 ms",
        "Filtered, a second",
        "MiB a worker",
        "Start-up, s",
        "Of the exact top 20",
    )
    print_table("Catalogue size", header, rows)
    lines = {"No filter": rates, "A filter that passes a fifth": filtered}
    points = {name: list(zip(sizes, values, strict=False)) for name, values in lines.items()}
    plot(work / "catalogue.svg", "Items", "Recommendations a second", points, log_x=True)
