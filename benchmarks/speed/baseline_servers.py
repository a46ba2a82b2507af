"""The two servers that ours is measured against, with as many workers, on uvicorn's own HTTP protocol."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pasbr.service.cores import usable_cores
from pasbr.service.server import run_workers


def empty_app() -> FastAPI:
    """The ceiling: a FastAPI route that does nothing."""
    app = FastAPI()

    @app.get("/")
    async def nothing():  # noqa: ANN202 (FastAPI would validate the reply against an annotation)
        return {}

    return app


def plain_app(home: Path, redis_url: str) -> FastAPI:
    """The same weights through the DGL layers in eager PyTorch, one request at a time, item table cached.

    It has the linear head alone.
    """
    import torch
    from redis.asyncio import Redis

    from pasbr.home.registry import Home
    from pasbr.model.network.dgl_layers import DglNetwork
    from pasbr.model.network.trained import TrainedModel

    from .plain_scores import PlainScorer

    torch.set_grad_enabled(False)
    model = TrainedModel.load(Home(home).open())
    scorer, encode, table = PlainScorer(model), DglNetwork(model.network).eval(), model.items.table
    redis, app = Redis.from_url(redis_url, decode_responses=True), FastAPI()

    @app.get("/sessions/{session_id}/recommendations")
    async def recommendations(session_id: str, k: int = 20) -> dict[str, Any]:
        clicked = await redis.lrange(f"plain:{session_id}", -model.config.max_clicks, -1)
        sessions = [[table.rows[item_id] for item_id in clicked]]
        best = scorer.scores(sessions, encode(sessions, scorer.items))[0].topk(k)
        pairs = zip(best.indices.tolist(), best.values.tolist(), strict=True)
        return {"items": [{"item_id": table.ids[row], "score": score} for row, score in pairs]}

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
