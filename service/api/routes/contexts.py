"""The admin route about mined contexts, which names them as an operator would."""

from collections import Counter
from typing import Any

from ....data.catalogue import Catalogue
from ...schemas.replies import MinedContexts
from ...storefront import Storefront
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, router_of

router = router_of(AdminRoute)

ITEMS_IN_A_NAME = 3


def _label(catalogue: Catalogue, title: str) -> str:
    """An item without a title goes by its id, which its brand and category make readable."""
    if (row := catalogue.row(title)) < 0 or catalogue.value("title", row):
        return title
    kind = " ".join(filter(None, (catalogue.value(field, row) for field in ("brand", "category"))))
    return f"{kind} ({title})" if kind else f"Item {title}"


def _name(community: dict[str, Any]) -> str:
    if community["id"] is None:
        return "Other patterns"
    titles = Counter(
        title for each in community["patterns"] for element in each["titles"] for title in element
    )
    return ", ".join(title for title, _ in titles.most_common(ITEMS_IN_A_NAME))


@router.get("/contexts", response_model=MinedContexts)
async def mined_contexts(worker: CurrentWorker) -> JsonReply:
    """The live model's heaviest patterns, by community. `pasbr contexts` lists more."""
    recommender = worker.recommender
    contexts = await Storefront.whole(recommender).heaviest_contexts()
    for community in contexts["communities"]:
        for pattern in community["patterns"]:
            pattern["titles"] = [
                [_label(recommender.catalogue, each) for each in step] for step in pattern["titles"]
            ]
        community["name"] = _name(community)
    return JsonReply(contexts)
