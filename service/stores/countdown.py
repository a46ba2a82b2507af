"""A timer that tells a slow store from a busy worker."""

import asyncio
from collections.abc import Callable

STEPS = 15


class Countdown:
    """Calls back after the event loop has *waited* this long.

    A plain timer would fire on a worker that was busy or descheduled, with the store's reply lying unread. This
    one runs in steps, each set when the last has fired, so that a pause of any length uses up only one.
    """

    def __init__(self, seconds: float, callback: Callable[[], object]) -> None:
        self._loop, self._callback = asyncio.get_running_loop(), callback
        self._step, self._steps_left = seconds / STEPS, STEPS
        self._timer = self._loop.call_later(self._step, self._tick)

    def _tick(self) -> None:
        self._steps_left -= 1
        if self._steps_left:
            self._timer = self._loop.call_later(self._step, self._tick)
        else:
            self._callback()

    def cancel(self) -> None:
        self._timer.cancel()
