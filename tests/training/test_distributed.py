import subprocess
import sys

import numpy as np
import pytest

from support.processes import free_port

# Without dropout, and in full precision, sharing a batch changes nothing but the order of a sum.
SCRIPT = """
import sys
import os
import numpy as np, torch
from pasbr.model.network.trained import TrainingItems
from pasbr.data.items import ItemTable
from pasbr.training.fit import learner
from pasbr.training.fit.distributed import is_shared, run_under_torchrun
from pasbr.data.log import Sessions
from pasbr.training.settings import PRESETS
from pasbr.training.fit.trainer import Trainer

learner._has_fast_bfloat16 = lambda device: False

def train():
    # 129 samples, so that one batch has a single sample and the second process has none.
    sessions = Sessions(np.random.default_rng(0).integers(30, size=172).astype(np.int32), np.arange(0, 173, 4))
    settings = PRESETS["default"].changed({"width": 8, "epochs": 2, "batch_size": 32, "dropout": 0, "item_dropout": 0})
    trainer = Trainer(sessions, TrainingItems(ItemTable(list(map(str, range(30))), {})), settings, torch.device("cpu"))
    for _ in range(2):
        sum(trainer.epoch())
    ranks = torch.distributed.get_world_size() if is_shared() else 1
    np.savez(f"{sys.argv[1]}/{ranks}", embeddings=trainer.model().id_embeddings, loss=trainer.epoch_loss)

def refuse(device):
    raise AssertionError("Training on the CPU selected a GPU.")

# As on a machine with a GPU, but for NCCL, which the CPU build lacks.
start = torch.distributed.init_process_group
def start_without_nccl(backend, **options):
    torch.cuda.is_available = lambda: False
    start("gloo", **options)
torch.cuda.is_available, torch.cuda.set_device = lambda: True, refuse
torch.distributed.init_process_group = start_without_nccl

run_under_torchrun(train)
if os.environ["RANK"] == "0":
    train()
"""


@pytest.mark.slow
def test_two_processes_train_the_model_that_one_does(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    address = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *address]
    result = subprocess.run(
        [*command, tmp_path / "train.py", tmp_path], capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    one, two = np.load(tmp_path / "1.npz"), np.load(tmp_path / "2.npz")
    assert two["loss"] == pytest.approx(one["loss"], abs=1e-3)
    np.testing.assert_allclose(two["embeddings"], one["embeddings"], atol=1e-3)
