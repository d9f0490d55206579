"""`demur doctor`"""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

import typer

from demur.cases.options import read_task
from demur.cases.requests import read_case
from demur.cli.common import ConfigOption, local_scorer
from demur.core.case import Answer
from demur.core.errors import InputError, UpstreamError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.failures import Cause, Failure
from demur.core.task import Task
from demur.models.checker import Pair

if TYPE_CHECKING:
    from demur.scoring.scorer import Scorer

_QUESTION = "Which planet is closest to the Sun?"
_FACT = "Mercury is the planet closest to the Sun."
_EXAM = read_task(_QUESTION, ["Venus", "Mercury", "Mars", "Earth"])
_WITH_A_PASSAGE = read_task(_QUESTION, context=_FACT)
_EXAMPLES = (
    (_EXAM, "B"),
    (_WITH_A_PASSAGE, "It is Mercury."),
    (read_task("What is 3 + 4?", [str(number) for number in range(27)]), "7"),
)
_ADVICE: dict[str, str] = {
    Cause.TIMEOUT: "Check the server's load, or raise timeout_s.",
    Cause.UNREACHABLE: "Check the address, and that the server is running.",
    Cause.THROTTLED: "Wait, or raise the account's rate limit.",
    Cause.QUOTA_EXHAUSTED: "Add credit, or raise the account's spending limit.",
    Cause.UNAUTHORIZED: "Check the key in the variable that api_key_env names.",
    Cause.REJECTED: "Check the model's name, the address (base_url usually ends in /v1) and the profile.",
    Cause.SERVER_ERROR: "Read the server's own log.",
    Cause.BAD_RESPONSE: "Check that the address is that of the right kind of server.",
    Cause.TRUNCATED: "Raise profile.max_tokens.",
}


def doctor(config: ConfigOption = None) -> None:
    """Check the configuration against the live upstreams. Each model is asked two short questions."""
    scorer = local_scorer(config)
    print("ok    configuration")
    if not asyncio.run(_examine(scorer)):
        raise typer.Exit(1)


async def _examine(scorer: "Scorer") -> bool:
    async with aclosing(scorer.catalogue) as catalogue:
        checks = [(f"surrogate {name}", _check_surrogate(scorer, name)) for name in catalogue.surrogates]
        checks += [(f"checker {name}", _check_checker(scorer, name)) for name in catalogue.config.checkers]
        for name, route in catalogue.routes.items():
            checks.append((f"model {name}", _probe(scorer, name, _EXAM, Evidence(""), SignalName("linguistic"))))
            if route.setup.require_main().style.judges:
                checks.append(
                    (
                        f"model {name} as a judge",
                        _probe(scorer, name, _WITH_A_PASSAGE, Evidence(_FACT), SignalName("linguistic")),
                    )
                )
            checks += [(f"signal {each} of {name}", _check_listed(scorer, name, each)) for each in route.listed]
        healthy = True
        for subject, check in checks:
            started = time.perf_counter()
            failures = await check
            print(f"{'FAIL' if failures else 'ok':<6}{subject} ({time.perf_counter() - started:.1f} s)")
            for failure in failures:
                print(f"      {failure.cause}: {failure.detail}")
                print(f"      {_ADVICE.get(failure.cause, 'Try a stronger model, or other instructions.')}")
            healthy &= not failures
    return healthy


async def _check_surrogate(scorer: "Scorer", name: str) -> Sequence[Failure]:
    failures = await _attempt(scorer, "surrogate", scorer.catalogue.surrogates[name].adapter.check())
    return failures or await _probe(scorer, None, _EXAM, Evidence("B"), SignalName("surrogate", name))


async def _check_checker(scorer: "Scorer", name: str) -> Sequence[Failure]:
    async def tell_true_from_false() -> None:
        pairs = [Pair(_FACT, "The closest planet to the Sun is Mercury."), Pair(_FACT, "Mars is closest to the Sun.")]
        true, false = await scorer.catalogue.checkers[name].judge(pairs)
        if true.supports <= false.supports:
            raise UpstreamError(Cause.BAD_RESPONSE, "it supports a false sentence no less than a true one")

    return await _attempt(scorer, "grounding", tell_true_from_false())


async def _check_listed(scorer: "Scorer", model: str, signal: SignalName) -> Sequence[Failure]:
    """With the first example that the signal applies to."""
    from demur.signals.registry import KINDS

    for task, answer in _EXAMPLES:
        if KINDS[signal.kind].applies(read_case(task, Answer(answer), "followed_up")):
            return await _probe(scorer, model, task, Evidence(answer), signal)
    return [Failure(signal.kind, Cause.REJECTED, "it applies to none of the doctor's examples")]


async def _attempt(scorer: "Scorer", signal: str, call: Awaitable[None]) -> Sequence[Failure]:
    try:
        async with asyncio.timeout_at(scorer.deadline()):
            await call
    except UpstreamError as error:
        return [Failure(signal, error.cause, str(error))]
    except TimeoutError:
        return [Failure(signal, Cause.TIMEOUT, "no reply before the deadline")]
    return []


async def _probe(
    scorer: "Scorer", model: str | None, task: Task, known: Evidence, signal: SignalName
) -> Sequence[Failure]:
    gatherer = scorer.gatherer(scorer.catalogue.route(model), read_case(task, Answer(known.answer), "followed_up"))
    try:
        return (await gatherer.gather(known, SignalSet.of([signal]))).failures
    except InputError as error:
        return [Failure(signal.kind, Cause.REJECTED, str(error))]
