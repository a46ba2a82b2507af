"""Saving training as it goes, so that the same command carries on after an interruption."""

import hashlib
import pickle
import re
import shutil
from pathlib import Path
from typing import Any

import orjson
import torch

from ...common.files import replacing
from ...home.registry import Home

FORMAT_VERSION = 1


class Checkpoints:
    """The newest state of each of one command's runs. A state holds weights, and no session."""

    def __init__(self, home: Home, command: str, inputs: Any) -> None:
        """A state is used only by a run that has the same `inputs`, which are anything that JSON can hold."""
        self._folder = home.checkpoints(command)
        self._key = hashlib.sha256(orjson.dumps([FORMAT_VERSION, inputs])).hexdigest()

    def _path(self, label: str) -> Path:
        return self._folder / (re.sub(r"\W+", "-", label.lower()) + ".pt")

    def load(self, label: str) -> dict[str, Any] | None:
        try:
            saved = torch.load(self._path(label), map_location="cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None  # starting afresh costs only time
        return saved["state"] if saved["key"] == self._key else None

    def save(self, label: str, state: dict[str, Any]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with replacing(self._path(label)) as draft, draft.open("wb") as file:
            torch.save({"key": self._key, "state": state}, file)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
