"""Ask again for a reply that is doubted, and choose the attempt to serve."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from demur.api.chats import Chat, Drafted, result_of
from demur.api.proxy.assessment import ReplyAssessment, draft_reply
from demur.api.proxy.calling import ModelCall
from demur.core.callers import Caller
from demur.core.decision import Decision, OtherAttempt
from demur.core.errors import UpstreamError
from demur.scoring.feedback import feedback
from demur.scoring.service import Draft, Service

logger = logging.getLogger(__name__)

# An outage is no fault of the answer's.
_MENDABLE = ("low_confidence", "answer_disputed", "reply_incomplete")


@dataclass(frozen=True)
class Attempt:
    call: ModelCall
    assessment: ReplyAssessment[Drafted]

    @property
    def trust(self) -> tuple[bool, bool, float]:
        """An answer whose signals failed may have a high confidence from those that are left."""
        overall = self.assessment.overall
        return not overall.abstain, overall.id is not None and not overall.degraded, overall.confidence or 0.0

    @property
    def doubted(self) -> list[Draft]:
        """The answers to mend. There are none unless another try could help, and could do no harm."""
        if self.call.reply.has_acted:
            return []
        doubted = [each.result for each in self.assessment.answers if result_of(each.result).abstain]
        drafts = [each for each in doubted if isinstance(each, Draft) and _is_mendable(each.decision)]
        return drafts if len(drafts) == len(doubted) else []


@dataclass(frozen=True)
class FailedRetry:
    """`why` is in Demur's own words, as a server's may quote the request."""

    call: ModelCall
    why: str


async def make_attempts(
    service: Service,
    caller: Caller,
    chat: Chat,
    first: ModelCall,
    retries: int,
    retry: Callable[[str], ModelCall],
    deadline: float,
) -> Sequence[Attempt | FailedRetry]:
    """`retry` makes a call from the feedback. One that fails is the last."""
    attempts = [Attempt(first, await draft_reply(service, caller, chat, first.reply, deadline))]
    while len(attempts) <= retries and (doubted := attempts[-1].doubted):
        call = retry(feedback((each.submission.case, each.decision) for each in doubted))
        if why := await _failure_of(call, service.for_upstreams(deadline)) or _restart_in(call, first, chat.prefill):
            logger.warning("The retry by %s failed: %s.", call.writer, why)
            return [*attempts, FailedRetry(call, why)]
        attempts.append(Attempt(call, await draft_reply(service, caller, chat, call.reply, deadline)))
    return attempts


def other_attempts(attempts: Sequence[Attempt | FailedRetry], served: Attempt) -> list[OtherAttempt]:
    return [_as_other(number, each) for number, each in enumerate(attempts, 1) if each is not served]


async def _failure_of(call: ModelCall, deadline: float) -> str | None:
    """Make the call. None if its reply came."""
    if not call.is_served:
        return f"its server has no /v1{call.path}"
    try:
        async with asyncio.timeout_at(deadline), call.opened():
            if call.refusal is not None:
                return f"its server answered with HTTP {call.relayed.status}"
            await call.read_to_the_end()
    except TimeoutError:
        return "the deadline passed"
    except UpstreamError as error:
        return str(error)
    return "its server reported an error" if call.reply.error else None


def _restart_in(retry: ModelCall, first: ModelCall, prefill: str) -> str | None:
    """The client puts its prefill before the reply, so would have it twice."""

    def begins_with_it(call: ModelCall) -> bool:
        return any(each.texts[0].lstrip().startswith(prefill.strip()) for each in call.reply.choices.values())

    is_restart = prefill.strip() and begins_with_it(retry) and not begins_with_it(first)
    return "it wrote the prefill again" if is_restart else None


def _as_other(number: int, attempt: Attempt | FailedRetry) -> OtherAttempt:
    writer = attempt.call.writer
    if isinstance(attempt, FailedRetry):
        return OtherAttempt(number=number, model=writer, answer="", confidence=None, findings=[], failure=attempt.why)
    overall = attempt.assessment.overall
    return OtherAttempt(
        number=number,
        model=writer,
        answer=attempt.assessment.said,
        confidence=overall.confidence,
        findings=[each.message for each in overall.findings],
    )


def _is_mendable(decision: Decision) -> bool:
    """Under a threshold of 1, as after an alarm, no answer could pass."""
    return decision.reason in _MENDABLE and decision.threshold < 1
