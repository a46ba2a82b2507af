"""The service's settings. Each is a `PASBR_…` variable, and some are also options of `pasbr serve`."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..common.errors import PasbrError

ADMIN_KEY_FILE = "admin-key"


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PASBR_", env_ignore_empty=True)

    home: Path = Path("pasbr-home")
    storage: str | None = None  # a URL, of which the home is then a cache
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    workers: int | None = Field(default=None, ge=1, le=256)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    engine: Literal["onnx", "torch"] | None = None
    redis: SecretStr | None = None  # a URL, which may hold a password
    redis_prefix: str = Field(default="pasbr", pattern=r"^[A-Za-z0-9_.:-]{1,64}$")
    take_over: bool = False  # whether to claim a Redis that belongs to a home which is gone
    store_timeout: float = Field(default=1.0, gt=0)  # seconds, after which the store counts as down
    read_timeout: float = Field(default=0.06, gt=0)  # seconds, after which a read is answered degraded
    session_ttl: float = Field(default=1800, ge=0.001, le=365 * 86400)  # seconds since the last click
    archive_seconds: float = Field(default=10, ge=0.01, le=86400)  # between moves of clicks to the archive
    retention_days: float = Field(default=90, gt=0, le=36500)  # of archived clicks
    live_counts: bool = True  # whether served clicks change lists before the next retraining
    explore: bool = True  # whether a few places go to items that are too new to judge
    admin_key: SecretStr | None = None
    api_key: SecretStr | None = None
    user_key: SecretStr | None = None  # signs user ids; without it no token is valid
    admin_routes: bool = True  # false on replicas that the public reaches
    cors_origins: Annotated[list[str], NoDecode] = []

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return (
            [origin.rstrip("/") for origin in value.replace(",", " ").split()]
            if type(value) is str
            else value
        )

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def load_settings(**options: Any) -> ServiceSettings:
    """The options that were given, over the environment, over the defaults."""
    try:
        return ServiceSettings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise PasbrError(f"Setting {name} (PASBR_{name.upper()}): {problem['msg']}.") from error


def read_admin_key(settings: ServiceSettings) -> str:
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    path = settings.home / ADMIN_KEY_FILE
    key = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    if not key:
        raise PasbrError(
            f"There is no admin key in {path}. Give the service's --home, or set PASBR_ADMIN_KEY."
        )
    return key


def ensure_admin_key(settings: ServiceSettings) -> None:
    """Generate the home's key, unless one is set or is there already."""
    path = settings.home / ADMIN_KEY_FILE
    if settings.admin_key or path.exists():
        return
    draft = Path(f"{path}.{secrets.token_hex(4)}")
    draft.touch(mode=0o600)
    draft.write_text(secrets.token_urlsafe(32) + "\n", encoding="utf-8")
    try:
        os.link(draft, path)  # fails if a replica that shares the home was first
    except FileExistsError:
        pass
    finally:
        draft.unlink()
