"""One document says which objects make up a part of the home. Replacing it is the only way to change the part."""

import secrets
from typing import Any

import orjson
from pydantic import BaseModel, Field, field_validator

from ...common.errors import PasbrError
from ...common.files import require_format
from ...common.objects.stores import Objects

FORMAT_VERSION = 1


def new_token() -> str:
    return secrets.token_hex(12)


class Entry(BaseModel):
    key: str  # of an object that is written once, under a name that is never used again
    sha256: str
    note: Any = None  # what tells who needs the file, without fetching it


class Index(BaseModel):
    format_version: int = FORMAT_VERSION
    identity: str = Field(
        default_factory=new_token
    )  # for life, so that a cache cannot mistake another for it
    revision: int = 0
    holder: str | None = None
    lease_seconds: float = 0
    files: dict[str, Entry] = {}  # by their paths in a home

    @field_validator("files")
    @classmethod
    def _inside_the_home(cls, files: dict[str, Entry]) -> dict[str, Entry]:
        if any({"", ".."} & set(name.split("/")) for name in files):
            raise ValueError
        return files


def index_key(part: str) -> str:
    return f"{part}/index.json"


def read_index(objects: Objects, part: str) -> Index | None:
    url = f"{objects.url}/{index_key(part)}"
    try:
        document = orjson.loads(objects.read(index_key(part)))
        require_format(url, document["format_version"], FORMAT_VERSION)
        return Index.model_validate(document)
    except FileNotFoundError:
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise PasbrError(f"{url} is damaged. Restore the storage from a backup.") from error
