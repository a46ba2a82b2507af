"""What a home remembers of its versions, beside which one is live."""

from datetime import datetime

from pydantic import BaseModel

FORMAT_VERSION = 1
POPULAR = "popular"  # in place of a version: the control that ignores the session


class Experiment(BaseModel):
    version: str
    share: float
    started: datetime


class Releases(BaseModel):
    former: list[str] = []  # the versions that were live before, oldest first
    rolled_back: list[str] = []
    pinned: bool = False
    experiment: Experiment | None = None
