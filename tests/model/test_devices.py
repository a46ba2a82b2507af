"""What is set up, and what is said, when a GPU is asked for."""

import pytest
import torch

from pasbr.common.errors import PasbrError
from pasbr.model.engines import choose_engine
from pasbr.model.engines import onnx as onnx_engine
from pasbr.model.network.devices import choose_device
from pasbr.training.fit import distributed


@pytest.mark.parametrize(("cuda", "advice"), [(None, "CPU build"), ("13.0", "driver 580 or newer")])
def test_a_missing_gpu_is_explained(monkeypatch, cuda, advice):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    assert choose_device("auto").type == "cpu"
    with pytest.raises(PasbrError, match=advice):
        choose_device("cuda")


def test_on_a_gpu_pytorch_compiles_no_kernels(monkeypatch):
    native = pytest.importorskip("torch.backends.python_native")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert choose_device("auto").type == "cuda"
    assert not native.triton.enabled


def test_each_process_of_a_training_takes_a_gpu_of_its_own(monkeypatch):
    taken = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", taken.append)
    monkeypatch.setenv("LOCAL_RANK", "1")
    distributed._take_own_gpu()
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(PasbrError, match="Lower --nproc-per-node"):
        distributed._take_own_gpu()
    assert taken == [1]


def test_an_overwritten_onnxruntime_gpu_is_noticed(tmp_path, monkeypatch, caplog):
    (installed := tmp_path / "onnxruntime_gpu-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(onnx_engine.onnxruntime, "get_available_providers", lambda: [onnx_engine.CPU])
    monkeypatch.setattr("pasbr.model.engines._has_cuda_driver", lambda: True)
    with pytest.raises(PasbrError, match="has overwritten onnxruntime-gpu"):
        choose_engine("cuda", "onnx")
    assert choose_engine("auto", "onnx") == ("cpu", "onnx")
    assert "has overwritten onnxruntime-gpu" in caplog.text
