import asyncio

from pasbr.service.batching.queue import BatchQueue, Job


class Scripted:
    """A lane whose visits to the store each end when the test says so."""

    def __init__(self):
        self.visits, self.answered = asyncio.Queue(), []
        self.lane = BatchQueue(self.visit, lambda jobs: self.answered.append(list(jobs)), max_batch=32)

    async def visit(self, jobs):
        reply = asyncio.get_running_loop().create_future()
        self.visits.put_nowait((jobs, reply))
        await reply

    def add(self):
        self.lane.add(job := Job(None, None, asyncio.get_running_loop().create_future()))
        return job

    async def at_second_visit(self):
        first = self.add()
        _, reply = await self.visits.get()
        second = self.add()
        reply.set_result(None)
        jobs, reply = await self.visits.get()
        assert jobs == [second] and not self.answered
        return first, second, reply


def test_a_request_that_comes_during_a_round_trip_joins_its_batch_and_a_later_one_does_not():
    async def run():
        script = Scripted()
        first, second, reply = await script.at_second_visit()
        script.add()
        reply.set_result(None)
        await second.done
        assert script.answered == [[first, second]]

    asyncio.run(run())


def test_a_failed_visit_fails_only_its_own_requests():
    async def run():
        script = Scripted()
        first, second, reply = await script.at_second_visit()
        reply.set_exception(failure := OSError())
        await first.done
        assert (first.error, second.error, script.answered) == (None, failure, [[first]])

    asyncio.run(run())


def test_a_visit_that_hangs_leaves_nobody_waiting_once_it_is_overtaken():
    async def run():
        script = Scripted()
        first, second, hanging = await script.at_second_visit()
        abandoned = script.lane.abandon([second])
        (await script.visits.get())[1].set_result(None)
        await second.done
        hanging.set_result(None)
        await abandoned
        assert script.answered == [[first], [second]]

    asyncio.run(run())
