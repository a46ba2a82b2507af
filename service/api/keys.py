"""Where the admin key comes from."""

import os
import secrets
from pathlib import Path

from ...common.errors import PasbrError
from ..settings import ServiceSettings

ADMIN_KEY_FILE = "admin-key"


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
