"""The admin routes about merchandising rules."""

import asyncio
from typing import Annotated, Any

from fastapi import Path

from ....data.merchandising import Rule
from ....home import open_home
from ....home.rules import change_rule, read_rules
from ....model.ranking.request import given_events
from ...errors import ConflictError, InvalidRequestError, NotFoundError
from ...schemas.replies import Deleted, NamedRule, RulePreview
from ...schemas.requests import PreviewRequest, RuleNameInPath, RuleRequest
from ...settings import ServiceSettings
from ...shopper_request import ShopperRequest
from ...worker import Worker
from ..changes import change_home, refused_as
from ..messages import JsonReply
from ..routing import AdminRoute, CurrentWorker, router_of

router = router_of(AdminRoute)

RuleName = Annotated[RuleNameInPath, Path(description="Percent-encoded.", examples=["spring-sale"])]
NO_SUCH_RULE = "There is no rule of this name. GET /rules lists them."


def _change(settings: ServiceSettings, name: str, rule: Rule | None) -> bool:
    return change_rule(open_home(settings.home, settings.storage), name, rule)


async def _changed(worker: Worker, name: str, rule: Rule | None) -> bool:
    existed = await change_home(worker, _change, name, rule)
    worker.follow_rules()
    return existed


async def _stored(worker: Worker) -> dict[str, Rule]:
    with refused_as(ConflictError):
        return await asyncio.to_thread(read_rules, worker.home)


def _named(name: str, rule: Rule) -> dict[str, Any]:
    return {"name": name} | rule.model_dump(mode="json", exclude_none=True)


@router.get("/rules", response_model=list[NamedRule])
async def list_rules(worker: CurrentWorker) -> JsonReply:
    """Every rule, by name."""
    return JsonReply([_named(*each) for each in (await _stored(worker)).items()])


@router.get("/rules/{name}", response_model=NamedRule)
async def get_rule(worker: CurrentWorker, name: RuleName) -> JsonReply:
    """One rule."""
    if (rule := (await _stored(worker)).get(name)) is None:
        raise NotFoundError(NO_SUCH_RULE)
    return JsonReply(_named(name, rule))


@router.put("/rules/{name}", response_model=NamedRule)
async def put_rule(worker: CurrentWorker, name: RuleName, body: RuleRequest) -> JsonReply:
    """Add a rule, or replace the one of this name. Every worker follows it within a second."""
    if body.name not in (None, name):
        raise InvalidRequestError("name: should be the one in the path, or be left out.")
    rule = Rule.model_validate(body.model_dump(exclude={"name"}))
    await _changed(worker, name, rule)
    return JsonReply(_named(name, rule))


@router.delete("/rules/{name}", response_model=Deleted)
async def delete_rule(worker: CurrentWorker, name: RuleName) -> JsonReply:
    """Delete a rule."""
    if not await _changed(worker, name, None):
        raise NotFoundError(NO_SUCH_RULE)
    return JsonReply({"deleted": True})


@router.post("/rules/{name}/preview", response_model=RulePreview)
async def preview_rule(worker: CurrentWorker, name: RuleName, body: PreviewRequest) -> JsonReply:
    """A list as it is, and as it would be with this rule in force. Nothing is saved."""
    rules = {each: rule for each, rule in (await _stored(worker)).items() if each != name}
    rules |= {name: body.rule.model_copy(update={"start": None, "until": None})} if body.rule else {}
    options, recommender = body.model_copy(update={"explore": False}), worker.recommender
    request = ShopperRequest(options, given_events(body.items, options), names_rules=True)
    (before,) = recommender.recommend([request])
    with recommender.pipeline.trying(rules):
        (after,) = recommender.recommend([request])
    return JsonReply({"before": before["items"], "after": after["items"]})
