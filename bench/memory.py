"""The peak memory of a gateway with both embedded models loaded, under load with long prompts. Linux only.

    python -m bench.memory [--tokens 7800] [--prompts 4] [--cap-gb 12]

Exam questions with long contexts go to the surrogate, while answers from long passages go to the checker. Once
both have loaded, the gateway can't allocate past the cap. The run ends when the first long prompt has been
read, which is when the surrogate's cache is at its fullest.
"""

import argparse
import asyncio
import resource
import time

from bench.servers import Server, demur, memory_mb
from demur import AsyncClient

TIMEOUT_S = 7200
CONFIG = f'timeout_s = {TIMEOUT_S}\n[checkers.nli]\nkind = "embedded"'
CHECKED_AT_ONCE = 8
PASSAGES = [f"Shop {number} opens at nine and sells {number + 3} kinds of tea. " * 30 for number in range(200)]


def peak(gateway: Server) -> str:
    return f"{memory_mb(gateway, 'VmHWM') * 2**20 / 1e9:.1f} GB"


async def check_passages(client: AsyncClient, turn: int) -> None:
    async def check(shop: int) -> None:
        answer = f"You can choose among {shop + 3} teas at shop {shop}. It is open from {turn % 12} o'clock."
        assert not (await client.score("Where is there tea?", answer=answer, context=PASSAGES)).degraded

    await asyncio.gather(*map(check, range(CHECKED_AT_ONCE)))


async def ask_surrogate(client: AsyncClient, number: int, tokens: int) -> None:
    decision = await client.score(f"Is {number} even?", choices=["yes", "no"], answer="yes", context="leaf " * tokens)
    assert not decision.degraded, decision.degraded


async def load(gateway: Server, tokens: int, prompts: int, cap: int) -> None:
    async with AsyncClient(gateway.url, timeout=TIMEOUT_S) as client:
        await check_passages(client, turn=0)
        print(f"the checker alone:    {peak(gateway)}", flush=True)
        await ask_surrogate(client, 0, tokens=1)
        print(f"both loaded:          {peak(gateway)}", flush=True)
        # The kernel's limit also counts the mapped file of weights, which is no longer in memory.
        limit = cap + int((memory_mb(gateway, "VmData") - memory_mb(gateway)) * 2**20)
        resource.prlimit(gateway.pid, resource.RLIMIT_DATA, (limit, limit))
        long_ones = [asyncio.create_task(ask_surrogate(client, number, tokens)) for number in range(1, prompts + 1)]
        done: set[asyncio.Task[None]] = set()
        while not done:
            await check_passages(client, turn=int(time.time()))
            done, _ = await asyncio.wait(long_ones, timeout=60, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
        print(f"under load, the peak: {peak(gateway)}")
        for each in long_ones:
            each.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tokens", type=int, default=7800)
    parser.add_argument("--prompts", type=int, default=4)
    parser.add_argument("--cap-gb", type=float, default=12)
    arguments = parser.parse_args()

    with demur(CONFIG) as gateway:
        asyncio.run(load(gateway, arguments.tokens, arguments.prompts, int(arguments.cap_gb * 1e9)))


if __name__ == "__main__":
    main()
