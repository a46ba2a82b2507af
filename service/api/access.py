"""Authorization: the admin key, the optional shopper key, users' tokens, and who may see a session's clicks."""

import hmac
import re
import time
from ipaddress import IPv6Address, ip_address
from urllib.parse import parse_qs

from starlette.types import Scope

from ...data.demo_customers import DEMO_CUSTOMERS
from ..errors import NotFoundError, UnauthorizedError
from ..schemas.requests import User
from ..settings import ServiceSettings, read_admin_key

# A shorter session id, such as a customer number, is taken to be guessable.
MIN_SECRET_ID_LENGTH = 16
# The names of the headers that proxies, load balancers, tunnels and CDNs add.
PROXY_HEADER = re.compile(rb"forwarded|(real|client|connecting)-?ip|^(via|cdn-loop)$|^x-(envoy|original)-")
# What no public request has as its `Host`: a name without a domain, or a loopback name or address.
LOCAL_HOST = re.compile(rb"([\w-]*|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])(:\d+)?", re.IGNORECASE)
USER_TOKEN = re.compile(r"([0-9]{1,19})\.([0-9a-fA-F]{64})")
DEMO_TOKEN = "demo"  # no secret: it opens only the made-up customers, whom any visitor of the demo may be


def _is_loopback(host: str) -> bool:
    address = ip_address(host)
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return (mapped or address).is_loopback


def _is_local(scope: Scope) -> bool:
    """Whether a request comes from this machine, and shows no sign of a proxy on it.

    A proxy may add no header. It then passes on the public `Host`, or speaks HTTP/1.0, as nginx long has.
    """
    client, headers = scope.get("client"), dict(scope["headers"])
    if not client or scope["http_version"] == "1.0" or any(map(PROXY_HEADER.search, headers)):
        return False
    return bool(LOCAL_HOST.fullmatch(headers.get(b"host", b""))) and _is_loopback(client[0])


def _bearer(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return value[7:].strip()
    return b""


class Access:
    def __init__(self, settings: ServiceSettings) -> None:
        self._has_admin_routes = settings.admin_routes
        self._admin_key = read_admin_key(settings).encode()
        self._shopper_key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._user_key = settings.user_key.get_secret_value().encode() if settings.user_key else None

    def is_admin(self, scope: Scope) -> bool:
        """Whether the request has the admin key, also on a replica that serves no admin routes."""
        bearer = _bearer(scope)
        return bool(bearer) and hmac.compare_digest(bearer, self._admin_key)

    def hides_clicks(self, scope: Scope, session_id: str) -> bool:
        """Whether the caller may have guessed this id, so that the reply must name none of its clicks."""
        return len(session_id) < MIN_SECRET_ID_LENGTH and not (self.is_admin(scope) or _is_local(scope))

    def takes_demo_token(self, scope: Scope) -> bool:
        """Only while a demo model is live, and never in a shop that has customers of its own to verify."""
        return self._user_key is None and scope["app"].state["worker"].recommender.manifest.demo

    def is_verified(self, scope: Scope, user: User) -> bool:
        """Whether the request names a user, and proves it by an HMAC that has not expired or by the admin key."""
        if user.user_id is None:
            return False
        if user.user_token == DEMO_TOKEN and user.user_id in DEMO_CUSTOMERS and self.takes_demo_token(scope):
            return True
        if self._user_key and (token := USER_TOKEN.fullmatch(user.user_token or "")):
            expiry, signature = token.groups()
            expected = hmac.digest(self._user_key, f"{expiry}:{user.user_id}".encode(), "sha256")
            if hmac.compare_digest(bytes.fromhex(signature), expected) and time.time() < int(expiry):
                return True
        return self.is_admin(scope)

    def require_user(self, scope: Scope, user: User) -> str | None:
        """The verified user's id, or None for a request that claims none."""
        if (user.user_id or user.user_token) and not self.is_verified(scope, user):
            raise UnauthorizedError(
                "A user needs both user_id and a user_token that is signed with PASBR_USER_KEY and has not "
                "expired. Leave both out to ask as a guest."
            )
        return user.user_id

    def require_admin(self, scope: Scope) -> None:
        if not self._has_admin_routes:
            raise NotFoundError("This replica serves no admin routes.")
        if not self.is_admin(scope):
            raise UnauthorizedError("This route needs the admin key, as 'Authorization: Bearer KEY'.")

    def require_shopper(self, scope: Scope) -> None:
        if self._shopper_key is None:
            return
        if hmac.compare_digest(_bearer(scope), self._shopper_key) or self.is_admin(scope):
            return
        in_query = parse_qs(scope["query_string"].decode("latin-1")).get("key", [""])[-1]
        if not hmac.compare_digest(in_query.encode(), self._shopper_key):
            raise UnauthorizedError(
                "This route needs the shopper key, as 'Authorization: Bearer KEY' or ?key=."
            )
