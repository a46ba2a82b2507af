"""Each route as a function that describes its call. Both clients make their methods from these."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack
from urllib.parse import quote

from . import replies
from .exchange import Call, given
from .inputs import ClickFields, Event, ItemEdit, ItemId, ItemsOptions, Names, Options, RankOptions


def _segment(name: str | int) -> str:
    # `str(None)` would be a valid session id, which every visitor without one would share.
    if type(name) is not int and not isinstance(name, str):
        raise TypeError(f"An id is a str or an int, not {type(name).__name__}.")
    return quote(str(name), safe="").replace(".", "%2E")  # or `..` would be resolved away


def _with_event_id(fields: Mapping[str, Any]) -> dict[str, Any]:
    """So that a retry is never counted twice."""
    return {**fields, "event_id": fields.get("event_id") or secrets.token_hex(8)}


def click(
    session_id: str, item_id: ItemId, *, recommend: Options | None = None, **fields: Unpack[ClickFields]
) -> Call[replies.ClickReceipt]:
    """Store a click. With `recommend`, the receipt holds recommendations too, in the same round trip."""
    query = {} if recommend is None else {"k": 20, **given(recommend)}
    body = _with_event_id({"item_id": item_id, **fields})
    return Call(replies.ClickReceipt, "POST", f"sessions/{_segment(session_id)}/click", query, body)


def recommendations(session_id: str, **options: Unpack[Options]) -> Call[replies.Recommendations]:
    """What this visitor should look at next."""
    return Call(replies.Recommendations, "GET", f"sessions/{_segment(session_id)}/recommendations", options)


def recommendations_for(
    items: Sequence[ItemId], **options: Unpack[ItemsOptions]
) -> Call[replies.Recommendations]:
    """The same for a list of clicked items, oldest first, without a stored session."""
    return Call(replies.Recommendations, "POST", "recommendations", body={"items": items, **given(options)})


def rank(
    session_id: str, items: Sequence[ItemId], **options: Unpack[RankOptions]
) -> Call[replies.Recommendations]:
    """Order the caller's items, such as search results, for this visitor."""
    body = {"items": items, **given(options)}
    return Call(replies.Recommendations, "POST", f"sessions/{_segment(session_id)}/rank", body=body)


def similar(item_id: ItemId, **options: Unpack[ItemsOptions]) -> Call[replies.Recommendations]:
    """What visitors go on to from this item."""
    return Call(replies.Recommendations, "GET", f"items/{_segment(item_id)}/similar", options)


def bought_together(item_id: ItemId, **options: Unpack[ItemsOptions]) -> Call[replies.Recommendations]:
    """What is bought with this item."""
    return Call(replies.Recommendations, "GET", f"items/{_segment(item_id)}/bought-together", options)


def delete_session(session_id: str) -> Call[replies.Deleted]:
    """Start the session afresh."""
    return Call(replies.Deleted, "DELETE", f"sessions/{_segment(session_id)}")


def ready() -> Call[replies.Readiness]:
    """The live model, its engine and the store's state."""
    return Call(replies.Readiness, "GET", "health/ready")


def session(session_id: str) -> Call[replies.Session]:
    """Admin: a session's clicks, intent, price tolerance and contexts."""
    return Call(replies.Session, "GET", f"sessions/{_segment(session_id)}")


def send_events(events: Iterable[Event]) -> Call[replies.EventsReceipt]:
    """Admin: store many clicks, in this order. One bad event stores none."""
    body = {"events": [_with_event_id(event) for event in events]}
    return Call(replies.EventsReceipt, "POST", "events", body=body, is_slow=True)


def edit_items(edits: Iterable[ItemEdit | Mapping[str, Any]]) -> Call[replies.ItemsReceipt]:
    """Admin: add items, or change the fields given. One bad entry changes nothing."""
    return Call(replies.ItemsReceipt, "PATCH", "items", body={"items": list(edits)}, is_slow=True)


def items(
    q: str = "", *, category: Names | None = None, offset: int = 0, limit: int = 100
) -> Call[replies.Items]:
    """Admin: one page of the catalogue as it is served now."""
    return Call(
        replies.Items, "GET", "items", {"q": q, "category": category, "offset": offset, "limit": limit}
    )


def item(item_id: ItemId) -> Call[replies.Item]:
    """Admin: one item as it is served now."""
    return Call(replies.Item, "GET", f"items/{_segment(item_id)}")


def delete_item(item_id: ItemId) -> Call[replies.Deleted]:
    """Admin: take an item out of the catalogue."""
    return Call(replies.Deleted, "DELETE", f"items/{_segment(item_id)}", is_repeatable=False)


def rules() -> Call[list[replies.NamedRule]]:
    """Admin: every merchandising rule, by name."""
    return Call(list[replies.NamedRule], "GET", "rules")


def rule(name: str) -> Call[replies.NamedRule]:
    """Admin: one merchandising rule."""
    return Call(replies.NamedRule, "GET", f"rules/{_segment(name)}")


def put_rule(name: str, rule: Mapping[str, Any]) -> Call[replies.NamedRule]:
    """Admin: add a merchandising rule, or replace the one of this name."""
    return Call(replies.NamedRule, "PUT", f"rules/{_segment(name)}", body=dict(rule), is_slow=True)


def delete_rule(name: str) -> Call[replies.Deleted]:
    """Admin: delete a merchandising rule."""
    return Call(replies.Deleted, "DELETE", f"rules/{_segment(name)}", is_repeatable=False, is_slow=True)


def preview_rule(
    name: str, rule: Mapping[str, Any] | None, items: Sequence[ItemId] = (), **options: Unpack[Options]
) -> Call[replies.RulePreview]:
    """Admin: the list after these clicks as it is, and as it would be with the rule. Nothing is saved."""
    body = {"rule": rule and dict(rule), "items": items, **given(options)}
    return Call(replies.RulePreview, "POST", f"rules/{_segment(name)}/preview", body=body)


def models() -> Call[list[replies.ModelVersion]]:
    """Admin: every version, oldest first."""
    return Call(list[replies.ModelVersion], "GET", "models")


def promote(version: str) -> Call[replies.LiveVersion]:
    """Admin: make a version live, whatever the gate said."""
    return Call(
        replies.LiveVersion, "POST", f"models/{_segment(version)}/promote", is_repeatable=False, is_slow=True
    )


def rollback(from_version: str | None = None) -> Call[replies.LiveVersion]:
    """Admin: return to the version that was live before. Never retried, or it could go back twice.

    With `from_version`, it is refused unless that one is live.
    """
    body = given({"from": from_version})
    return Call(replies.LiveVersion, "POST", "models/rollback", body=body, is_repeatable=False, is_slow=True)


def results(days: int | None = None) -> Call[list[replies.OnlineResult]]:
    """Admin: click-through, conversion and revenue for each experiment, placement and version."""
    return Call(list[replies.OnlineResult], "GET", "models/results", {"days": days}, is_slow=True)


def start_experiment(version: str, share: float = 0.1) -> Call[replies.ExperimentState]:
    """Admin: send a share of the sessions to a version, `popular` or `external`. It ends the running experiment."""
    body = {"version": version, "share": share}
    return Call(
        replies.ExperimentState, "PUT", "models/experiment", body=body, is_repeatable=False, is_slow=True
    )


def stop_experiment() -> Call[replies.ExperimentState]:
    """Admin: end the experiment, if one is running."""
    return Call(replies.ExperimentState, "DELETE", "models/experiment", is_slow=True)


def verdict() -> Call[replies.ExperimentReport]:
    """Admin: the running or last experiment, with each arm's revenue and who leads."""
    return Call(replies.ExperimentReport, "GET", "models/experiment", is_slow=True)
