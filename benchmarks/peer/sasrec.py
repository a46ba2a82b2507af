"""Train RecTools' SASRec, and print its lists after some epochs. It runs in an environment without pasbr."""

import json
import logging
import sys
import time
import warnings

import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def dataset_of(sessions: list[list[str]]) -> Dataset:
    rows = [
        (number, item, step) for number, clicks in enumerate(sessions) for step, item in enumerate(clicks)
    ]
    frame = pd.DataFrame(rows, columns=[Columns.User, Columns.Item, Columns.Datetime])
    frame[Columns.Datetime] = pd.to_datetime(frame[Columns.Datetime], unit="s")
    return Dataset.construct(frame.assign(**{Columns.Weight: 1.0}))


def quiet_trainer() -> Trainer:
    off = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    return Trainer(accelerator="cpu", **off)


def main() -> None:
    job = json.load(sys.stdin)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    seed_everything(0)
    train, prefixes = dataset_of(job["train"]), dataset_of(job["prefixes"])
    # The width and window of pasbr's default, and a full softmax. The rest are RecTools' defaults.
    model = SASRecModel(
        n_factors=64, session_max_len=20, lr=job["learning_rate"], get_trainer_func=quiet_trainer
    )
    done, seconds = 0, 0.0
    for epochs in job["epochs"]:
        start = time.process_time()
        model.fit_partial(train, epochs - done, epochs - done)
        done, seconds = epochs, seconds + time.process_time() - start
        users = range(len(job["prefixes"]))
        found = model.recommend(
            list(users), prefixes, job["k"], job["without_seen"], on_unsupported_targets="ignore"
        )
        lists = found.groupby(Columns.User)[Columns.Item].agg(list).to_dict()
        print(json.dumps([epochs, seconds, [lists.get(user, []) for user in users]]), flush=True)


if __name__ == "__main__":
    main()
