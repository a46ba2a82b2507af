"""Retraining once, or again and again."""

import re
import time
from collections.abc import Callable

from ...common.errors import PasbrError
from ...common.progress import Reporter
from ...home.registry import Home
from ..lock import training_lock
from .planning import plan_retraining

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_interval(text: str) -> float:
    """In seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not match or not float(match[1]):
        raise PasbrError(f"--every takes a time such as 90s, 30m, 6h or 1d, but got {text!r}.")
    return float(match[1]) * UNITS[match[2]]


def retrain_once(
    home: Home, drain: Callable[[], None], device: str, reporter: Reporter, *, promote: bool
) -> None:
    """`drain` moves what the store holds into the home."""
    home.open()
    with training_lock(home, reporter):
        drain()
        plan = plan_retraining(home)
        if plan is None:
            reporter.say(
                f"Nothing new to learn from since the last training. Model {home.live_version()} stays live."
            )
            if promote:
                reporter.say("To make a version that was kept live, use `pasbr models promote VERSION`.")
        while plan:
            from ...model.network.devices import choose_device
            from ..pipeline import run_training
            from .from_live import FromLive

            news = "{new_sessions:,} new sessions and {new_items:,} new items".format_map(
                plan.window.log.summary
            )
            reporter.say(f"Retraining model {plan.live.manifest.version} on {news}.")
            run_training(home, FromLive(home, plan), choose_device(device), reporter, promote=promote)
            plan = plan_retraining(home) if plan.is_behind else None


def repeat(run: Callable[[], None], seconds: float, reporter: Reporter) -> None:
    """Until a signal ends it. A round that fails is reported, and the next one is tried all the same."""
    while True:
        due = time.monotonic() + seconds
        try:
            run()
        except (PasbrError, OSError) as error:
            reporter.say(f"Error: {error}")
        time.sleep(max(0, due - time.monotonic()))
