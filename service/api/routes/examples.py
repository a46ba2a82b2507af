"""The OpenAPI schema, with examples that work on this shop: their item ids are those of items on sale."""

import re

import numpy as np
import orjson
from fastapi import APIRouter, Request, Response

from ...errors import UnauthorizedError
from ...worker import Worker
from ..routing import CurrentWorker

router = APIRouter(include_in_schema=False)

# The ids that the schemas' examples are written with.
PLACEHOLDERS: tuple[bytes, ...] = (b'"A13"', b'"B4"', b'"C7"')
PLACEHOLDER = re.compile(b"|".join(PLACEHOLDERS))


def _ids_to_show(request: Request, worker: Worker) -> list[str]:
    """Empty for a caller who could not see them in recommendations either."""
    try:
        request.app.state["access"].require_shopper(request.scope)
    except UnauthorizedError:
        return []
    catalogue = worker.recommender.catalogue
    return [catalogue.id(row) for row in np.flatnonzero(catalogue.offered)[: len(PLACEHOLDERS)].tolist()]


@router.get("/openapi.json")
async def openapi(request: Request, worker: CurrentWorker) -> Response:
    schema = orjson.loads(orjson.dumps(request.app.openapi()))  # a copy
    real = dict(zip(PLACEHOLDERS, map(orjson.dumps, _ids_to_show(request, worker)), strict=False))
    if not real:  # an edit of a made-up id would add it to the catalogue
        schema["components"]["schemas"]["ItemsRequest"]["examples"] = [{"items": []}]
    text = PLACEHOLDER.sub(lambda found: real.get(found[0], found[0]), orjson.dumps(schema))
    return Response(text, media_type="application/json", headers={"Cache-Control": "no-store"})
