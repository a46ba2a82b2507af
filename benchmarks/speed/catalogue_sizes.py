"""Rate, memory and exactness as the catalogue grows."""

from pathlib import Path

import numpy as np

from pasbr.data.events import views
from pasbr.home.registry import Home
from pasbr.model.bundle import Bundle
from pasbr.model.engines import Device, EngineName, open_engine
from pasbr.model.network.trained import TrainedModel
from pasbr.model.ranking.request import Options
from pasbr.service.recommender import Recommender
from pasbr.service.shopper_request import ShopperRequest

from . import traffic
from .load import peak
from .output import plot, print_table
from .plain_scores import PlainScorer
from .processes import pasbr_server, redis_server
from .shops import SCATTER, Shop, grown_shop

SIZES = (100_000, 300_000, 1_000_000)
NARROW_FILTER = "&tag=sale"  # it passes a fifth of the items, so every item is scanned
COMPARED_SCORES = 300_000_000  # sessions times items
SESSIONS_AT_ONCE = 32


def requests_for(sessions: list[list[str]]) -> list[ShopperRequest]:
    options = Options(exclude_seen="none")
    return [ShopperRequest(options, views(session)) for session in sessions]


def share_of_exact_top(shop: Shop, device: Device = "cpu", engine: EngineName = "onnx") -> float:
    """How much of the linear head's top 20 over the whole catalogue its search finds."""
    live = Home(shop.home).open()
    config = live.config.model_copy(update={"price_emphasis": 1.0})
    bundle = Bundle(live.path, live.manifest.model_copy(update={"signals": [], "model": config}))
    scorer, rows = PlainScorer(TrainedModel.load(bundle), device), bundle.items.rows
    sessions = [session[-bundle.config.max_clicks :] for session in shop.sessions]
    sessions = sessions[: max(100, COMPARED_SCORES // len(rows))]
    recommender = Recommender(bundle, open_engine(bundle, device, engine))
    recommender.pipeline.warm_up()  # which builds a large catalogue's clusters
    exact, replies = [], []
    for first in range(0, len(sessions), SESSIONS_AT_ONCE):
        some = sessions[first : first + SESSIONS_AT_ONCE]
        clicked = [[rows[item_id] for item_id in session] for session in some]
        encoding = scorer.network(scorer.keys(clicked), scorer.items)
        exact += scorer.scores(clicked, encoding).topk(20).indices.tolist()
        replies += recommender.recommend(requests_for(some))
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
    sizes = len(Home(shop.home).open().packed_items), *SIZES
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
