"""`demur doctor`"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from typing import TYPE_CHECKING

import typer

from demur.cli.common import ConfigOption, local_scorer
from demur.core.errors import InputError, UpstreamError
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.failures import Cause, Failure
from demur.reading.tasks import read_task

if TYPE_CHECKING:
    from demur.scoring.scorer import Scorer

_PROBE = read_task("Which planet is closest to the Sun?", ["Venus", "Mercury", "Mars", "Earth"])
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
    """Check the configuration against the live upstreams. Each model is asked one short question."""
    scorer = local_scorer(config)
    print("ok    configuration")
    if not asyncio.run(_examine(scorer)):
        raise typer.Exit(1)


async def _examine(scorer: "Scorer") -> bool:
    async with aclosing(scorer.catalogue) as catalogue:
        checks = [(f"surrogate {name}", _check_surrogate(scorer, name)) for name in catalogue.surrogates]
        checks += [
            (f"model {name}", _probe(scorer, name, Evidence(""), SignalName("linguistic"))) for name in catalogue.routes
        ]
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
    try:
        async with asyncio.timeout_at(scorer.deadline()):
            await scorer.catalogue.surrogates[name].adapter.check()
    except UpstreamError as error:
        return [Failure("surrogate", error.cause, str(error))]
    except TimeoutError:
        return [Failure("surrogate", Cause.TIMEOUT, "no reply before the deadline")]
    return await _probe(scorer, None, Evidence("B"), SignalName("surrogate", name))


async def _probe(scorer: "Scorer", model: str | None, known: Evidence, signal: SignalName) -> Sequence[Failure]:
    try:
        return (
            await scorer.gatherer(scorer.catalogue.route(model), _PROBE).gather(known, SignalSet.of([signal]))
        ).failures
    except InputError as error:
        return [Failure("probe", Cause.REJECTED, str(error))]
