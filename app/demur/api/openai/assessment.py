"""What Demur makes of a whole reply, and how it says so."""

from dataclasses import dataclass
from typing import NamedTuple

from demur.api import chats
from demur.api.chats import Chat, Observations, Result
from demur.api.openai.replies import Document, Reply
from demur.core.callers import Caller
from demur.core.case import Answer
from demur.core.decision import Decision
from demur.runtime import tracing
from demur.scoring.service import Service

WITHHELD = "[withheld]"


class Scored(NamedTuple):
    choice: int
    tool_call: str | None
    result: Result


@dataclass(frozen=True, slots=True)
class ReplyAssessment:
    answers: list[Scored]

    @property
    def overall(self) -> Result:
        return chats.least_trusted([each.result for each in self.answers])

    @property
    def doubted_choices(self) -> set[int]:
        return {each.choice for each in self.answers if each.result.abstain}

    @property
    def trusted_choices(self) -> set[int]:
        return {each.choice for each in self.answers} - self.doubted_choices

    def headers(self) -> dict[str, str]:
        overall = self.overall
        headers = {"X-Demur-Abstain": "true" if overall.abstain else "false"}
        if isinstance(overall, Decision):
            headers |= {"X-Demur-Decision": overall.id, "X-Demur-Confidence": str(overall.confidence)}
        return headers

    def document(self, *, withheld: bool = False) -> Document:
        """The value of `demur`. Where there are several answers, `answers` has the result for each."""
        document = _written(self.overall, withheld)
        if len(self.answers) > 1:
            document["answers"] = [
                {"choice": choice, "tool_call": tool_call, **_written(result, withheld)}
                for choice, tool_call, result in self.answers
            ]
        return document


async def assess(service: Service, caller: Caller, chat: Chat, reply: Reply) -> ReplyAssessment:
    if not reply.is_readable:
        return ReplyAssessment([Scored(index, None, chats.REPLY_INCOMPLETE) for index in reply.choices or [0]])
    if not reply.choices:
        return ReplyAssessment([Scored(0, None, chats.NOTHING_TO_SCORE)])
    scored: list[Scored] = []
    due: list[tuple[int, str | None, tuple[Answer, Observations]]] = []
    for index, choice in reply.choices.items():
        if choice.broke_off:
            scored.append(Scored(index, None, chats.REPLY_INCOMPLETE))
        elif choice.has_unseen_content:
            scored.append(Scored(index, None, chats.UNSEEN_CONTENT))
        else:
            observations = choice.observations()
            due += ((index, call_id, (answer, observations)) for call_id, answer in choice.answers())
    tracing.response_id.set(str(reply.envelope.get("id") or "") or None)
    results = await chats.score_answers(service, caller, chat, [answer for _, _, answer in due])
    scored += (Scored(index, call_id, result) for (index, call_id, _), result in zip(due, results, strict=True))
    return ReplyAssessment(sorted(scored, key=lambda each: each.choice))


def _written(result: Result, withheld: bool) -> Document:
    """A withheld answer is left out of its result too, since applications pass replies and errors on to their users."""
    document = result.model_dump(mode="json")
    if not (withheld and result.abstain):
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
