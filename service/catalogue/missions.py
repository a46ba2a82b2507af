"""A glance at a model's contexts, for the operator: a short outline, with the live catalogue's titles."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from ...data.catalogue import LiveCatalogue
from ...data.items import ItemTable
from ...model.contexts.outline import label, outline
from ...model.contexts.stored import Contexts

COMMUNITIES, PATTERNS = 12, 3


def heaviest_contexts(folder: Path, catalogue: LiveCatalogue) -> dict[str, Any]:
    contexts = Contexts.load(folder) or Contexts.empty()
    items = ItemTable(catalogue.ids, {"title": catalogue.columns["title"]})
    listed: defaultdict[int | None, list[dict[str, Any]]] = defaultdict(list)
    for pattern in outline(contexts, items, COMMUNITIES, PATTERNS)["patterns"]:
        titles = [list(map(label, element)) for element in pattern["elements"]]
        listed[pattern["community"]].append(
            {"id": pattern["id"], "titles": titles, "sequences": pattern["sequences"]}
        )
    return {
        "patterns": contexts.summary.get("patterns", 0),
        "sequences": contexts.summary.get("sequences", 0),
        "communities": [{"id": community, "patterns": patterns} for community, patterns in listed.items()],
    }
