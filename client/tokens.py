"""Signing a user id, so that a page can prove whom the shop's server has signed in."""

import hmac
import time

DAY_SECONDS = 86400


def sign_user(user_id: str | int, user_key: str, *, seconds: float = DAY_SECONDS) -> str:
    """The `user_token` for this id, by HMAC-SHA256 under the service's PASBR_USER_KEY. It lasts `seconds`."""
    # `str(None)` would be one user, whose history every guest would share.
    if type(user_id) is not int and not isinstance(user_id, str):
        raise TypeError(f"A user id is a str or an int, not {type(user_id).__name__}.")
    if not user_key:
        raise ValueError("The user key is empty. Give the service's PASBR_USER_KEY.")
    expiry = int(time.time() + seconds)
    return f"{expiry}.{hmac.digest(user_key.encode(), f'{expiry}:{user_id}'.encode(), 'sha256').hex()}"
