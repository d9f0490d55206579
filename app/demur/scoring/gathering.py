"""Gathers the evidence about one answer."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from demur.core.errors import UpstreamError
from demur.core.evidence import CORRECT, INCORRECT, REJECTED, Cause, Evidence, Failure, Statement, Wants
from demur.core.task import Task
from demur.models import letters
from demur.models.base import Completion
from demur.policies.mixture import SAMPLE_TEMPERATURE
from demur.runtime.telemetry import Telemetry
from demur.scoring.cache import S, SignalCache
from demur.scoring.catalogue import Catalogue, Route, Upstream
from demur.scoring.hearing import Distribution, Heard, hear
from demur.signals import prompts

logger = logging.getLogger(__name__)

Ask = Coroutine[Any, Any, None]

_GRACE_S = 0.05


class Inquiry:
    """The state of one request, starting from what is `known`. An empty answer is one still to be given.

    A signal that fails is noted, and the others carry on.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        cache: SignalCache,
        telemetry: Telemetry,
        route: Route,
        question: Task,
        known: Evidence,
        deadline: float,
    ) -> None:
        self._catalogue = catalogue
        self._cache = cache
        self._route = route
        self._question = question
        self._question_id = question.id
        self._evidence = known
        self._deadline = deadline
        self._telemetry = telemetry

    async def gather(self, wants: Wants) -> Evidence:
        """Ask side by side for the wanted signals that are neither known nor known to have failed."""
        if not self._evidence.answer:
            # Options can be weighed before there is an answer. A verdict has to wait for one.
            early = Wants(
                linguistic=True,
                surrogates=wants.surrogates if self._question.lettered else (),
                opinions=wants.opinions if self._question.options else (),
                samples=wants.samples,
            )
            await _side_by_side(self._asks(early))
        if self._evidence.answer:
            await _side_by_side(self._asks(wants))
            self._evidence = _with_twins_as_one(self._evidence, self._question)
        return self._evidence

    def _asks(self, wants: Wants) -> Iterator[Ask]:
        unmet, failed = wants.unmet_by(self._evidence), self._evidence.failed
        if unmet.linguistic and not failed("linguistic"):
            yield self._follow_up() if self._evidence.answer else self._ask_for_answer()
        if unmet.samples and self._question.options and not failed("samples"):
            yield self._sample(unmet.samples)
        yield from (self._ask_surrogate(name) for name in unmet.surrogates if not failed("surrogate", name))
        yield from (self._ask_opinion(name) for name in unmet.opinions if not failed("opinion", name))

    async def _ask_for_answer(self) -> None:
        with self._signal("linguistic", _main(self._route)):
            heard = await self._hear(self._route, self._answer_prompt(self._route), self._question)
            self._note(answer=heard.answer or "")
            self._note(stated_confidence=heard.statement().confidence)

    async def _follow_up(self) -> None:
        route, answer = self._route, self._evidence.answer
        with self._signal("linguistic", _main(route)):
            prompt = prompts.follow_up_prompt(self._question, answer, route.instructions, route.style)
            heard = await self._hear(route, prompt, self._question, answer)
            if heard.objection:
                self._note_failure(Failure("linguistic", Cause.ANSWER_DISPUTED, heard.objection, route.name))
            else:
                self._note(stated_confidence=heard.statement().confidence)

    async def _sample(self, count: int) -> None:
        """Samples are never cached or shared. One that fails fails them all: the rest would overstate the agreement."""
        route, prompt = self._route, self._answer_prompt(self._route)
        samples: list[Statement] = []

        async def draw() -> None:
            completion = await self._complete(route, prompt, SAMPLE_TEMPERATURE)
            samples.append(hear(completion, self._question, route.style.scale).statement())

        with self._signal("samples", _main(route)):
            await _side_by_side(draw() for _ in range(count))
            self._note(samples=(*self._evidence.samples, *samples))

    async def _ask_opinion(self, name: str) -> None:
        second, question, answer = self._catalogue.route(name), self._question, self._evidence.answer
        with self._signal("opinion", _main(second)):
            if question.options:
                said = (await self._hear(second, self._answer_prompt(second), question)).statement()
            else:
                prompt = prompts.opinion_prompt(question, answer, self._route.instructions, second.style)
                said = (await self._hear(second, prompt, prompts.JUDGEMENT)).statement()
                said = replace(said, answer=answer if said.answer == prompts.JUDGEMENT_LETTERS[0] else REJECTED)
            self._note(opinions={**self._evidence.opinions, name: said})

    async def _ask_surrogate(self, name: str) -> None:
        surrogate, question, instructions = self._catalogue.surrogates[name], self._question, self._route.instructions
        if question.lettered:
            prompt, outcomes = prompts.choice_prompt(question, instructions), {each: each for each in question.options}
        else:
            prompt = prompts.judgement_prompt(question, self._evidence.answer, instructions)
            outcomes = dict(zip(prompts.JUDGEMENT_LETTERS, (CORRECT, INCORRECT), strict=True))

        async def ask() -> Distribution:
            scores = await surrogate.guard.call(
                lambda: surrogate.adapter.score_letters(prompt, list(outcomes)), self._deadline
            )
            normalised = letters.normalise(scores.log_probabilities)
            return Distribution(probabilities={outcomes[letter]: each for letter, each in normalised.items()})

        with self._signal("surrogate", surrogate):
            distribution = await self._obtain(surrogate, prompt, Distribution, ask)
            self._note(surrogates={**self._evidence.surrogates, name: distribution.probabilities})

    def _answer_prompt(self, asked: Route) -> prompts.Prompt:
        return prompts.answer_prompt(self._question, self._route.instructions, asked.style)

    async def _hear(self, asked: Route, prompt: prompts.Prompt, question: Task, proposed: str | None = None) -> Heard:
        async def ask() -> Heard:
            return hear(await self._complete(asked, prompt), question, asked.style.scale, proposed)

        return await self._obtain(_main(asked), prompt, Heard, ask)

    async def _complete(self, asked: Route, prompt: prompts.Prompt, temperature: float = 0.0) -> Completion:
        main = _main(asked)
        completion: Completion = await main.guard.call(
            lambda: main.adapter.complete(prompt, temperature), self._deadline
        )
        return completion

    async def _obtain(
        self, upstream: Upstream[Any], prompt: prompts.Prompt, shape: type[S], ask: Callable[[], Awaitable[S]]
    ) -> S:
        key = hashlib.sha256(f"{upstream.identity} {self._question_id} {prompt.text}".encode()).hexdigest()
        try:
            # A call that this one joins may have a later deadline. The grace lets the guard meet its own first.
            async with asyncio.timeout_at(self._deadline + _GRACE_S):
                return await self._cache.obtain(self._question_id, key, shape, ask)
        except TimeoutError:
            raise UpstreamError(Cause.TIMEOUT, "no reply before the request's deadline") from None

    def _note(self, **found: Any) -> None:
        self._evidence = replace(self._evidence, **found)

    def _note_failure(self, failure: Failure) -> None:
        self._note(failures=tuple(sorted((*self._evidence.failures, failure), key=lambda each: each.signal)))

    @contextmanager
    def _signal(self, signal: str, upstream: Upstream[Any]) -> Iterator[None]:
        try:
            yield
        except UpstreamError as error:
            self._note_failure(Failure(signal, error.cause, f"{upstream.name}: {error}", upstream.name))
            self._telemetry.upstream_failed(upstream.guard.upstream, error.cause)
            # The detail is left out, as an upstream's message may quote the question.
            logger.warning("The %s signal from %s failed: %s", signal, upstream.guard.upstream, error.cause)


def _main(route: Route) -> Upstream[Any]:
    assert route.main is not None, "a route without a main model wants nothing of one"
    return route.main


async def _side_by_side(asks: Iterable[Ask]) -> None:
    """If one raises, as for a prompt that is too long, the others are called off."""
    try:
        async with asyncio.TaskGroup() as group:
            for ask in asks:
                group.create_task(ask)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _with_twins_as_one(evidence: Evidence, question: Task) -> Evidence:
    """Count options that repeat the answer's text as the answer, so that policies need not know the texts."""
    if not question.lettered or not question.has_twins:
        return evidence

    def merged(said: Statement) -> Statement:
        return (
            replace(said, answer=evidence.answer) if question.same_answer(said.answer or "", evidence.answer) else said
        )

    return replace(
        evidence,
        surrogates={name: question.pool(each, evidence.answer) for name, each in evidence.surrogates.items()},
        opinions={name: merged(each) for name, each in evidence.opinions.items()},
        samples=tuple(map(merged, evidence.samples)),
    )
