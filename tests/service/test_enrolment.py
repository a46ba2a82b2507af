"""Sessions' arms, as workers agree on them and note them."""

import asyncio
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from pasbr.home.impressions import read_enrolments
from pasbr.home.registry import Experiment, Home
from pasbr.model.ranking.request import Options
from pasbr.service.experiments import enrolment
from pasbr.service.experiments.enrolment import Enroller, draw
from pasbr.service.settings import ServiceSettings
from pasbr.service.shopper_request import ShopperRequest
from pasbr.service.stores.sqlite import FILE_NAME
from support.stores import on_store

EXPERIMENT = Experiment(version="popular", share=0.5, started=datetime.now(UTC))


async def arm(enroller, session_id, user_id=None):
    request = ShopperRequest(Options(), session_id=session_id, user_id=user_id)
    if unsure := enroller.recall(EXPERIMENT, [request]):
        await enroller.enrol(EXPERIMENT, unsure)
    return enroller.arm(EXPERIMENT, request)


def test_each_session_is_noted_once_over_workers_and_files_and_by_no_id(tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment, "SESSIONS_IN_A_FILE", 3)
    home = Home(tmp_path)

    async def work(store):
        workers, arms = [Enroller(home, store), Enroller(home, store)], []
        for number in range(10):
            arms.append(await arm(workers[0], f"secret-{number}"))
            assert await arm(workers[1], f"secret-{number}", "ann") == arms[-1]
            await asyncio.gather(*(each.save() for each in workers * 2))
        return arms

    arms = on_store(ServiceSettings(home=tmp_path), work)
    assert sorted(read_enrolments(home, EXPERIMENT.name, 0)["in_experiment"]) == sorted(arms)
    assert len(list(tmp_path.glob("results/*"))) == 4 and len(read_enrolments(home, "another", 0)) == 0
    assert not any(b"secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_session_that_enters_while_the_store_is_locked_counts_and_keeps_its_arm(tmp_path):
    home, drawn = Home(tmp_path), draw(EXPERIMENT, "s", None)[0]
    user = next(user for user in map(str, range(99)) if draw(EXPERIMENT, "s", user)[0] != drawn)

    async def work(store):
        first = Enroller(home, store)
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as other:
            other.execute("BEGIN IMMEDIATE")
            arms = [await arm(first, "s"), await arm(first, "s", user)]
        arms += [await arm(first, "s", user), await arm(Enroller(home, store), "s", user)]
        await first.save()
        return arms

    assert on_store(ServiceSettings(home=tmp_path, store_timeout=0.02), work) == [drawn] * 4
    assert read_enrolments(home, EXPERIMENT.name, 0)["in_experiment"].tolist() == [drawn]
