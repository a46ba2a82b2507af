import threading

import numpy as np
import pytest
import torch

from pasbr.data.items import ItemTable
from pasbr.data.log import Sessions
from pasbr.model.network.trained import TrainingItems
from pasbr.training.fit import runs
from pasbr.training.settings import settings_for

ITEMS = TrainingItems(ItemTable([str(row) for row in range(40)], {}))
SESSIONS = Sessions(np.random.default_rng(0).integers(40, size=3000, dtype=np.int32), np.arange(0, 3001, 3))


def trained(threads, epochs=2):
    settings = settings_for("default", 2000, False, {"width": 8, "epochs": epochs, "batch_size": 128})
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        return runs.validate_and_fit(runs.Fitting(SESSIONS, ITEMS, settings, torch.device("cpu")))
    finally:
        assert torch.get_num_threads() == threads
        torch.set_num_threads(before)


def test_runs_side_by_side_give_the_model_that_they_give_in_turn():
    in_turn, side_by_side = trained(threads=1), trained(threads=2)
    first, second, validated = in_turn.model, side_by_side.model, side_by_side.validation.model
    assert np.array_equal(first.id_embeddings, second.id_embeddings)
    assert all(map(torch.equal, first.network.parameters(), second.network.parameters()))
    assert all(map(torch.equal, first.head.parameters(), second.head.parameters()))
    assert second.head is validated.head and second.head.evidence


def test_an_interrupted_validation_stops_the_final_run(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "validate", interrupted)
    epochs, epoch = [], runs.Trainer.epoch
    monkeypatch.setattr(runs.Trainer, "epoch", lambda trainer: epochs.append(1) or epoch(trainer))
    with pytest.raises(KeyboardInterrupt):
        trained(threads=2, epochs=100)
    assert len(epochs) < 100
    assert not any(thread.name.startswith("final-run") for thread in threading.enumerate())
