"""Gathers the evidence about one answer."""

import asyncio
import logging
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from demur.errors import UnavailableError, UpstreamError
from demur.evidence import CORRECT, INCORRECT, Cause, Evidence, Failure
from demur.question import Question
from demur.scoring.catalogue import Route, Upstream
from demur.signals import letters, prompts, replies
from demur.telemetry import Telemetry
from demur.upstreams.base import Completion, MainModel, Surrogate

logger = logging.getLogger(__name__)


class Inquiry:
    """The state of one request. A signal that fails is noted, and the others carry on."""

    def __init__(self, route: Route, question: Question, deadline: float, telemetry: Telemetry) -> None:
        self._route = route
        self._question = question
        self._deadline = deadline
        self._telemetry = telemetry
        self._answer: str | None = None
        self._stated_confidence: float | None = None
        self._surrogates: dict[str, dict[str, float]] = {}
        self._failures: list[Failure] = []

    async def gather(self, answer: str | None, stated_confidence: float | None) -> Evidence:
        self._answer, self._stated_confidence = answer, stated_confidence
        main, lettered = self._route.main, self._question.lettered
        first = []
        if main and stated_confidence is None:
            first.append(self._ask_for_answer(main) if answer is None else self._follow_up(main, answer))
        # The probabilities of letters don't depend on the answer. A verdict has to wait for it.
        waits = answer is None and not lettered
        if not waits:
            first.append(self._ask_surrogate(self._route.surrogate))
        await _side_by_side(first)
        if self._answer is None:
            raise UnavailableError("The main model gave no answer to score.", self._failures)
        if waits:
            await self._ask_surrogate(self._route.surrogate)
        surrogates = {
            name: self._question.pool(each, self._answer) if lettered else each
            for name, each in self._surrogates.items()
        }
        failures = tuple(sorted(self._failures, key=lambda failure: failure.signal))
        return Evidence(self._answer, self._stated_confidence, surrogates, failures)

    async def _ask_for_answer(self, main: Upstream[MainModel]) -> None:
        with self._signal("linguistic", main):
            completion = await self._complete(main, prompts.answer_prompt(self._question, self._route.instructions))
            statement = replies.read_statement(_whole_lines(completion), self._question)
            self._answer, self._stated_confidence = statement.answer, statement.confidence
            if statement.confidence is None:
                raise _unreadable(completion, "answer" if statement.answer is None else "confidence")

    async def _follow_up(self, main: Upstream[MainModel], answer: str) -> None:
        with self._signal("linguistic", main):
            prompt = prompts.follow_up_prompt(self._question, answer, self._route.instructions)
            completion = await self._complete(main, prompt)
            reply = replies.read_follow_up(_whole_lines(completion), self._question, answer)
            if reply.objection:
                self._failures.append(Failure("linguistic", Cause.ANSWER_DISPUTED, reply.objection))
            elif reply.confidence is None:
                raise _unreadable(completion, "confidence")
            self._stated_confidence = reply.confidence

    async def _ask_surrogate(self, surrogate: Upstream[Surrogate]) -> None:
        question, instructions = self._question, self._route.instructions
        if question.lettered:
            prompt, outcomes = (
                prompts.choice_prompt(question, instructions),
                {each: each for each in question.options},
            )
        else:
            assert self._answer is not None
            prompt = prompts.verdict_prompt(question, self._answer, instructions)
            outcomes = dict(zip(prompts.VERDICT_LETTERS, (CORRECT, INCORRECT), strict=True))
        with self._signal("surrogate", surrogate):
            scores = await surrogate.guard.call(
                lambda: surrogate.adapter.score_letters(prompt, list(outcomes)), self._deadline
            )
            probabilities = letters.normalise(scores.log_probabilities)
            self._surrogates[surrogate.name] = {outcomes[letter]: each for letter, each in probabilities.items()}

    async def _complete(self, main: Upstream[MainModel], prompt: prompts.Prompt) -> Completion:
        completion = await main.guard.call(lambda: main.adapter.complete(prompt), self._deadline)
        if completion.refused:
            raise UpstreamError(Cause.REFUSED, "the model or its content filter declined to answer")
        return completion

    @contextmanager
    def _signal(self, signal: str, upstream: Upstream[Any]) -> Iterator[None]:
        try:
            yield
        except UpstreamError as error:
            self._failures.append(Failure(signal, error.cause, f"{upstream.name}: {error}"))
            self._telemetry.upstream_failed(upstream.guard.upstream, error.cause)
            # The detail is left out, as an upstream's message may quote the question.
            logger.warning("The %s signal from %s failed: %s", signal, upstream.guard.upstream, error.cause)


async def _side_by_side(asks: list[Coroutine[Any, Any, None]]) -> None:
    """If one raises, as for a prompt that is too long, the others are called off."""
    try:
        async with asyncio.TaskGroup() as group:
            for ask in asks:
                group.create_task(ask)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _whole_lines(completion: Completion) -> str:
    """The last line of a cut-off reply can't be trusted: "0.9" may be what is left of "0.95"."""
    return completion.text.rpartition("\n")[0] if completion.truncated else completion.text


def _unreadable(completion: Completion, missing: str) -> UpstreamError:
    if completion.truncated:
        return UpstreamError(
            Cause.TRUNCATED, f"the reply hit its token limit before the {missing} (profile.max_tokens)"
        )
    return UpstreamError(Cause.UNREADABLE, f"the reply states no clear {missing}")
