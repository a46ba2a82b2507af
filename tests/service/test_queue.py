import asyncio

from pasbr.service.batching import BatchQueue, PendingRequest


class Scripted:
    """A queue whose round trips to the store each end when the test says so."""

    def __init__(self):
        self.round_trips, self.processed = asyncio.Queue(), []
        self.queue = BatchQueue(
            self.round_trip, lambda batch: self.processed.append(list(batch)), max_batch=32
        )

    async def round_trip(self, batch):
        reply = asyncio.get_running_loop().create_future()
        self.round_trips.put_nowait((batch, reply))
        await reply

    def add(self):
        self.queue.add(request := PendingRequest(None, None, asyncio.get_running_loop().create_future()))
        return request

    async def at_second_round_trip(self):
        first = self.add()
        _, reply = await self.round_trips.get()
        second = self.add()
        reply.set_result(None)
        batch, reply = await self.round_trips.get()
        assert batch == [second] and not self.processed
        return first, second, reply


def test_a_request_that_comes_during_a_round_trip_joins_its_batch_and_a_later_one_does_not():
    async def run():
        script = Scripted()
        first, second, reply = await script.at_second_round_trip()
        script.add()
        reply.set_result(None)
        await second.done
        assert script.processed == [[first, second]]

    asyncio.run(run())


def test_a_failed_round_trip_fails_only_its_own_requests():
    async def run():
        script = Scripted()
        first, second, reply = await script.at_second_round_trip()
        reply.set_exception(failure := OSError())
        await first.done
        assert (first.error, second.error, script.processed) == (None, failure, [[first]])

    asyncio.run(run())


def test_a_round_trip_that_hangs_leaves_nobody_waiting_once_it_is_abandoned():
    async def run():
        script = Scripted()
        first, second, hanging = await script.at_second_round_trip()
        abandoned = script.queue.abandon([second])
        (await script.round_trips.get())[1].set_result(None)
        await second.done
        hanging.set_result(None)
        await abandoned
        assert script.processed == [[first], [second]]

    asyncio.run(run())
