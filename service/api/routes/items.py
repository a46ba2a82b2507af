"""The admin routes about the catalogue."""

from collections import defaultdict
from typing import Annotated, Any

import numpy as np
from fastapi import Query

from ....data.catalogue import Catalogue
from ....data.edits import ID
from ....data.items import LISTED, MAX_ITEMS
from ...errors import InvalidRequestError, NotFoundError
from ...schemas.replies import Deleted, Item, Items, ItemsReceipt
from ...schemas.requests import ItemSearch, ItemsRequest
from ...storefront import matching
from ...worker import Worker
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, ItemPath, ItemToDeletePath, router_of

router = router_of(AdminRoute)


async def _current_catalogue(worker: Worker, *, to_edit: bool = False) -> Catalogue:
    """With the edits that other workers took a moment ago, so that a shop reads its own writes."""
    if to_edit or not worker.breaker.error:
        await worker.follow_edits()
    return worker.recommender.catalogue


def _listed_row(catalogue: Catalogue, item_id: str) -> int:
    if not catalogue.listed[row := catalogue.row(item_id)]:
        raise NotFoundError("The catalogue has no item with this id.")
    return row


@router.patch("/items", response_model=ItemsReceipt)
async def edit_items(worker: CurrentWorker, body: ItemsRequest) -> JsonReply:
    """Add items, or change the fields given. Every worker serves the change within a second."""
    changes: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
    for edit in body.items:
        changes[edit.item_id] |= edit.model_dump(exclude_unset=True, exclude={"item_id"})
    catalogue = await _current_catalogue(worker, to_edit=True)
    is_listed = catalogue.listed[catalogue.rows(list(changes))].tolist()
    added = is_listed.count(False)
    if len(catalogue) + added > MAX_ITEMS:
        raise InvalidRequestError(f"A catalogue holds {MAX_ITEMS:,} items at most.")
    for fields, was_listed in zip(changes.values(), is_listed, strict=True):
        # A mere change of price must not keep an item in the shop once an items file has dropped it.
        if fields.get("available") or not was_listed:
            fields[LISTED] = True
    await worker.edit_items({item_id: fields for item_id, fields in changes.items() if fields})
    return JsonReply({"added": added, "updated": len(changes) - added})


@router.get("/items", response_model=Items)
async def list_items(worker: CurrentWorker, search: Annotated[ItemSearch, Query()]) -> JsonReply:
    """The catalogue as it is served now, unavailable items too."""
    catalogue = await _current_catalogue(worker)
    mask = (
        catalogue.listed & catalogue.categories.within_any(search.category)
        if search.category
        else catalogue.listed
    )
    rows = await matching(catalogue, np.flatnonzero(mask), [search.q], (ID, "title"))
    return JsonReply({"total": len(rows), "items": catalogue.records(rows[search.offset :][: search.limit])})


@router.get("/items/{item_id}", response_model=Item)
async def get_item(worker: CurrentWorker, item_id: ItemPath) -> JsonReply:
    """One item as it is served now."""
    catalogue = await _current_catalogue(worker)
    return JsonReply(catalogue.records(np.array([_listed_row(catalogue, item_id)]))[0])


@router.delete("/items/{item_id}", response_model=Deleted)
async def delete_item(worker: CurrentWorker, item_id: ItemToDeletePath) -> JsonReply:
    """Take an item out of the catalogue. Clicks on it still count, and a PATCH brings it back."""
    _listed_row(await _current_catalogue(worker, to_edit=True), item_id)
    await worker.edit_items({item_id: {LISTED: False}})
    return JsonReply({"deleted": True})
