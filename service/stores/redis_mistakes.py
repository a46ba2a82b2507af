"""Mistakes in a Redis's URL or configuration, which look like an outage or do not show at all."""

from collections.abc import Iterator
from typing import Any

from redis import exceptions

from ...common.errors import PasbrError

NEEDED_COMMANDS = (
    "pasbr needs PING, EVAL, TIME, SCAN, GET, MGET, SET, DEL, HMGET, ZRANGE, XADD, XRANGE, XLEN and XDEL, "
    "on the keys under its prefix."
)
BY_TYPE: dict[type[BaseException], str] = {
    exceptions.AuthenticationError: "Redis refused the user name or password in the URL.",
    exceptions.NoPermissionError: f"The Redis user in the URL lacks a permission. {NEEDED_COMMANDS}",
    exceptions.ClusterCrossSlotError: "This Redis is a cluster. Start its URL with redis+cluster://.",
}
# The library gives these only as text.
BY_TEXT = {
    "CERTIFICATE_VERIFY_FAILED": (
        "Redis's TLS certificate is not trusted, or is for another host name. "
        "Name its authority in the URL, as in ?ssl_ca_certs=ca.pem."
    ),
    "DB index is out of range": "Redis has no database with the number in the URL.",
    "SELECT is not allowed in cluster mode": "This Redis is a cluster, which has only the database 0.",
    "unknown command": f"Redis has a command turned off. {NEEDED_COMMANDS}",
    "Cluster mode is not enabled": "This Redis is not a cluster. Start its URL with redis://.",
    "AuthenticationError": "The sentinels refused the password. Add ?sentinel_password=PASSWORD to the URL.",
}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def name_mistake(error: BaseException) -> str | None:
    for cause in _causes(error):
        found = [mistake for kind, mistake in BY_TYPE.items() if isinstance(cause, kind)]
        found += [mistake for text, mistake in BY_TEXT.items() if text in str(cause)]
        if found:
            return found[0]
    return None


def require_command(command: str, error: str) -> None:
    """Raise if Redis refused the command for a reason that waiting would not mend."""
    if "READONLY" in error:
        raise PasbrError("This Redis is a read-only replica. Give the URL of its primary.")
    if not any(passing in error for passing in ("OOM", "NOREPLICAS", "MISCONF", "CLUSTERDOWN", "TRYAGAIN")):
        raise PasbrError(f"Redis does not let the user in the URL run {command}. {NEEDED_COMMANDS}")


def require_no_eviction(memory: dict[str, Any]) -> None:
    """The volatile policies drop only sessions, which are the keys that expire."""
    policy = memory.get("maxmemory_policy", "")
    if memory.get("maxmemory") and policy.startswith("allkeys"):
        raise PasbrError(
            f"Redis has maxmemory-policy {policy}, so it would drop clicks and catalogue edits when it is full. "
            "Set it to noeviction."
        )
