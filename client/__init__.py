"""A typed client for the service, blocking and async. It needs only httpx and pydantic."""

from .clients import AsyncClient, Client
from .errors import ClientError, RefusedError, UnreachableError
from .inputs import ClickFields, Event, ItemEdit, Options
from .replies import (
    ClickReceipt,
    Item,
    Items,
    ModelVersion,
    OnlineResult,
    Recommendations,
    RecommendedItem,
    Session,
)
from .tokens import sign_user

__all__ = [
    "AsyncClient",
    "ClickFields",
    "ClickReceipt",
    "Client",
    "ClientError",
    "Event",
    "Item",
    "ItemEdit",
    "Items",
    "ModelVersion",
    "OnlineResult",
    "Options",
    "Recommendations",
    "RecommendedItem",
    "RefusedError",
    "Session",
    "UnreachableError",
    "sign_user",
]
