import asyncio

from demur.runtime.batching import Batcher


async def test_batches_are_filled_by_size_and_the_oldest_item_always_goes():
    batches = []

    async def handle(items):
        batches.append(items)
        return [-each for each in items]

    batcher, sizes = Batcher(handle, 10, in_turn=True, size_of=int), [6, 7, 3, 25, 2, 1]
    assert await asyncio.gather(*map(batcher.submit, sizes)) == [-each for each in sizes]
    assert batches == [[6, 3, 1], [7, 2], [25]]
