"""What Demur makes of a whole reply, and how it says so."""

from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from demur.api import chats
from demur.api.chats import Chat, Drafted, Observations, Result, result_of
from demur.api.proxy.events import Document
from demur.api.proxy.replies import WITHHELD, Reply
from demur.core.callers import Caller
from demur.core.case import Answer
from demur.core.decision import Decision
from demur.runtime import tracing
from demur.scoring.service import Service

Outcome = TypeVar("Outcome", Drafted, Result)


@dataclass(frozen=True)
class Scored(Generic[Outcome]):
    choice: int
    tool_call: str | None
    result: Outcome


@dataclass(frozen=True)
class ReplyAssessment(Generic[Outcome]):
    answers: list[Scored[Outcome]]

    @property
    def results(self) -> list[Result]:
        return [result_of(each.result) for each in self.answers]

    @property
    def overall(self) -> Result:
        return chats.least_trusted(self.results)

    @property
    def said(self) -> str:
        return "\n".join(each.answer_text if isinstance(each, Decision) else each.answer or "" for each in self.results)

    @property
    def doubted_choices(self) -> set[int]:
        return {each.choice for each in self.answers if result_of(each.result).abstain}

    def headers(self) -> dict[str, str]:
        overall = self.overall
        headers = {"X-Demur-Abstain": "true" if overall.abstain else "false"}
        if isinstance(overall, Decision):
            headers |= {"X-Demur-Decision": overall.id, "X-Demur-Confidence": str(overall.confidence)}
        return headers

    def document(self, *, withholds: bool) -> Document:
        """The value of `demur`. Where there are several answers, `answers` has the result for each."""
        doubted = self.doubted_choices if withholds else set()
        document = _written(self.overall, withholds=withholds, is_withheld=bool(doubted))
        if len(self.answers) > 1:
            document["answers"] = [
                {
                    "choice": each.choice,
                    "tool_call": each.tool_call,
                    **_written(result_of(each.result), withholds=withholds, is_withheld=each.choice in doubted),
                }
                for each in self.answers
            ]
        return document


async def draft_reply(
    service: Service, caller: Caller, chat: Chat, reply: Reply, deadline: float
) -> ReplyAssessment[Drafted]:
    if not reply.is_readable:
        return ReplyAssessment([Scored[Drafted](index, None, chats.REPLY_INCOMPLETE) for index in reply.choices or [0]])
    if not reply.choices:
        return ReplyAssessment([Scored[Drafted](0, None, chats.NOTHING_TO_SCORE)])
    scored: list[Scored[Drafted]] = []
    due: list[tuple[int, str | None, tuple[Answer, Observations]]] = []
    for index, choice in reply.choices.items():
        if choice.broke_off:
            scored.append(Scored[Drafted](index, None, chats.REPLY_INCOMPLETE))
        elif choice.has_unseen_content:
            scored.append(Scored[Drafted](index, None, chats.UNSEEN_CONTENT))
        else:
            observations = choice.observations()
            due += ((index, call_id, (answer, observations)) for call_id, answer in choice.answers())
    tracing.response_id.set(reply.id)
    chat = replace(chat, messages=[*chat.messages, *reply.tool_results])
    drafts = await chats.draft_answers(service, caller, chat, [answer for _, _, answer in due], deadline)
    scored += (Scored[Drafted](index, call_id, draft) for (index, call_id, _), draft in zip(due, drafts, strict=True))
    return ReplyAssessment(sorted(scored, key=lambda each: each.choice))


def _written(result: Result, *, withholds: bool, is_withheld: bool) -> Document:
    """A withheld answer is left out of its result too, since applications pass replies and errors on to their users."""
    document = result.model_dump(mode="json")
    for attempt in document.get("other_attempts", ()) if withholds else ():
        attempt |= {"answer": attempt["answer"] and WITHHELD, "findings": []}
    if not is_withheld:
        return document
    for failure in document["degraded"]:
        failure["detail"] = WITHHELD
    for finding in document["findings"]:
        finding |= {"part": None, "message": WITHHELD}
    if isinstance(result, Decision):
        document |= {"answer": WITHHELD, "answer_text": WITHHELD, "parts": []}
        document["explanation"] = f"The answer is withheld. GET /decisions/{result.id} has it, and says why."
        document["signals"] |= {"opinions": {}, "samples": []}
    elif result.answer is not None:  # an upstream's message may quote it
        document |= {"answer": WITHHELD, "explanation": "The answer could not be scored, and is withheld."}
    return document
