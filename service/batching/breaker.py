"""Whether the store is down. While it is, no shopper waits for it; the worker's polling finds it back."""

import logging
import time

from ..errors import StoreUnavailableError
from ..observability import metrics

logger = logging.getLogger("pasbr")

REFUSAL_LOG_SECONDS = 60


class Breaker:
    def __init__(self) -> None:
        self.error: StoreUnavailableError | None = None
        self._quiet_until = 0.0

    def trip(self, error: StoreUnavailableError) -> None:
        metrics.store_errors.inc()
        if not self.error:
            logger.warning("%s Serving popular items until it is back.", error)
        self.error = error

    def reset(self) -> None:
        logger.info("The store is back.")
        self.error = None

    def note_refusal(self, error: StoreUnavailableError) -> None:
        """A store that is full or locked takes no clicks, but can still be read."""
        metrics.store_errors.inc()
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + REFUSAL_LOG_SECONDS
            logger.error("%s Clicks get 503.", error)
