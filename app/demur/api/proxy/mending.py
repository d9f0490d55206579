"""Ask again for a reply that is doubted, and choose the attempt to serve."""

import asyncio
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


async def make_attempts(
    service: Service,
    caller: Caller,
    chat: Chat,
    first: ModelCall,
    retries: int,
    retry: Callable[[str], ModelCall],
    deadline: float,
) -> tuple[list[Attempt], list[ModelCall]]:
    """The attempts that came whole, and every call that was made. `retry` makes one from the feedback."""
    calls, attempts = [first], [Attempt(first, await draft_reply(service, caller, chat, first.reply, deadline))]
    while len(calls) <= retries and (doubted := attempts[-1].doubted):
        calls.append(call := retry(feedback((each.submission.case, each.decision) for each in doubted)))
        try:
            async with asyncio.timeout_at(service.for_upstreams(deadline)), call.opened():
                if call.refusal is not None:
                    break
                await call.read_to_the_end()
        except (TimeoutError, UpstreamError):
            break
        attempts.append(Attempt(call, await draft_reply(service, caller, chat, call.reply, deadline)))
    return attempts, calls


def other_attempts(attempts: Sequence[Attempt], served: Attempt) -> list[OtherAttempt]:
    return [
        OtherAttempt(
            number=number,
            model=each.call.writer,
            answer=each.assessment.said,
            confidence=each.assessment.overall.confidence,
            findings=[finding.message for finding in each.assessment.overall.findings],
        )
        for number, each in enumerate(attempts, 1)
        if each is not served
    ]


def _is_mendable(decision: Decision) -> bool:
    """Under a threshold of 1, as after an alarm, no answer could pass."""
    return decision.reason in _MENDABLE and decision.threshold < 1
