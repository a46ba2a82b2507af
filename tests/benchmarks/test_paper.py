import gzip
from itertools import pairwise

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from benchmarks.paper import experiments
from benchmarks.paper.__main__ import app
from benchmarks.paper.data import DataSet
from benchmarks.paper.graph_encoders import GatedGraphStep
from benchmarks.paper.network import BaselineNetwork
from benchmarks.paper.runs import ENCODERS, run
from pasbr.model.features import ItemFeatures
from pasbr.model.network.graphs import build_graphs
from pasbr.model.network.prefixes import Prefixes
from pasbr.training.evaluation.metrics import metrics
from pasbr.training.evaluation.ranking import MISS
from pasbr.training.settings import PRESETS

ITEMS = 30
CONFIG = PRESETS["paper"].model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each click is followed by the next item, but for the last test click, which nobody knows."""
    folder = tmp_path_factory.mktemp("ring")
    for name, count, tail in ("train", 2 * ITEMS, ""), ("test", ITEMS, "last,i0\nlast,new\n"):
        rows = "".join(f"s{first},i{(first + step) % ITEMS}\n" for first in range(count) for step in range(3))
        (folder / f"{name}.csv.gz").write_bytes(gzip.compress(f"session_id,item_id\n{rows}{tail}".encode()))
    rows = "".join(f"i{item},c{item % 3},{item + 1}\n" for item in range(ITEMS))
    (folder / "items.csv").write_text(f"item_id,category,price\n{rows}")
    return folder


@pytest.fixture(scope="module")
def data(folder):
    return DataSet(folder)


@pytest.mark.parametrize("name", ENCODERS)
def test_a_prefix_is_encoded_alike_in_a_training_batch_and_on_its_own(name):
    torch.manual_seed(0)
    network = BaselineNetwork(ENCODERS[name], CONFIG, 1).eval()
    zeros = torch.zeros(9, dtype=torch.long)
    items = ItemFeatures(torch.randn(9, CONFIG.width), zeros, zeros, zeros.float())
    keys = torch.tensor([[5, 6, -1, -1, -1, -1], [1, 2, 1, 3, 4, 7]])
    prefixes = [(0, 0), (0, 1), (1, 2), (1, 3), (1, 5)] if network.shares_prefixes else [(0, 1), (1, 5)]
    rows, ends = torch.tensor(prefixes).T
    alone = torch.cat([network(keys[row : row + 1, : end + 1], items).vector for row, end in prefixes])
    assert torch.allclose(network(keys, items, (rows, ends)).vector, alone, atol=1e-4)


def test_the_gated_step_equals_its_adjacency_matrix_form():
    clicks = [0, 1, 0, 1, 2, 2, 3]
    graphs = build_graphs(torch.tensor([[*clicks, -1]]))
    prefixes = Prefixes.of(graphs, torch.tensor([0]), torch.tensor([len(clicks) - 1]))
    step, x, edges = GatedGraphStep(4), torch.randn(4, 4), torch.zeros(4, 4)
    for source, target in pairwise(clicks):
        edges[source, target] = 1
    arriving, leaving = (each / each.sum(1, keepdim=True).clamp(min=1) for each in (edges.T, edges))
    expected = step.cell(torch.cat([arriving @ step.incoming(x), leaving @ step.outgoing(x)], 1), x)
    assert torch.allclose(step(x, prefixes), expected, atol=1e-5)


@pytest.mark.parametrize("model", [*ENCODERS, "paper", "default"])
def test_each_model_learns_what_follows(data, model):
    result = run(data, model, {"epochs": 6, "batch_size": 30, "learning_rate": 0.02})
    assert np.mean(result.ranks <= 3) > 0.8  # chance is 0.1
    assert result.ranks[-1] == MISS


def test_the_counting_baselines(data):
    # All items are equally popular, and ties count against the target.
    assert set(run(data, "POP", {}).ranks) == {ITEMS, MISS}
    assert metrics(run(data, "SKNN", {}).ranks[:-1])["hr@5"] == 100


def test_a_command_resumes_without_running_anything_twice(folder, tmp_path, monkeypatch):
    runs = []

    def interrupted_once(data, model, changes):
        runs.append(dict(changes))
        if len(runs) == 3:
            raise KeyboardInterrupt
        return run(data, model, changes | {"epochs": 1})

    monkeypatch.setattr(experiments, "run", interrupted_once)
    arguments = ["ablations", str(folder), "--seeds", "2", "--results", str(tmp_path)]
    assert CliRunner().invoke(app, arguments).exit_code != 0
    table = CliRunner().invoke(app, arguments).stdout
    assert runs[2] == runs[3] == {"price": False, "seed": 0}
    assert [line.split(" | ")[0] for line in table.splitlines()[2:6]] == [
        "| paper",
        "| paper,price=False",
        "| paper,intent=False",
        "| paper,dynamic_interest=False",
    ]
    assert CliRunner().invoke(app, arguments).stdout == table
    assert len(runs) == 4 * 2 + 1


def test_every_sweep_row_is_a_valid_change_from_paper():
    rows = experiments.sweep_rows(list(experiments.SWEEPS))
    configs = {PRESETS["paper"].changed(row.changes).model for row in rows}
    assert len(configs - {CONFIG}) == len(rows) == 14


def test_an_unknown_name_is_refused(folder):
    result = CliRunner().invoke(app, ["baselines", str(folder), "--only", "BERT"])
    assert result.exit_code == 2
    assert "There is no 'BERT'" in result.output
