"""The two servers that ours is measured against, with as many workers, on uvicorn's own HTTP protocol."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pasbr.service.server import run_workers, usable_cores


def empty_app() -> FastAPI:
    """The ceiling: a FastAPI route that does nothing."""
    app = FastAPI()

    @app.get("/")
    async def nothing():  # noqa: ANN202 (FastAPI would validate the reply against an annotation)
        return {}

    return app


def plain_app(home: Path, redis_url: str) -> FastAPI:
    """The same weights through the DGL layers in eager PyTorch, one request at a time, item table cached."""
    import numpy as np
    import torch
    from redis.asyncio import Redis

    from pasbr.home.registry import Home
    from pasbr.model.features import CandidateFeatures
    from pasbr.model.network.dgl_layers import DglNetwork
    from pasbr.model.network.trained import TrainedModel, as_tensors
    from pasbr.model.ranking.signals.neighbours import neighbour_bonuses

    torch.set_grad_enabled(False)
    model = TrainedModel.load(Home(home).open())
    network, catalogue = model.network, model.catalogue
    encode, items = DglNetwork(network).eval(), as_tensors(catalogue.features(model.own))
    table = CandidateFeatures(
        network.embed(items).unsqueeze(0), items.category.unsqueeze(0), items.percentile.unsqueeze(0)
    )
    redis, app = Redis.from_url(redis_url, decode_responses=True), FastAPI()

    @app.get("/sessions/{session_id}/recommendations")
    async def recommendations(session_id: str, k: int = 20) -> dict[str, Any]:
        clicked = await redis.lrange(f"plain:{session_id}", -network.config.max_clicks, -1)
        rows = [catalogue.rows[item_id] for item_id in clicked]
        scores = network.head(encode([rows], items), table, torch.tensor([rows])).total[0]
        (near,), (bonuses,) = neighbour_bonuses(model.neighbours, np.array(rows), np.array([len(rows)]))
        scores[near] += network.config.neighbour_weight * torch.from_numpy(bonuses)
        best = scores.topk(k)
        pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
        return {"items": [{"item_id": catalogue.items.ids[row], "score": score} for row, score in pairs]}

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["empty", "plain"])
    parser.add_argument("--home", type=Path)
    parser.add_argument("--redis")
    parser.add_argument("--port", type=int)
    arguments = parser.parse_args()
    factory = empty_app if arguments.kind == "empty" else partial(plain_app, arguments.home, arguments.redis)
    run_workers(
        factory,
        "127.0.0.1",
        arguments.port,
        usable_cores(),
        lambda: print("Serving on", flush=True),
        HttpToolsProtocol,
    )
