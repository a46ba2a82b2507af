"""Retraining once, or again and again."""

import re
import time
from collections.abc import Callable

from rich.console import Console

from ...common.errors import PasbrError
from ...home.registry import Home
from ..releasing import training_lock
from .planning import plan_retraining

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_interval(text: str) -> float:
    """In seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not match or not float(match[1]):
        raise PasbrError(f"--every takes a time such as 90s, 30m, 6h or 1d, but got {text!r}.")
    return float(match[1]) * UNITS[match[2]]


def retrain_once(
    home: Home, drain: Callable[[], None], device: str, console: Console, *, promote: bool
) -> None:
    """`drain` moves what the store holds into the home."""
    home.open()
    with training_lock(home, console):
        drain()
        plan = plan_retraining(home)
        if plan is None:
            console.print(
                f"Nothing new to learn from since the last training. Model {home.live_version()} stays live."
            )
            if promote:
                console.print("To make a version that was kept live, use `pasbr models promote VERSION`.")
        while plan:
            from ...model.network.devices import choose_device
            from .run import retrain_version

            retrain_version(home, plan, choose_device(device), console, promote=promote)
            plan = plan_retraining(home) if plan.is_behind else None


def repeat(run: Callable[[], None], seconds: float, console: Console) -> None:
    """Until a signal ends it. A round that fails is reported, and the next one is tried all the same."""
    while True:
        due = time.monotonic() + seconds
        try:
            run()
        except (PasbrError, OSError) as error:
            console.print(f"Error: {error}", style="red", soft_wrap=True)
        time.sleep(max(0, due - time.monotonic()))
