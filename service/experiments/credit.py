"""Signed recommendation ids, by which a click proves that a reply showed its item to its session. Nothing is stored.

An id is a hexadecimal head, then in base 64 a MAC and a 16-bit fingerprint of each item. The head has the tag of the
counter that counted the reply, two digits of hash bucket, and a random part.
"""

import hmac
import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from binascii import crc_hqx
from collections.abc import Sequence
from hashlib import blake2b

TAG_LENGTH, HEAD_LENGTH = 12, 28
MAC_BYTES, FINGERPRINT_BYTES = 6, 2


def _fingerprints(item_ids: Sequence[str]) -> bytes:
    """The CRC-16 of each id."""
    return struct.pack(f">{len(item_ids)}H", *[crc_hqx(item_id.encode(), 0) for item_id in item_ids])


def _signed(key: str, head: str, session_id: str | None, fingerprints: bytes) -> str:
    message = f"{head}{session_id or ''}\n".encode() + fingerprints
    mac = blake2b(message, key=key.encode(), digest_size=MAC_BYTES).digest()
    return head + urlsafe_b64encode(mac + fingerprints).rstrip(b"=").decode()


def sign(key: str, head: str, session_id: str | None, item_ids: Sequence[str]) -> str:
    return _signed(key, head, session_id, _fingerprints(item_ids))


def was_shown(key: str | None, recommendation_id: str, session_id: str, item_id: str) -> bool:
    """Whether the id is of a real reply that held this item, and went to this session or to none."""
    if key is None:  # counted before ids were signed
        return len(recommendation_id) == HEAD_LENGTH
    head, proof = recommendation_id[:HEAD_LENGTH], recommendation_id[HEAD_LENGTH:]
    try:
        fingerprints = urlsafe_b64decode(proof + "==")[MAC_BYTES:]
    except ValueError:
        return False
    wanted = _fingerprints([item_id])
    if not any(fingerprints.startswith(wanted, at) for at in range(0, len(fingerprints), FINGERPRINT_BYTES)):
        return False
    return any(
        hmac.compare_digest(_signed(key, head, receiver, fingerprints), recommendation_id)
        for receiver in (session_id, None)
    )
