"""A long run in the terminal: its progress, Ctrl-C, and its problems."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Iterable
from contextlib import aclosing
from typing import TYPE_CHECKING, TypeVar

from demur.cli.common import notify

if TYPE_CHECKING:
    from demur.offline.running import Run
    from demur.scoring.scorer import Scorer

Job = TypeVar("Job")

INTERRUPTED = "Ctrl-C"
_PROBLEMS_SHOWN = 10


def run_with_progress(
    run: "Run[Job]",
    jobs: Callable[[Callable[[], None]], Iterable[Job]],
    total: int,
    concurrency: int,
    scorer: "Scorer",
    unit: str,
) -> None:
    """`jobs` is given what to call for each one that it passes over."""
    from tqdm import tqdm

    def finish_what_is_under_way(*_: object) -> None:
        run.stop(INTERRUPTED)
        signal.signal(signal.SIGINT, usual_handler)
        tqdm.write(f"Finishing the {unit}s under way. Ctrl-C again abandons them.", file=sys.stderr)

    def show_progress() -> None:
        if scorer.telemetry.tokens_used("input"):
            bar.set_postfix_str(tokens_used(scorer), refresh=False)
        bar.update()

    async def work() -> None:
        async with aclosing(scorer.catalogue):
            await run.run(jobs(show_progress), concurrency, show_progress)

    logging.getLogger("demur.scoring.gathering").setLevel(logging.ERROR)  # failures are summed up at the end
    usual_handler = signal.signal(signal.SIGINT, finish_what_is_under_way)
    try:
        with tqdm(total=total, unit=unit, mininterval=0.2 if sys.stderr.isatty() else 10) as bar:
            asyncio.run(work())
    finally:
        signal.signal(signal.SIGINT, usual_handler)
    for problem, count in run.problems.most_common(_PROBLEMS_SHOWN):
        notify(f"{count} × {problem}")
    if len(run.problems) > _PROBLEMS_SHOWN:
        notify(f"and {len(run.problems) - _PROBLEMS_SHOWN} more kinds of problem.")


def tokens_used(scorer: "Scorer") -> str:
    return f"{scorer.telemetry.tokens_used('input'):,} tokens in, {scorer.telemetry.tokens_used('output'):,} out"
