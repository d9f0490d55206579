"""One side of bench/peers.py. It runs in that side's own environment, so each imports only what it needs."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from bench.questions import Row, lines

ALONE, TOGETHER = 20, 500
Score = Callable[[list[Row]], Awaitable[Sequence[float | None]]]


@asynccontextmanager
async def demur(url: str) -> AsyncIterator[Score]:
    from demur import AsyncClient

    async def score(rows: list[Row]) -> Sequence[float | None]:
        asked = (client.score(row["question"], choices=row["choices"], model="main") for row in rows)
        return [None if each.degraded else each.confidence for each in await asyncio.gather(*asked)]

    async with AsyncClient(url) as client:
        yield score


@asynccontextmanager
async def uqlm(url: str, scorer: str) -> AsyncIterator[Score]:
    from langchain_openai import ChatOpenAI
    from uqlm import BlackBoxUQ, UQEnsemble, WhiteBoxUQ

    # Exact match suits lettered answers, and spares UQLM the entailment model that its defaults run.
    model = ChatOpenAI(model="main", base_url=f"{url}/v1", api_key="unused")
    method, column = {
        "consistency": (BlackBoxUQ(model, ["exact_match"], use_best=False), "exact_match"),
        "P(True)": (WhiteBoxUQ(model, scorers=["p_true"]), "p_true"),
        "ensemble": (UQEnsemble(model, ["exact_match", model], use_best=False), "ensemble_scores"),
    }[scorer]

    def prompt(row: Row) -> str:
        options = "".join(f"({letter}) {text}\n" for letter, text in zip("ABCD", row["choices"], strict=True))
        return f"{row['question']}\n{options}Reply with the letter only."

    async def score(rows: list[Row]) -> Sequence[float | None]:
        result = await method.generate_and_score(list(map(prompt, rows)), num_responses=5, show_progress_bars=False)
        return list(result.data[column])

    yield score


async def measure(scoring: AbstractAsyncContextManager[Score], rows: list[Row]) -> dict[str, float]:
    async def seconds(part: list[Row]) -> float:
        started = time.perf_counter()
        confidences = await score(part)
        assert sum(each is not None and 0 <= each <= 1 for each in confidences) == len(part), (
            "every answer must get a confidence"
        )
        return time.perf_counter() - started

    async with scoring as score:
        latencies = [await seconds([row]) for row in rows[:ALONE]]
        rate = TOGETHER / await seconds(rows[ALONE : ALONE + TOGETHER])
    return {"latency_s": statistics.median(latencies), "rate": rate, "answers": ALONE + TOGETHER}


if __name__ == "__main__":
    questions, side, *arguments = sys.argv[1:]
    scoring = demur(*arguments) if side == "demur" else uqlm(*arguments)
    print(json.dumps(asyncio.run(measure(scoring, lines(Path(questions))))))
