"""What `serve` does when a worker dies."""

import shutil

import psutil
import pytest

from support.processes import Service, eventually


def workers(service):
    children = psutil.Process(service.process.pid).children()
    return [
        child
        for child in children
        if child.status() != "zombie" and "--multiprocessing-fork" in child.cmdline()
    ]


@pytest.mark.parametrize("damage", ["model", pytest.param("installation", marks=pytest.mark.slow)])
def test_serve_fails_when_a_replacement_cannot_start(home, tmp_path, monkeypatch, damage):
    (packages := tmp_path / "packages").mkdir()
    monkeypatch.setenv("PYTHONPATH", str(packages))
    with Service(home) as service:
        if damage == "model":
            shutil.rmtree(home / "models")
        else:
            (packages / "uvicorn.py").write_text("raise ImportError('half installed')")
        workers(service)[0].kill()
        assert service.process.wait(50) == 1
    assert "replacement did not start" in service.log.read_text()


# The CPU's provider stands in for CUDA's, and fails for good once a file appears.
FAILING_GPU = """
import os
from pasbr.model import engines
from pasbr.model.engines import onnx, onnx_session

onnx.CUDA, onnx.onnxruntime.preload_dlls = onnx.CPU, lambda: None
run = onnx_session.Graph.__call__

def failing(*arguments):
    if os.path.exists(f"{os.path.dirname(__file__)}/{os.getpid()}"):
        raise RuntimeError("CUDA failure 700: an illegal memory access was encountered")
    return run(*arguments)

onnx_session.Graph.__call__ = failing
"""


def test_a_cuda_error_has_the_worker_replaced(home, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(FAILING_GPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Service(home, device="cuda", engine="onnx") as service:
        (first,) = workers(service)
        service.click("s", service.recommend("s")["items"][0]["item_id"])
        (tmp_path / str(first.pid)).touch()
        assert service.shopper.get("/sessions/s/recommendations").status_code == 500
        eventually(lambda: first not in workers(service))
        assert eventually(lambda: service.shopper.get("/health/ready").json())["device"] == "cuda"
        assert service.recommend("s")["strategy"] == "pasbr"
    assert service.log.read_text().count("is replaced: CUDA failure 700") == 1


@pytest.mark.slow
def test_a_replacement_that_is_killed_is_replaced_and_a_stop_is_no_failure(home):
    def kill_the_next(previous):
        (worker,) = eventually(lambda: [each for each in workers(service) if each != previous])
        worker.kill()
        return worker

    with Service(home) as service:
        second = kill_the_next(kill_the_next(None))
        eventually(lambda: service.shopper.get("/health/ready").is_success)
        third = kill_the_next(second)
        eventually(lambda: [each for each in workers(service) if each != third])
    assert service.process.returncode == 0
